"""A second model, for the customers (or the like) that the first has never met.

The first learns what each customer does, by name or by age and income alike. That is right for
them, and noise for anyone else. The second is chosen and calibrated on customers it has not seen.
"""

from dataclasses import replace

import numpy as np

from ...spec.config import Config
from ...spec.results import Newcomers
from ..algorithms import ALGORITHMS
from ..folds import sample
from ..jobs import Spread
from ..metrics.figures import measure
from ..predictor import Predictor
from ..rows import Problem, Rows
from ..selection.leaderboard import run_leaderboard
from .refit import Selection, refit
from .routing import choose_segments

MOST_ROWS = 40_000
ALIKE = 0.05  # the correlation between one customer's errors; with less, its columns tell all
TESTED = 0.1  # where fewer holdout rows are of known customers, it already tests on new ones
DIFFERS = 0.02  # the share by which the loss on new customers must be higher


def serve_newcomers(
    selection: Selection,
    served: Predictor,
    rows: tuple[Rows, Rows, Rows],
    naming: list[int],
    problem: Problem,
    config: Config,
    spread: Spread = map,
) -> tuple[Selection, Predictor] | None:
    """The holdout and the served model with it, unless knowing a customer gains nothing.

    `rows` are for training, the holdout and all. `naming` are the features that a newcomer lacks.
    """
    training, holdout, everything = rows
    if np.mean(~np.asarray(holdout.newcomer)) < TESTED:
        return None
    first, board = selection.holdout_model, selection.chosen.leaderboard
    hidden = [*naming, *board.preprocessing.hidden]
    training = _as_strangers(training, first, hidden)
    effect, most = _design_effect(training, problem, config, spread)
    if effect - 1 < ALIKE * (most - 1):
        return None
    problem = replace(problem, design_effect=effect)
    settings = config.model_copy(update={"algorithm": _algorithms(first.algorithm, config)})
    contest = run_leaderboard(training, problem, settings, spread)
    known, validation = board.winner.validation, contest.winner.validation
    before, after = (
        np.average(one.losses(scores), weights=one.rows.weight)
        for one, scores in ((known, selection.scores), (validation, contest.winner.scores))
    )
    if after <= (1 + DIFFERS) * before:
        return None
    second = choose_segments(contest, training, problem, settings, spread)
    refitted = refit(second, _as_strangers(everything, served, hidden), problem, spread)
    holdout_model, served = (
        replace(one, newcomer=other.model, newcomer_widths=other.widths)
        for one, other in ((first, second.holdout_model), (served, refitted))
    )
    return replace(selection, holdout_model=holdout_model, for_newcomers=second), served


def measure_newcomers(
    column: str, selection: Selection, training: Rows, holdout: Rows
) -> Newcomers | None:
    """By the folds that tested on unseen customers, where the holdout does not."""
    is_blind = training.entity is not None and training.newcomer is None
    if not (tested := selection if is_blind else selection.for_newcomers):
        return None
    model = replace(tested.holdout_model, threshold=selection.holdout_model.threshold)
    rows = tested.chosen.leaderboard.winner.validation.rows
    predictions = model.predictions_from(tested.scores, rows)
    figures = measure(predictions, rows.outcome, model.family, rows.weight)
    known = np.isin(np.asarray(holdout.entity), np.asarray(training.entity))
    return Newcomers(**dict(figures), column=column, holdout_share=1 - known.mean())


def _as_strangers(rows: Rows, first: Predictor, hidden: list[int]) -> Rows:
    """Each customer's rows share a key, and what `first` adds for time and segment is known."""
    rows = sample(replace(rows, key=rows.entity), MOST_ROWS)
    x, offset = rows.x.copy(order="F"), rows.plus_offset(first.context_scores(rows))
    x[:, hidden] = np.nan
    return replace(rows, x=x, offset=offset, time=None, known=None, segment=None)


def _design_effect(
    rows: Rows, problem: Problem, config: Config, spread: Spread
) -> tuple[float, float]:
    """How much more a quick model's errors vary in sum by customer than they would apart; and
    how much more they would if each customer's were all the same."""
    quick = config.model_copy(update={"algorithm": ["glm"]})
    winner = run_leaderboard(rows, problem, quick, spread).winner
    tested, family = winner.validation.rows, problem.family
    targets, weight = family.targets(tested.outcome), tested.unit_weights[:, None]
    errors = family.gradient(targets, family.mean(winner.scores), weight)
    _, customer = np.unique(np.asarray(tested.entity), return_inverse=True)
    together = sum(np.sum(np.bincount(customer, column) ** 2) for column in errors.T)
    most = np.bincount(customer)[customer].mean()
    return max(float(together / (np.sum(errors**2) or 1)), 1), float(most)


def _algorithms(winner: str, config: Config) -> list[str]:
    """The version must keep what its algorithm promises: tables for SQL, or a forest's spread."""
    traits = ALGORITHMS[winner]
    additive: list[str] = [name for name in config.algorithm if ALGORITHMS[name].additive]
    if traits.additive:
        return additive
    if traits.has_spread or not additive:
        return [winner]
    return additive + ["boosting"] * ("boosting" in config.algorithm)
