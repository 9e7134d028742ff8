"""Which model serves each segment: the global one, the global one corrected, or its own."""

import numpy as np
from numpy.typing import NDArray

from ...spec.config import Config
from ..family import Numeric
from ..folds import fittable
from ..groups import Groups, ratio
from ..jobs import Spread
from ..rows import Floats, Problem, Rows
from ..selection.calibration import Calibration
from ..selection.candidates import Candidate
from ..selection.leaderboard import Leaderboard
from .averages import own_averages
from .intervals import fit_widths
from .own_models import MIN_ROWS, OwnModel, try_own_models, winners
from .pooling import count_segments
from .refit import Choices, SegmentChoice, Selection, fit_holdout_model

EVIDENCE = 2.5  # standard errors by which a segment must differ to go against the others


def choose_segments(
    leaderboard: Leaderboard, training: Rows, problem: Problem, config: Config, spread: Spread = map
) -> Selection:
    winner, validation = leaderboard.winner, leaderboard.winner.validation
    n_segments, must_own = count_segments(training), config.segment_models == "own"
    scores, pooled, choices = winner.plain, np.zeros(0, dtype=bool), []
    own: dict[int, OwnModel] = {}
    if training.segment is not None and validation.rows.segment is not None and n_segments:
        sizes = Groups.of(training.segment, n_segments, fittable(training).astype(float))
        barred = _reasons_for_global(sizes, training.outcome, problem)
        groups = Groups.of(validation.rows.segment, n_segments, validation.weight)
        pooled = _pooling_pays(winner, groups) & (barred == "")
        corrected = pooled[groups.index] & (validation.rows.segment >= 0)
        scores = np.where(corrected[:, None], winner.pooled, winner.plain)
        averages = _out_of_fold_averages(winner, scores, n_segments)
        # The less the shared model gains over a segment's average, the more it needs its own.
        need = ratio(*(groups.mean(validation.losses(one)) for one in (scores, averages)))
        orders = (np.argsort(-key, kind="stable") for key in (np.nan_to_num(need), sizes.rows))
        queues, tried = [order[barred[order] == ""] for order in orders], {}
        if must_own or winner.loss > validation.perfect:
            deadline = None if must_own else leaderboard.deadline
            tried = try_own_models(winner, scores, queues, spread, deadline)
        own = {segment: tried[segment] for segment in sorted(tried if must_own else winners(tried))}
        for model in own.values():
            scores[model.places] = model.scores
        if must_own:  # also where no rows were there to validate it on
            unvalidated = _unvalidated(winner)
            own = dict.fromkeys(map(int, queues[0]), unvalidated) | own
        kept = own.keys() if must_own else ()
        own |= {
            s: m
            for s, m in _better_averages(winner, averages, scores, groups).items()
            if s not in kept
        }
        for segment, model in own.items():
            scores[model.places], pooled[segment] = model.scores, False
        choices = _describe(winner, groups, barred, pooled, tried | own, own, must_own)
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
    elif not problem.family.linear:
        reasons[segments.sum(y) <= 0] = "its training rows are all zero"
    reasons[segments.rows < MIN_ROWS] = f"it has fewer than {MIN_ROWS} training rows"
    return reasons


def _pooling_pays(winner: Candidate, groups: Groups) -> NDArray[np.bool_]:
    """One segment's few rows say little, so it follows the others unless it clearly differs."""
    losses = winner.validation.losses
    gain, error = groups.mean_and_error(losses(winner.plain) - losses(winner.pooled))
    clear = (np.abs(gain) > EVIDENCE * error) & (groups.rows >= MIN_ROWS)
    overall = (gain * groups.total).sum() > np.linalg.norm(error * groups.total)
    return np.where(clear, gain > 0, overall)


def _out_of_fold_averages(winner: Candidate, scores: Floats, n_segments: int) -> Floats:
    """Each row's score by its segment's average. `scores` stand in where there is none."""
    family, parts = winner.validation.problem.family, []
    if not isinstance(family, Numeric):
        return scores
    for split in winner.leader.splits:
        averages = np.append(own_averages(split.training, family, n_segments), np.nan)
        parts.append(split.validation.plus_offset(averages[split.validation.segment, None]))
    return np.where(np.isnan(found := np.vstack(parts)), scores, found)


def _better_averages(
    winner: Candidate, averages: Floats, scores: Floats, groups: Groups
) -> dict[int, OwnModel]:
    """For the segments that their average serves clearly better than any model does."""
    validation, found = winner.validation, {}
    gain, error = groups.mean_and_error(validation.losses(scores) - validation.losses(averages))
    for segment in np.flatnonzero((gain > EVIDENCE * error) & (groups.rows > 2)):
        places = np.flatnonzero(validation.rows.segment == segment)
        unmoved = Calibration(1, np.zeros(1))
        found[int(segment)] = OwnModel(None, None, unmoved, places, averages[places])
    return found


def _unvalidated(winner: Candidate) -> OwnModel:
    calibration, nowhere = Calibration(1, np.zeros(len(winner.shift))), np.zeros(0, np.intp)
    return OwnModel(
        winner.leader.algorithm, winner.leader.params, calibration, nowhere, winner.plain[:0]
    )


def _describe(
    winner: Candidate,
    groups: Groups,
    barred: NDArray[np.object_],
    pooled: NDArray[np.bool_],
    tried: dict[int, OwnModel],
    own: dict[int, OwnModel],
    must_own: bool,
) -> list[SegmentChoice]:
    validation = winner.validation
    plain, corrected = (groups.mean(validation.losses(s)) for s in (winner.plain, winner.pooled))
    choices = []
    for segment in range(groups.size):
        measured = {"global": plain[segment], "pooled": corrected[segment]}
        choice = SegmentChoice("global", barred[segment] or "no other model was clearly better")
        if pooled[segment]:
            choice = SegmentChoice("pooled", "the shrunk corrections lower the validation loss")
        if (model := tried.get(segment)) and len(model.places):
            loss = validation.take(model.places).loss  # it may have ended after one fold
            against = loss(winner.plain[model.places]) or np.nan
            measured["own"] = plain[segment] * loss(model.scores) / against
        if model and segment in own:
            why = "it was asked for" if must_own else "its own model had the lowest loss"
            choice = SegmentChoice("own", why if model.algorithm else "no model beat its average")
        choice.losses = {name: float(loss) for name, loss in measured.items() if np.isfinite(loss)}
        choices.append(choice)
    return choices
