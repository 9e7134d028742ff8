"""Which family suits a number, judged by quick additive fits on validation rows."""

from dataclasses import replace

import numpy as np

from ...spec.config import FamilyName, Loss
from ..additive import Additive, Axis
from ..family import NUMBER_FAMILIES, Family, number_losses
from ..folds import first_folds, make_folds, sample
from ..groups import Groups
from ..rows import Floats, Problem, Rows
from ..shrinkage import EffectSpec, axis_for, fit_effects, slope_for

MAX_CELLS = 400_000  # rows x features
FEWEST_ROWS = 2_000
EVIDENCE = 2.0  # standard errors
WORTH = 0.05  # of the loss: the interactions of a full model make up for less
BANDS = 10
# Where the variance grows as a lower power of the mean than this, that family's noise is nearest.
NORMAL_POWER, POISSON_POWER, TWEEDIE_POWER = 0.5, 1.25, 1.6
SMALL_COUNT = 20


class Pilot:
    """Out-of-fold means of a sum of single effects."""

    def __init__(self, rows: Rows, problem: Problem) -> None:
        rows = sample(rows, max(FEWEST_ROWS, MAX_CELLS // len(problem.features)))
        folds = make_folds(rows, problem.task)
        if rows.offset is None:  # what has an exposure is often rare, and a row tells little
            folds = first_folds(folds, FEWEST_ROWS)
        self._sides = [(rows.take(fold.training), rows.take(fold.validation)) for fold in folds]
        self.rows = rows.take(np.concatenate([np.flatnonzero(f.validation) for f in folds]))
        self._problem = problem

    def means(self, family: Family, without: int | None = None) -> Floats:
        problem, means = replace(self._problem, distribution=family), []
        features = [(i, f) for i, f in enumerate(problem.features) if i != without]
        for training, validation in self._sides:
            slopes = [slope_for(i, training.x) for i, f in features if f.ordered]
            specs = [EffectSpec((axis_for(i, f, len(f.levels)),)) for i, f in features]
            specs += [EffectSpec((Axis(s.feature, edges=()),), s) for s in slopes if s]
            start = training.plus_offset(constant := family.best_constant(training))
            effects = fit_effects(training.x, training, start, specs, problem).values()
            model = Additive(constant, tuple(term for effect in effects for term in effect.terms))
            means.append(family.mean(validation.plus_offset(model.scores(validation.x)))[:, 0])
        return np.concatenate(means)

    def gain(self, loss: Loss, means: Floats, rival: Floats) -> tuple[float, float]:
        """The share of the rival's loss that is saved, and that in standard errors."""
        own, other = (number_losses(loss, self.rows.outcome, one) for one in (means, rival))
        whole = Groups.of(np.zeros(len(own), np.intp), 1, self.rows.unit_weights)
        (gain,), (error,) = whole.mean_and_error(other - own)
        return gain / (whole.mean(other)[0] or 1), gain / (error or np.inf)


def choose_family(pilot: Pilot, has_zeros: bool, is_whole: bool) -> tuple[FamilyName, str]:
    """For an outcome that is never negative. Also gives the reason, in words."""
    y, multiplied = pilot.rows.outcome, pilot.means(NUMBER_FAMILIES["tweedie"])
    must_multiply = pilot.rows.offset is not None
    added = multiplied if must_multiply else pilot.means(NUMBER_FAMILIES["normal"])
    power = _variance_power(multiplied, y - multiplied)
    name: FamilyName = "gamma" if power > TWEEDIE_POWER and not has_zeros else "tweedie"
    if is_whole and (power < POISSON_POWER or y.sum() < SMALL_COUNT * np.count_nonzero(y)):
        name = "poisson"
    shape = {
        "poisson": "its errors grow as those of a count do",
        "gamma": "its errors are a share of its size",
        "tweedie": "it is an amount with zeros" if has_zeros else "its errors grow with its size",
    }[name]
    if must_multiply:
        return name, f"The outcome has an exposure, and {shape}."
    closer = min(added, multiplied, key=lambda means: np.sum((y - means) ** 2))
    is_even = _variance_power(multiplied, y - closer) < NORMAL_POWER
    loss: Loss = "rmse" if is_even else NUMBER_FAMILIES["tweedie"].loss
    gain, evidence = pilot.gain(loss, multiplied, added)
    if evidence > EVIDENCE and gain > WORTH:
        return name, f"On validation rows, effects that multiply lose {gain:.0%} less, and {shape}."
    if evidence < -EVIDENCE:
        saved = -gain / (1 - gain)
        return "normal", f"On validation rows, effects that add lose {saved:.0%} less."
    low, middle, high = np.quantile(y, [0.05, 0.5, 0.95])
    tie = "On validation rows, effects that add or multiply do about as well"
    if high - middle >= 2 * (middle - low):
        return name, f"{tie}. The outcome is skewed, and {shape}."
    return "normal", f"{tie}, and the outcome is not skewed."


def _variance_power(means: Floats, errors: Floats) -> float:
    """How fast the errors grow with the mean. Where the means hardly vary, as if in proportion."""
    bands = Groups.of(means.argsort().argsort() * BANDS // len(means), BANDS)
    levels, sizes = (bands.mean(values)[bands.rows > 0] for values in (means, np.abs(errors)))
    if not sizes.all() or np.ptp(np.log(levels)) < 0.1:
        return 2.0 if sizes.all() else 0.0
    return float(2 * np.polyfit(np.log(levels), np.log(sizes), 1)[0])
