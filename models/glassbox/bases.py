"""The ways in which one feature can enter a term, each with the shapes that it may take."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...spec.features import LEVEL_CAP, Feature
from .. import buckets
from ..additive import Axis, Slope
from ..rows import Floats

Singles = NDArray[np.floating]  # single precision, which halves the memory that a pass reads

FEW_PLACES = 32  # beyond this, a dense basis costs more than it gives
TAIL = 0.001  # a slope stops a little beyond this quantile, so that no outlier steers it


@dataclass(frozen=True, eq=False)
class Basis:
    """One feature's part in a term. Its effects are weighted sums of the columns of `shapes`."""

    along: Axis | Slope
    shapes: Singles | sparse.csr_array  # (places, shapes)
    smoothness: Singles  # of each shape: 1 for the broadest, toward 0 for the most wiggly

    @property
    def feature(self) -> int:
        return self.along.feature

    @cached_property
    def transposed(self) -> Singles | sparse.csc_array:
        return self.shapes.T

    @cached_property
    def squared(self) -> Singles | sparse.csc_array:
        return self.transposed**2


def axis_of(index: int, feature: Feature, x: Floats, places: int) -> Axis:
    """A category's every level, or at most `places` buckets of about equal size."""
    if feature.ordered:
        return Axis(index, edges=tuple(buckets.by_count(x[:, index], places)))
    return Axis(index, cap=len(feature.levels))


def capped(axis: Axis, cap: int = LEVEL_CAP) -> Axis:
    return replace(axis, cap=min(axis.cap, cap))


def separate(axis: Axis, places: int) -> Basis:
    """An effect for each of the first `places`, and none for the rest."""
    shapes = sparse.eye_array(axis.size, places, dtype=np.float32, format="csr")
    return Basis(axis, shapes, np.ones(places, np.float32))


def unordered(axis: Axis, x: Floats) -> Basis:
    """Unrelated effects that average zero on `x`."""
    if axis.size > FEW_PLACES:
        return separate(axis, axis.size)
    share = shares(axis, x)
    shapes, variances = principal_shapes(np.eye(axis.size), share)
    # A level that these rows lack may still be learnt from others.
    absent = np.eye(axis.size)[:, np.flatnonzero(share[: axis.cap] == 0)]
    shapes = np.hstack([shapes * np.sqrt(variances), absent]).astype(np.float32)
    return Basis(axis, shapes, np.ones(shapes.shape[1], np.float32))


def ordered(axis: Axis, x: Floats, most_shapes: int, steps: Floats | None = None) -> Basis:
    """A random walk along the axis, with the variance `steps` at its edges. A blank is apart."""
    steps = np.ones(axis.size - 2) if steps is None else steps
    position = np.append(0, np.cumsum(steps) / steps.sum())
    share = shares(axis, x)
    known = np.append(share[:-1], 0)
    walk = np.pad(np.minimum.outer(position, position), (0, 1))
    shapes, variances = principal_shapes(walk, known)
    shapes, smoothness = shapes[:, :most_shapes], variances[:most_shapes] / variances.max(initial=0)
    if 0 < share[-1] < 1:
        blank = (np.arange(axis.size) == axis.size - 1) - share[-1]
        shapes, smoothness = np.column_stack([shapes, 2 * blank]), np.append(smoothness, 1)
    return Basis(axis, shapes.astype(np.float32), smoothness.astype(np.float32))


def straight(axis: Axis, x: Floats) -> list[Basis]:
    """A straight line, where the axis is ordered and has more than two values."""
    feature = axis.feature
    known = x[~np.isnan(x[:, feature]), feature]
    if len(axis.edges or ()) < 2 or not len(known):
        return []
    low, lower, upper, high = np.quantile(known, [TAIL, 0.05, 0.95, 1 - TAIL], method="nearest")
    reach = upper - lower
    usual = known[known >= max(low - reach / 2, lower - 3 * reach)]
    low, high = usual.min(), usual[usual <= min(high + reach / 2, upper + 3 * reach)].max()
    held = np.clip(known, low, high)
    if not 1e-12 < high - low < 1e12:  # its square must fit single precision
        return []
    slope = Slope(feature, float(held.mean()), float(low), float(high))
    return [Basis(slope, np.full((1, 1), 1 / held.std(), np.float32), np.ones(1, np.float32))]


def outlying(line: Basis, x: Floats) -> list[Basis]:
    """An effect for the values beyond each end of a line, which are often codes or typing slips."""
    slope = line.along
    assert isinstance(slope, Slope)
    values = x[:, slope.feature]
    if not ((values < slope.low) | (values > slope.high)).any():
        return []
    axis = Axis(slope.feature, edges=(slope.low, float(np.nextafter(slope.high, np.inf))))
    return [Basis(axis, np.eye(axis.size, dtype=np.float32)[:, [0, 2]], np.ones(2, np.float32))]


def shares(axis: Axis, x: Floats) -> Floats:
    return np.bincount(axis.places(x), minlength=axis.size) / len(x)


def principal_shapes(covariance: Floats, share: Floats) -> tuple[Floats, Floats]:
    """Uncorrelated shapes of mean 0 and variance 1 over the rows, and how much `covariance` lets
    each vary, the most first. A place without rows is 0 in all of them."""
    root = np.sqrt(share)
    variances, vectors = np.linalg.eigh(_centre(covariance, share) * np.outer(root, root))
    kept = np.flatnonzero(variances > 1e-10)[::-1]
    inverse_root = np.divide(1, root, out=np.zeros_like(root), where=root > 0)
    return vectors[:, kept] * inverse_root[:, None], variances[kept]


def _centre(covariance: Floats, share: Floats) -> Floats:
    share = share / (share.sum() or 1)
    means = covariance @ share
    return covariance - means - means[:, None] + means @ share
