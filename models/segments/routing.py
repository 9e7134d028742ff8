"""Which model serves each segment: the global one, the global one corrected, or its own."""

import numpy as np
from numpy.typing import NDArray

from ...spec.config import Config
from ..folds import fittable
from ..groups import Groups
from ..jobs import Spread
from ..rows import Floats, Problem, Rows
from ..selection.candidates import Candidate
from ..selection.leaderboard import Leaderboard
from .intervals import fit_widths
from .own_models import OwnModel, try_own_models
from .pooling import count_segments
from .refit import Choices, SegmentChoice, Selection, fit_holdout_model

MIN_ROWS = 30
EVIDENCE = 2.5  # standard errors by which a segment must differ to go against the others


def choose_segments(
    leaderboard: Leaderboard, training: Rows, problem: Problem, config: Config, spread: Spread = map
) -> Selection:
    winner, validation = leaderboard.winner, leaderboard.winner.validation
    n_segments = count_segments(training)
    scores, pooled, choices = winner.plain, np.zeros(0, dtype=bool), []
    tried: dict[int, OwnModel] = {}
    if training.segment is not None and validation.rows.segment is not None and n_segments:
        sizes = Groups.of(training.segment, n_segments, fittable(training).astype(float))
        barred = _reasons_for_global(sizes, training.outcome, problem)
        groups = Groups.of(validation.rows.segment, n_segments, validation.weight)
        pooled = _pooling_pays(winner, groups) & (barred == "")
        corrected = pooled[groups.index] & (validation.rows.segment >= 0)
        scores = np.where(corrected[:, None], winner.pooled, winner.plain)
        largest = np.argsort(-sizes.rows, kind="stable")
        tried = try_own_models(
            winner, scores, largest[barred[largest] == ""], spread, leaderboard.deadline
        )
        choices = _describe(winner, groups, barred, pooled, tried)
    own = {segment: own_model for segment, own_model in tried.items() if own_model.wins}
    for segment, own_model in own.items():
        scores[own_model.places], pooled[segment] = own_model.scores, False
    widths = None
    if problem.task == "regression":
        widths = fit_widths(scores, validation.rows, problem.family, n_segments, validation.fold)
    chosen = Choices(leaderboard, pooled, own, validation.threshold(scores), widths)
    holdout_model, dof = fit_holdout_model(chosen, training, problem, spread)
    return Selection(chosen, holdout_model, dof, choices, scores)


def _reasons_for_global(segments: Groups, y: Floats, problem: Problem) -> NDArray[np.object_]:
    reasons = np.full(segments.size, "", dtype=object)
    if problem.task != "regression":
        classes = (segments.tally(y, problem.n_classes) > 0).sum(axis=1)
        reasons[classes < 2] = "its training rows hold one class only"
    reasons[segments.rows < MIN_ROWS] = f"it has fewer than {MIN_ROWS} training rows"
    return reasons


def _pooling_pays(winner: Candidate, groups: Groups) -> NDArray[np.bool_]:
    """One segment's few rows say little, so it follows the others unless it clearly differs."""
    losses = winner.validation.losses
    gain, error = groups.mean_and_error(losses(winner.plain) - losses(winner.pooled))
    clear = (np.abs(gain) > EVIDENCE * error) & (groups.rows >= MIN_ROWS)
    overall = (gain * groups.total).sum() > np.linalg.norm(error * groups.total)
    return np.where(clear, gain > 0, overall)


def _describe(
    winner: Candidate,
    groups: Groups,
    barred: NDArray[np.object_],
    pooled: NDArray[np.bool_],
    tried: dict[int, OwnModel],
) -> list[SegmentChoice]:
    losses = winner.validation.losses
    plain, corrected = groups.mean(losses(winner.plain)), groups.mean(losses(winner.pooled))
    choices = []
    for segment in range(groups.size):
        measured = {"global": plain[segment], "pooled": corrected[segment]}
        choice = SegmentChoice("global", barred[segment] or "no other model was clearly better")
        if pooled[segment]:
            choice = SegmentChoice("pooled", "the shrunk corrections lower the validation loss")
        if own_model := tried.get(segment):
            measured["own"] = plain[segment] * own_model.loss_ratio
            if own_model.wins:
                choice = SegmentChoice("own", "its own model clearly had the lowest loss")
        choice.losses = {name: float(loss) for name, loss in measured.items() if np.isfinite(loss)}
        choices.append(choice)
    return choices
