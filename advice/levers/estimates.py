"""A lever's coefficients and their errors, allowing for the columns that go with the lever."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve, pinvh
from scipy.special import chdtrc

from ...models.rows import Floats, Indexes
from ...spec.features import Feature

CONTROL_LEVELS = 20  # the rarer levels of a category count as one
MOST_CONTROLS = 1000
TINY = 1e-300


@dataclass(frozen=True)
class Estimate:
    coefficients: Floats
    covariance: Floats

    def chance(self, chosen: np.ndarray | slice = slice(None)) -> float:
        """Of coefficients as far from zero as the chosen ones by noise alone: Wald's test."""
        coefficients, covariance = self.coefficients[chosen], self.covariance[chosen][:, chosen]
        if not covariance.any():
            return 1.0
        inverse, rank = pinvh(covariance, rtol=1e-10, return_rank=True)
        return float(chdtrc(rank, max(coefficients @ inverse @ coefficients, 0)))


class Regression:
    """One step of weighted least squares from a model's fit, on the scale of its link.

    The model may have given a control the lever's credit, or the reverse. So each control's effect
    may be wrong by about `doubt`, a variance, which widens the errors of a lever that goes with it.
    """

    def __init__(
        self,
        controls: sparse.csr_array,
        doubt: float,
        gradient: Floats,
        curvature: Floats,
        clusters: Indexes,
    ) -> None:
        self._gradient, self._weight, self._clusters = gradient, curvature, clusters
        self._controls = sparse.hstack([np.ones((len(gradient), 1)), controls], format="csr")
        gram = (self._controls.T @ self._controls.multiply(curvature[:, None])).toarray()
        ratio = self._dispersion(gradient) / (doubt + TINY)
        penalty = np.clip(ratio, 1e-8 * curvature.sum(), 1e8 * curvature.sum())
        self._factor = cho_factor(gram + np.diag([TINY] + [penalty] * controls.shape[1]))

    def fit(self, claimed: Floats, inputs: Floats, instruments: Floats | None = None) -> Estimate:
        """Of the `inputs`, on what the model leaves unexplained without its `claimed` effect."""
        weight = self._weight[:, None]
        instruments = inputs if instruments is None else instruments
        response = self._gradient + self._weight * claimed
        explained = cho_solve(self._factor, self._controls.T @ (weight * instruments))
        free = instruments - self._controls @ explained
        inverse = np.linalg.pinv(free.T @ (weight * inputs), 1e-10)
        coefficients = inverse @ (free.T @ response)
        left = response - self._weight * (inputs @ coefficients)
        left -= self._weight * left.sum() / self._weight.sum()
        dispersion = self._dispersion(left)
        # Rows of one customer or one period err alike, and then tell less than their number.
        seen = sum(np.square(np.bincount(self._clusters, left * one)).sum() for one in free.T)
        inflation = max(seen / (dispersion * (weight * free**2).sum() + TINY), 1)
        middle = inflation * dispersion * (free.T @ (weight * instruments))
        return Estimate(coefficients, inverse @ middle @ inverse.T)

    def _dispersion(self, gradient: Floats) -> float:
        return float(gradient @ gradient / self._weight.sum())


def controls_of(x: Floats, features: Sequence[Feature], chosen: Sequence[int]) -> sparse.csr_array:
    """The first of the `chosen` features: standardised numbers, and a flag for each level."""
    blocks = [sparse.csr_array((len(x), 0))]
    for index in chosen:
        values = x[:, index]
        if features[index].levels:
            codes = np.nan_to_num(values.clip(max=CONTROL_LEVELS), nan=CONTROL_LEVELS + 1)
            places = np.unique(codes, return_inverse=True)[1]
            blocks.append(sparse.csr_array((np.ones(len(x)), (np.arange(len(x)), places))))
        elif len(known := values[np.isfinite(values)]) and known.std():
            standard = np.nan_to_num((values - known.mean()) / known.std(), posinf=0, neginf=0)
            blocks.append(sparse.csr_array(standard[:, None]))
        if sum(block.shape[1] for block in blocks) >= MOST_CONTROLS:
            break
    return sparse.hstack(blocks, format="csr")
