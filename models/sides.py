"""The ways in which one feature can enter a term, each with the shapes that it is likely to take."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .additive import Axis, Slope
from .rows import Floats

Singles = NDArray[np.float32]

FEW_PLACES = 32  # beyond this, a dense basis costs more than it gives
TAIL = 0.001  # a slope stops a little beyond this quantile, so that no outlier steers it


@dataclass(frozen=True, eq=False)
class Side:
    """One side of a term's table. Its effects are weighted sums of the columns of `shapes`."""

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


def separate(axis: Axis, places: int) -> Side:
    """An effect for each of the first `places`, and none for the rest."""
    shapes = sparse.eye_array(axis.size, places, dtype=np.float32, format="csr")
    return Side(axis, shapes, np.ones(places, np.float32))


def unordered(axis: Axis, x: Floats) -> Side:
    """Unrelated effects that average zero on `x`."""
    if axis.size > FEW_PLACES:
        return separate(axis, axis.size)
    shapes, variances = principal_shapes(np.eye(axis.size), shares(axis, x))
    return Side(axis, np.float32(shapes * np.sqrt(variances)), np.ones_like(variances, np.float32))


def ordered(axis: Axis, x: Floats, steps: Floats, most_shapes: int) -> Side:
    """A random walk along the axis, with the variance `steps` at its edges. A blank is apart."""
    position = np.append(0, np.cumsum(steps) / steps.sum())
    share = shares(axis, x)
    covariance = np.zeros((axis.size, axis.size))
    covariance[:-1, :-1] = _centre(np.minimum.outer(position, position), share[:-1])
    covariance[-1, -1] = 0.5
    shapes, variances = principal_shapes(covariance, share)
    shapes, variances = shapes[:, :most_shapes], variances[:most_shapes]
    return Side(axis, np.float32(shapes), np.float32(variances / variances.max(initial=0)))


def straight(feature: int, x: Floats) -> Side | None:
    """A straight line, or None where the feature has too few values to need one."""
    known = x[~np.isnan(x[:, feature]), feature]
    if len(np.unique(known)) < 3:
        return None
    low, high = np.quantile(known, [TAIL, 1 - TAIL], method="nearest")
    lower, upper = np.quantile(known, [0.05, 0.95], method="nearest")
    reach = upper - lower
    low = max(known.min(), low - reach / 2, lower - 3 * reach)
    high = min(known.max(), high + reach / 2, upper + 3 * reach)
    held = np.clip(known, low, high)
    if not 1e-15 < high - low < 1e15:  # its square must fit single precision
        return None
    slope = Slope(feature, float(held.mean()), float(low), float(high))
    return Side(slope, np.full((1, 1), 1 / held.std(), np.float32), np.ones(1, np.float32))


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
