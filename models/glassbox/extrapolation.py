"""Following a feature, such as the date, past the values that a search's grids were made for."""

from collections.abc import Iterator

import numpy as np

from .. import buckets
from ..additive import Axis
from ..rows import Floats
from . import bases
from .design import Block
from .residuals import Residuals
from .ridge import Ridge

Ranges = tuple[tuple[float, float], ...]  # each feature's least and greatest value

LEAST_ROWS, LEAST_SHARE = 10, 0.005  # beyond the range: fewer get there by chance
PLACES = 48
EVIDENCE = 3.0  # nats


def ranges(x: Floats) -> Ranges:
    return tuple(zip(np.fmin.reduce(x).tolist(), np.fmax.reduce(x).tolist(), strict=True))


def follow_growth(ridge: Ridge, seen: Ranges) -> None:
    """Add a curve over each feature's new values, where the outcome moves there."""
    x = ridge.located.x
    for axis in _new_stretches(ridge, seen):
        curve = Block((bases.ordered(axis, x, PLACES),))
        evidence, curve = Residuals(ridge).weigh(curve)
        if evidence > EVIDENCE:
            ridge.include([curve])
            ridge.converge()


def _new_stretches(ridge: Ridge, seen: Ranges) -> Iterator[Axis]:
    for index, (low, high) in enumerate(seen):
        if not ridge.problem.features[index].ordered:
            continue
        values = ridge.located.x[:, index]
        if np.isnan(low) and (edges := buckets.by_count(values, 4 * PLACES)):  # all of it is new
            yield Axis(index, edges=tuple(edges))
        for end, beyond in ((low, values < low), (np.nextafter(high, np.inf), values > high)):
            if beyond.sum() >= max(LEAST_ROWS, LEAST_SHARE * len(values)):
                cuts = {float(end), *buckets.by_count(values[beyond], PLACES)}
                yield Axis(index, edges=tuple(sorted(cuts)))
