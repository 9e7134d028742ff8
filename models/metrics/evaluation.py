"""The holdout model's figures in training, the folds and the holdout, overall and by segment."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...spec.results import Evaluation, Figures, LeaderboardRow, Segment
from ..folds import sample
from ..groups import Groups
from ..jobs import run_jobs
from ..predictor import Predictions, Predictor
from ..rows import Floats, Problem, Rows
from ..segments.pooling import count_segments
from ..segments.refit import SegmentChoice, Selection
from ..selection.candidates import Entry, ValidationRows
from ..selection.trend import with_trend
from .classification import at_thresholds
from .figures import defined, measure, measure_groups

TRAINING_ROWS = 10_000  # the training figures are taken on a sample this large,
ROWS_PER_SEGMENT = 100  # or larger with many segments
CANDIDATE_ROWS = 10_000  # of the holdout, for the candidates that lost
UNSEEN = SegmentChoice("global", "it has no training rows")


@dataclass(frozen=True)
class _Scored:
    rows: Rows
    predictions: Predictions
    problem: Problem

    def overall(self, counted: float | None = None) -> Figures:
        y = self.rows.outcome
        return measure(self.predictions, y, self.problem, self.rows.weight, counted)

    def by(self, index: np.ndarray, counted: Floats, with_confusion: bool = True) -> list[Figures]:
        """One for each of `counted`, the groups' degrees of freedom."""
        groups, y = Groups.of(index, len(counted), self.rows.weight), self.rows.outcome
        return measure_groups(
            self.predictions, y, self.problem.task, groups, counted, with_confusion
        )


def evaluate(
    selection: Selection, training: Rows, holdout: Rows, problem: Problem, segment_labels: list[str]
) -> Evaluation:
    holdout_model, board = selection.holdout_model, selection.blueprint.leaderboard
    judge = board.winner.judge
    seen = sample(training, max(TRAINING_ROWS, ROWS_PER_SEGMENT * count_segments(training)))
    # A blend that gave all its weight to the winner is the winner again.
    losers = [e for e in board.entries if not np.array_equal(e.scores, board.winner.scores)]
    jobs: list[Any] = [
        partial(holdout_model.predict, holdout),
        partial(holdout_model.predict, seen),
    ]
    jobs += [
        partial(_on_holdout, entry, holdout_model, sample(holdout, CANDIDATE_ROWS))
        for entry in losers
    ]
    on_holdout, on_seen, *others = run_jobs(jobs, problem.n_jobs)
    sides = (
        _Scored(holdout, on_holdout, problem),
        _Scored(seen, on_seen, problem),
        _Scored(judge.rows, holdout_model.predictions_from(selection.scores, judge.rows), problem),
    )
    counted = selection.counted.shared + selection.counted.by_segment.sum()
    figures = sides[0].overall(counted)
    holdouts = {entry.algorithm: other for entry, other in zip(losers, others, strict=True)}
    baseline = _baseline(training, holdout, judge)
    return Evaluation(
        **dict(figures),
        algorithm=holdout_model.algorithm,
        metric=board.metric,
        choice=board.choice,
        threshold=holdout_model.threshold,
        thresholds=_thresholds(sides[0], holdout_model.threshold),
        baseline=baseline.holdout,
        training=sides[1].overall(counted),
        folds=sides[2].by(judge.fold, np.full(judge.fold[-1] + 1, counted)),
        leaderboard=[
            *(_candidate(e, holdouts.get(e.algorithm, figures)) for e in board.entries),
            baseline,
        ],
        segments=_segments(selection, training, *sides, segment_labels),
    )


def _on_holdout(entry: Entry, holdout_model: Predictor, holdout: Rows) -> Figures:
    """By the models of its first fold: a loser is not refitted."""
    problem = entry.judge.problem
    trend = entry.members[0][1].splits[0].prepared.trend
    scores = with_trend(holdout, trend).plus_offset(entry.shift)
    for weight, trial in entry.members:
        fit = trial.fits[0]
        scores = scores + weight * fit.learnt.model.scores(holdout.x)
        if fit.correction and entry.is_pooled:
            scores += weight * fit.correction.scores(holdout)
    predictions = Predictions.of(holdout_model.floored(scores), problem.family, entry.threshold)
    return _Scored(holdout, predictions, problem).overall()


def _candidate(entry: Entry, holdout: Figures) -> LeaderboardRow:
    trials = [trial for _, trial in entry.members]
    parameters = trials[0].fits[0].learnt.parameters
    if entry.algorithm == "blend":
        parameters = {f"{trial.algorithm}_weight": round(w, 3) for w, trial in entry.members}
    return LeaderboardRow(
        **_cross_validated(entry.predictions, entry.judge, None),
        algorithm=entry.algorithm,
        holdout=holdout,
        parameters=parameters,
        seconds=sum(trial.seconds for trial in trials),
        note=trials[0].note,
    )


def _baseline(training: Rows, holdout: Rows, judge: ValidationRows) -> LeaderboardRow:
    """Always the training rows' average, or their classes' shares."""
    problem = judge.problem
    constant = problem.family.best_constant(training)
    threshold = judge.threshold(judge.rows.plus_offset(constant))

    def guess(rows: Rows) -> Predictions:
        return Predictions.of(rows.plus_offset(constant), problem.family, threshold)

    counted = max(problem.n_classes - 1, 1)
    return LeaderboardRow(
        **_cross_validated(guess(judge.rows), judge, counted),
        algorithm="baseline",
        holdout=_Scored(holdout, guess(holdout), problem).overall(counted),
    )


def _cross_validated(
    predictions: Predictions, judge: ValidationRows, counted: float | None
) -> dict[str, Any]:
    scored = _Scored(judge.rows, predictions, judge.problem)
    each = np.full(judge.fold[-1] + 1, counted, dtype=float)
    return dict(scored.overall(counted)) | {"folds": scored.by(judge.fold, each)}


def _thresholds(holdout: _Scored, chosen: float | None) -> list[dict[str, float | None]]:
    chances, rows = holdout.predictions.probabilities, holdout.rows
    if chosen is None or chances is None:
        return []
    weight = np.ones(len(rows)) if rows.weight is None else rows.weight
    cuts = np.union1d(np.arange(101) / 100, [chosen])
    return defined(at_thresholds(chances[:, 1], rows.outcome, weight, cuts))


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
    counted = _segment_counts(selection, sizes, len(training))
    fold = selection.blueprint.leaderboard.winner.judge.fold
    n_folds = fold[-1] + 1
    cells = np.where(validated_in < 0, -1, validated_in * n_folds + fold)
    folds = validated.by(cells, counted.repeat(n_folds), with_confusion=False)
    trained = seen.by(seen_in, counted, with_confusion=False)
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
        for index, figures in enumerate(holdout.by(held_in, counted))
    ]


def _segment_counts(selection: Selection, sizes: Floats, rows: int) -> Floats:
    """A segment's own degrees of freedom, and its rows' share of the global model's."""
    counted = selection.counted.shared * sizes / rows
    counted[list(selection.holdout_model.own)] = 0
    own = selection.counted.by_segment
    counted[: len(own)] += own
    return counted
