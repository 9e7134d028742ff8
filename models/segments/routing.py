"""Which model serves each segment: the global one, the global one corrected, or its own."""

import numpy as np
from numpy.typing import NDArray

from ...spec.config import Config
from ..folds import fittable
from ..groups import Groups
from ..jobs import Spread
from ..rows import Floats, Problem, Rows
from ..selection.candidates import Entry
from ..selection.leaderboard import Leaderboard
from .intervals import fit_widths
from .own_models import OwnTrial, try_own_models
from .pooling import count_segments
from .refit import Blueprint, SegmentChoice, Selection, fit_holdout_model

MIN_ROWS = 30
EVIDENCE = 2.5  # standard errors by which a segment must differ to go against the others


def choose_segments(
    leaderboard: Leaderboard, training: Rows, problem: Problem, config: Config, spread: Spread = map
) -> Selection:
    winner, judge = leaderboard.winner, leaderboard.winner.judge
    n_segments = count_segments(training)
    scores, pooled, choices = winner.plain, np.zeros(0, dtype=bool), []
    trials: dict[int, OwnTrial] = {}
    if training.segment is not None and judge.rows.segment is not None and n_segments:
        sizes = Groups.of(training.segment, n_segments, fittable(training).astype(float))
        barred = _reasons_for_global(sizes, training.outcome, problem)
        groups = Groups.of(judge.rows.segment, n_segments, judge.weight)
        pooled = _pooling_pays(winner, groups) & (barred == "")
        corrected = pooled[groups.index] & (judge.rows.segment >= 0)
        scores = np.where(corrected[:, None], winner.pooled, winner.plain)
        largest = np.argsort(-sizes.rows, kind="stable")
        trials = try_own_models(
            winner, scores, largest[barred[largest] == ""], spread, leaderboard.deadline
        )
        choices = _describe(winner, groups, barred, pooled, trials)
    own = {segment: trial for segment, trial in trials.items() if trial.wins}
    for segment, trial in own.items():
        scores[trial.places], pooled[segment] = trial.scores, False
    widths = None
    if problem.task == "regression":
        widths = fit_widths(scores, judge.rows, problem.family, n_segments, judge.fold)
    blueprint = Blueprint(leaderboard, pooled, own, judge.threshold(scores), widths)
    holdout_model = fit_holdout_model(blueprint, training, problem, spread)
    return Selection(blueprint, holdout_model.predictor, holdout_model.counted, choices, scores)


def _reasons_for_global(segments: Groups, y: Floats, problem: Problem) -> NDArray[np.object_]:
    reasons = np.full(segments.size, "", dtype=object)
    if problem.task != "regression":
        classes = (segments.tally(y, problem.n_classes) > 0).sum(axis=1)
        reasons[classes < 2] = "its training rows hold one class only"
    reasons[segments.rows < MIN_ROWS] = f"it has fewer than {MIN_ROWS} training rows"
    return reasons


def _pooling_pays(winner: Entry, groups: Groups) -> NDArray[np.bool_]:
    """One segment's few rows say little, so it follows the others unless it clearly differs."""
    judge = winner.judge
    gain, error = groups.mean_and_error(judge.losses(winner.plain) - judge.losses(winner.pooled))
    clear = (np.abs(gain) > EVIDENCE * error) & (groups.rows >= MIN_ROWS)
    overall = (gain * groups.total).sum() > np.linalg.norm(error * groups.total)
    return np.where(clear, gain > 0, overall)


def _describe(
    winner: Entry,
    groups: Groups,
    barred: NDArray[np.object_],
    pooled: NDArray[np.bool_],
    trials: dict[int, OwnTrial],
) -> list[SegmentChoice]:
    judge = winner.judge
    plain_losses = judge.losses(winner.plain)
    plain, corrected = groups.mean(plain_losses), groups.mean(judge.losses(winner.pooled))
    choices = []
    for segment in range(groups.size):
        measured = {"global": plain[segment], "pooled": corrected[segment]}
        choice = SegmentChoice("global", barred[segment] or "no other model was clearly better")
        if pooled[segment]:
            choice = SegmentChoice("pooled", "the shrunk corrections lower the validation loss")
        if trial := trials.get(segment):
            measured["own"] = plain[segment] * _loss_ratio(trial, winner, plain_losses)
            if trial.wins:
                choice = SegmentChoice("own", "its own model clearly had the lowest loss")
        choice.losses = {name: float(loss) for name, loss in measured.items() if np.isfinite(loss)}
        choices.append(choice)
    return choices


def _loss_ratio(trial: OwnTrial, winner: Entry, plain_losses: Floats) -> float:
    """Against the global model on the same rows, as a trial may have ended after one fold."""
    judge, places = winner.judge, trial.places
    y, weight = judge.rows.outcome[places], judge.weight[places]
    own = weight @ judge.problem.family.losses(trial.scores, y, judge.absolute)
    return float(own / (weight @ plain_losses[places] or np.nan))
