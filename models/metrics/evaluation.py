"""The holdout model's figures in training, the folds and the holdout, overall and by segment."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...spec.results import Evaluation, Figures, LeaderboardRow, Segment
from ..algorithms import BLEND
from ..family import Family
from ..folds import sample
from ..groups import Groups
from ..jobs import run_jobs
from ..predictor import Predictions, Predictor
from ..rows import Floats, Problem, Rows
from ..segments.pooling import count_segments
from ..segments.refit import SegmentChoice, Selection
from ..selection.candidates import Candidate, ValidationRows
from ..selection.trend import with_trend
from .classification import CELLS, at_thresholds
from .figures import defined, measure, measure_groups
from .paired import usual_outcome

TRAINING_ROWS = 10_000  # the training figures are taken on a sample this large,
ROWS_PER_SEGMENT = 100  # or larger with many segments
CANDIDATE_ROWS = 10_000  # of the holdout, for the candidates that lost
UNSEEN = SegmentChoice("global", "it has no training rows")


@dataclass(frozen=True)
class _Scored:
    rows: Rows
    predictions: Predictions
    family: Family

    def overall(self, dof: float | None = None) -> Figures:
        return measure(self.predictions, self.rows.outcome, self.family, self.rows.weight, dof)

    def by(self, index: np.ndarray, dof: Floats, with_confusion: bool = True) -> list[Figures]:
        """One for each of `dof`, the groups' degrees of freedom."""
        groups, y = Groups.of(index, len(dof), self.rows.weight), self.rows.outcome
        return measure_groups(self.predictions, y, self.family, groups, dof, with_confusion)


def evaluate(
    selection: Selection, training: Rows, holdout: Rows, problem: Problem, segment_labels: list[str]
) -> Evaluation:
    holdout_model, board = selection.holdout_model, selection.chosen.leaderboard
    validation = board.winner.validation
    seen = sample(training, max(TRAINING_ROWS, ROWS_PER_SEGMENT * count_segments(training)))
    # A blend that gave all its weight to the winner is the winner again.
    losers = [e for e in board.candidates if not np.array_equal(e.scores, board.winner.scores)]
    jobs: list[Any] = [partial(holdout_model.predict, rows) for rows in (holdout, seen)]
    sampled = sample(holdout, CANDIDATE_ROWS)
    jobs += [partial(_on_holdout, candidate, holdout_model, sampled) for candidate in losers]
    on_holdout, on_seen, *others = run_jobs(jobs, problem.n_jobs)
    out_of_fold = holdout_model.predictions_from(selection.scores, validation.rows)
    held, trained = (
        _Scored(holdout, on_holdout, problem.family),
        _Scored(seen, on_seen, problem.family),
    )
    validated = _Scored(validation.rows, out_of_fold, problem.family)
    dof = selection.dof.shared + selection.dof.by_segment.sum()
    figures = held.overall(dof)
    holdouts = {candidate.algorithm: other for candidate, other in zip(losers, others, strict=True)}
    baseline = _baseline(training, holdout, validation)
    return Evaluation(
        **dict(figures),
        algorithm=holdout_model.algorithm,
        metric=validation.metric,
        choice=board.choice,
        threshold=holdout_model.threshold,
        thresholds=_thresholds(held, holdout_model.threshold),
        baseline=baseline.holdout,
        training=trained.overall(dof),
        folds=validated.by(validation.fold, np.full(validation.fold[-1] + 1, dof)),
        leaderboard=[
            *(_leaderboard_row(e, holdouts.get(e.algorithm, figures)) for e in board.candidates),
            baseline,
        ],
        segments=_segments(selection, training, held, trained, validated, segment_labels),
    )


def _on_holdout(candidate: Candidate, holdout_model: Predictor, holdout: Rows) -> Figures:
    """By the models of its first fold: a loser is not refitted."""
    problem = candidate.validation.problem
    trend = candidate.members[0][1].splits[0].trend
    scores = with_trend(holdout, trend).plus_offset(candidate.shift)
    for weight, cv in candidate.members:
        fit = cv.fits[0]
        scores = scores + weight * fit.fitted.model.scores(holdout.x)
        if fit.correction and candidate.is_pooled:
            scores += weight * fit.correction.scores(holdout)
    predictions = Predictions.of(holdout_model.floored(scores), problem.family, candidate.threshold)
    return _Scored(holdout, predictions, problem.family).overall()


def _leaderboard_row(candidate: Candidate, holdout: Figures) -> LeaderboardRow:
    cvs = [cv for _, cv in candidate.members]
    parameters = cvs[0].fits[0].fitted.summary
    if candidate.algorithm == BLEND:
        parameters = {f"{cv.algorithm}_weight": round(w, 3) for w, cv in candidate.members}
    return LeaderboardRow(
        **_cross_validated(candidate.predictions, candidate.validation, None),
        algorithm=candidate.algorithm,
        holdout=holdout,
        parameters=parameters,
        seconds=sum(cv.seconds for cv in cvs),
        note=cvs[0].note,
    )


def _baseline(training: Rows, holdout: Rows, validation: ValidationRows) -> LeaderboardRow:
    """Always the training rows' average (their median, under MAE), or their classes' shares."""
    problem = validation.problem
    constant = problem.family.best_constant(training)
    if validation.judged_by == "mae":
        constant = problem.family.link(np.array([usual_outcome("mae", training)]))
    threshold = validation.threshold(validation.rows.plus_offset(constant))

    def guess(rows: Rows) -> Predictions:
        return Predictions.of(rows.plus_offset(constant), problem.family, threshold)

    dof = max(problem.n_classes - 1, 1)
    return LeaderboardRow(
        **_cross_validated(guess(validation.rows), validation, dof),
        algorithm="baseline",
        holdout=_Scored(holdout, guess(holdout), problem.family).overall(dof),
    )


def _cross_validated(
    predictions: Predictions, validation: ValidationRows, dof: float | None
) -> dict[str, Any]:
    scored = _Scored(validation.rows, predictions, validation.problem.family)
    each = np.full(validation.fold[-1] + 1, dof, dtype=float)
    return dict(scored.overall(dof)) | {"folds": scored.by(validation.fold, each)}


def _thresholds(holdout: _Scored, chosen: float | None) -> list[dict[str, float | None]]:
    chances, rows = holdout.predictions.probabilities, holdout.rows
    if chosen is None or chances is None:
        return []
    weight = np.ones(len(rows)) if rows.weight is None else rows.weight
    # A rare class has small chances, which need finer steps.
    share = np.average(rows.outcome, weights=weight) or 1
    steps = [np.arange(101) / 10**power for power in range(2, 3 + int(-np.log10(share)))]
    cuts = np.union1d(np.concatenate(steps), [chosen])
    weighted = at_thresholds(chances[:, 1], rows.outcome, weight, cuts)
    counted = at_thresholds(chances[:, 1], rows.outcome, (weight > 0).astype(float), cuts)
    return defined(weighted | {cell: counted[cell] for row in CELLS for cell in row})


def _segments(
    selection: Selection,
    training: Rows,
    holdout: _Scored,
    seen: _Scored,
    validated: _Scored,
    labels: list[str],
) -> list[Segment]:
    if training.segment is None or not labels:
        return []
    count = len(labels)
    held_in, seen_in, validated_in = (
        np.asarray(s.rows.segment) for s in (holdout, seen, validated)
    )
    sizes = Groups.of(training.segment, count).rows
    choices = (selection.segments + [UNSEEN] * count)[:count]
    dof = _segment_counts(selection, sizes, len(training))
    fold = selection.chosen.leaderboard.winner.validation.fold
    n_folds = fold[-1] + 1
    cells = np.where(validated_in < 0, -1, validated_in * n_folds + fold)
    folds = validated.by(cells, dof.repeat(n_folds), with_confusion=False)
    trained = seen.by(seen_in, dof, with_confusion=False)
    sizes = sizes + Groups.of(held_in, count).rows
    return [
        Segment(
            **dict(figures),
            value=labels[index],
            rows=int(sizes[index]),
            model=choices[index].model,
            reason=choices[index].reason,
            gain=choices[index].gain,
            losses=choices[index].losses,
            training=trained[index],
            folds=folds[index * n_folds : (index + 1) * n_folds],
        )
        for index, figures in enumerate(holdout.by(held_in, dof))
    ]


def _segment_counts(selection: Selection, sizes: Floats, rows: int) -> Floats:
    """A segment's own degrees of freedom, and its rows' share of the global model's."""
    dof = selection.dof.shared * sizes / rows
    dof[list(selection.holdout_model.own)] = 0
    own = selection.dof.by_segment
    dof[: len(own)] += own
    return dof
