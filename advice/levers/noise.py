"""Whether the training rows bear out the effect that the model gives a move, or it may be noise.

A lever's common effect is estimated anew from all sampled rows. That it differs from row to row as
the model says is tested on the holdout, where a model cannot have learnt the noise. Together they
are the best linear predictor of a row's effect (Chernozhukov, Demirer, Duflo and Fernández-Val).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...bundle.bundle import Bundle
from ...bundle.explain import features_reading
from ...models.family import NUMBER_FAMILIES, Binomial, Family
from ...models.predictor import Predictions
from ...models.rows import Floats, Rows
from ...spec.table import OUTCOME
from ...sql.engine import Connection
from ..explain.dependence import commonest
from ..explain.probe import expected, with_column
from .actions import FEW_NUMBERS
from .estimates import Estimate, Regression, controls_of
from .support import as_numbers, is_label, sampled_outcomes

RISK = 0.01  # that a test takes noise for an effect
ERRORS = 1.96  # by which a move's effect must clear zero, once its lever has passed a test
MOST_LEVELS = 50
KNOTS = np.linspace(0, 1, 5)  # quantiles
DONORS = 4
FEWEST_ROWS = 30
LARGEST_EFFECT = 10  # in logs: a prediction of zero has no end of them

Basis = Callable[[pa.ChunkedArray], Floats]  # from a lever's values to (rows, coefficients)


@dataclass(frozen=True)
class _Effect:
    """Of one lever on the number, or on one class."""

    basis: Basis
    common: Estimate
    claimed: Floats  # the model's own common effect
    varying: Estimate | None  # the share that is real, of what the model claims beyond that

    def is_clear(self, before: pa.ChunkedArray, after: pa.ChunkedArray, claim: Floats) -> Floats:
        step = self.basis(after) - self.basis(before)
        effect = step @ self.common.coefficients
        variance = (step @ self.common.covariance * step).sum(axis=1)
        if self.varying:
            own = claim - step @ self.claimed
            effect += own * self.varying.coefficients[0]
            variance += own**2 * self.varying.covariance[0, 0]
        return effect * np.sign(claim) > ERRORS * np.sqrt(variance.clip(0))


class Noise:
    def __init__(self, db: Connection, bundle: Bundle) -> None:
        self._db, self._bundle, self._outcomes = db, bundle, sampled_outcomes(bundle)
        self._effects: dict[str, dict[int, _Effect]] = {}

    @property
    def can_tell(self) -> bool:
        return self._outcomes is not None

    def is_clear(
        self, lever: str, moved: tuple[pa.Table, pa.Table], found: tuple[Predictions, Predictions]
    ) -> np.ndarray:
        """For each row, from the rows and the predictions before and after the lever's move."""
        before, after = (typed[lever] for typed in moved)
        if self._outcomes is None:
            return np.ones(len(before), bool)
        if lever not in self._effects:
            self._effects[lever] = self._learn(lever, self._outcomes)
        claims = _difference(_family(self._bundle), *map(expected, found))
        is_clear = np.zeros(len(before), bool)
        for output, effect in self._effects[lever].items():
            is_clear |= effect.is_clear(before, after, claims[:, output])
        return is_clear

    def _learn(self, lever: str, outcomes: pa.Table) -> dict[int, _Effect]:
        """For each output on which the lever passes a test."""
        bundle, past = self._bundle, self._bundle.past
        if past[lever].null_count == len(past):
            return {}
        trial, held_out = _Trial(self._db, bundle, lever, past, outcomes), None
        is_held_out = pc.equal(outcomes["_sf_split"].cast(pa.string()), "holdout")
        if not bundle.recipe.forecast and pc.sum(is_held_out).as_py() >= FEWEST_ROWS:
            unseen, results = past.filter(is_held_out), outcomes.filter(is_held_out)
            held_out = _Trial(self._db, bundle, lever, unseen, results, holdout=True)
        straight, bent = _bases(past[lever], is_label(bundle, lever))
        effects, outputs = {}, trial.claims.shape[1]
        for output in range(outputs):
            regression, claims = trial.regression(output), trial.claims[:, output]
            basis, common = straight, regression.fit(claims, straight(past[lever]))
            if bent:
                curve = regression.fit(claims, bent(past[lever]))
                if curve.chance(slice(len(common.coefficients), None)) < RISK:
                    basis, common = bent, curve
            varying = held_out.varying(output, basis, RISK / outputs) if held_out else None
            if varying or common.chance() < RISK / outputs:
                claimed = _projected(claims, basis(past[lever]))[0]
                effects[output] = _Effect(basis, common, claimed, varying)
        return effects


class _Trial:
    """Rows with outcomes, and what one model says their own setting of a lever did to them."""

    def __init__(
        self,
        db: Connection,
        bundle: Bundle,
        lever: str,
        typed: pa.Table,
        outcomes: pa.Table,
        holdout: bool = False,
    ) -> None:
        self._db, self._bundle, self._lever, self._typed = db, bundle, lever, typed
        self._holdout, self._outcomes, self._family = holdout, outcomes, _family(bundle)
        rows = bundle.encode(db, typed, holdout)
        self._means, self._clusters = self._predicted(rows), _clusters(bundle, rows, outcomes)
        self._controls = controls_of(rows.x, bundle.recipe.features, _others(bundle, lever))
        known = bundle.past[lever].drop_null().combine_chunks().sort()
        self.claims = self._over(pa.repeat(known[len(known) // 2], len(typed)))

    def regression(self, output: int) -> Regression:
        y, classes = self._outcomes[OUTCOME].to_numpy().astype(float), self._bundle.target.classes
        y = (y == output + (len(classes) == 2)) if classes else self._family.labels(y)
        mean, weight = self._means[:, output], self._outcomes["_sf_weight"].to_numpy()
        weight = weight / weight.mean()
        scores = self._family.link(mean)
        curvature = self._family.curvature(mean, weight)
        spread = np.cov(scores, aweights=curvature + 1e-300, ddof=0)
        doubt = float(spread) / max(len(self._bundle.recipe.inputs), 1)
        gradient = self._family.gradient(y, mean, weight)
        return Regression(self._controls, doubt, gradient, curvature + 1e-12, self._clusters)

    def varying(self, output: int, basis: Basis, risk: float) -> Estimate | None:
        """None unless what the model claims beyond a common effect is borne out."""
        inputs, claims = basis(self._typed[self._lever]), self.claims[:, output]
        own = _projected(claims, inputs)[1]
        if (unit := own.std()) <= 1e-6 * claims.std():
            return None
        # A model's noise at the one setting that claims start from would seem to bear them out.
        drawn = _projected(self._over_donors[:, output], inputs)[1]
        with_own, with_drawn = (np.column_stack([one / unit, inputs]) for one in (own, drawn))
        found = self.regression(output).fit(claims, with_own, with_drawn)
        share = Estimate(found.coefficients[:1] / unit, found.covariance[:1, :1] / unit**2)
        return share if share.coefficients[0] > 0 and share.chance() / 2 < risk else None

    @cached_property
    def _over_donors(self) -> Floats:
        """The claims against other rows' settings, which are spread evenly over all of them."""
        settings, size = self._typed[self._lever].combine_chunks().sort(), len(self._typed)
        first = np.random.default_rng(0).permutation(size)
        donors = ((first + step * size // DONORS) % size for step in range(DONORS))
        return np.mean([self._over(settings.take(places)) for places in donors], axis=0)

    def _over(self, settings: pa.Array) -> Floats:
        """(rows, outputs): what the rows' own settings add, over these."""
        typed = with_column(self._typed, self._lever, settings)
        others = self._predicted(self._bundle.encode(self._db, typed, self._holdout))
        return _difference(self._family, others, self._means)

    def _predicted(self, rows: Rows) -> Floats:
        if self._bundle.recipe.forecast:
            return expected(self._bundle.forecast.predict(rows))
        model = self._bundle.holdout_model if self._holdout else self._bundle.served
        return expected(Predictions.of(model.scores(rows), model.family))


def _family(bundle: Bundle) -> Family:
    """Each class is taken against all others."""
    return Binomial() if bundle.target.classes else NUMBER_FAMILIES[bundle.recipe.family]


def _difference(family: Family, before: Floats, after: Floats) -> Floats:
    change = family.link(after) - family.link(before)
    return change if family.linear else change.clip(-LARGEST_EFFECT, LARGEST_EFFECT)


def _clusters(bundle: Bundle, rows: Rows, outcomes: pa.Table) -> np.ndarray:
    """Rows that err alike: those of one key, or of one stretch of a forecast."""
    keys = outcomes["_sf_key"].to_numpy()
    if (forecast := bundle.recipe.forecast) and rows.time is not None:
        keys = forecast.calendar.periods(rows.time) // forecast.ahead
    return np.unique(keys, return_inverse=True)[1]


def _others(bundle: Bundle, lever: str) -> list[int]:
    """The features that do not follow the lever, the most important first."""
    features, own = bundle.recipe.features, features_reading(bundle.recipe)[lever]
    others = [i for i, one in enumerate(features) if i not in own and not one.parts]
    return sorted(others, key=lambda i: -bundle.manifest.importance.get(features[i].column, 0))


def _bases(column: pa.ChunkedArray, as_labels: bool) -> tuple[Basis, Basis | None]:
    """A flag for each level; or a line through a number's ranks, and that line with bends."""
    if as_labels:
        levels = commonest(column, MOST_LEVELS)
        flags = np.eye(len(levels) + 1)[:, 1:]
        return lambda values: flags[pc.index_in(values, levels).fill_null(-1).to_numpy()], None
    known = as_numbers(column.drop_null())
    knots = np.unique(known)
    if len(knots) > FEW_NUMBERS:
        knots = np.unique(np.quantile(known, KNOTS))

    def bent(values: pa.ChunkedArray) -> Floats:
        place = np.interp(as_numbers(values), knots, np.arange(len(knots)))
        hinges = (place[:, None] - np.arange(max(len(knots) - 1, 1))).clip(0)
        return np.column_stack([values.is_null().to_numpy(), hinges])

    return lambda values: bent(values)[:, :2], bent if len(knots) > 2 else None


def _projected(values: Floats, inputs: Floats) -> tuple[Floats, Floats]:
    """The inputs' coefficients by least squares, and what they leave."""
    centred, values = inputs - inputs.mean(axis=0), values - values.mean()
    coefficients = np.linalg.lstsq(centred, values)[0]
    return coefficients, values - centred @ coefficients
