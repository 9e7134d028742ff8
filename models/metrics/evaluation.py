"""The holdout model's figures in training, the folds and the holdout, overall and by segment."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from ...spec.results import Evaluation, Figures, LeaderboardRow, Segment
from ..algorithms import BLEND
from ..family import Family
from ..folds import sample
from ..groups import Groups
from ..jobs import run_jobs
from ..parts import Parts, totals
from ..predictor import Predictions, Predictor
from ..rows import Floats, Problem, Rows
from ..segments.pooling import count_segments
from ..segments.refit import SegmentChoice, Selection
from ..selection.candidates import Candidate, ValidationRows
from ..selection.trend import with_trend
from .classification import CELLS, from_steps, threshold_steps
from .figures import defined, measure_groups
from .grouped import Grouped
from .paired import usual_outcome

TRAINING_ROWS = 10_000  # the training figures are taken on a sample this large,
ROWS_PER_SEGMENT = 100  # or larger with many segments
CANDIDATE_ROWS = 10_000  # of the holdout, for the candidates that lost
UNSEEN = SegmentChoice("global", "it has no training rows")


@dataclass(frozen=True)
class _Scored:
    parts: Parts[tuple[Rows, Predictions]]
    family: Family

    @classmethod
    def of(cls, rows: Rows, predictions: Predictions, family: Family) -> "_Scored":
        return cls(Parts.whole((rows, predictions)), family)

    def overall(self, dof: float | None = None) -> Figures:
        return self.by(lambda rows: np.zeros(len(rows), np.intp), np.array([dof], float))[0]

    def by(
        self, index: Callable[[Rows], Any], dof: Floats, with_confusion: bool = True
    ) -> list[Figures]:
        """One for each of `dof`, the groups' degrees of freedom."""

        def grouped(part: tuple[Rows, Predictions]) -> Grouped:
            rows, predictions = part
            return Grouped(predictions, rows.outcome, Groups.of(index(rows), len(dof), rows.weight))

        return measure_groups(self.parts.map(grouped), self.family, dof, with_confusion)


@dataclass(frozen=True)
class Sides:
    training: Rows  # a sample, or all
    holdout: Rows  # the same
    all_training: Parts[Rows]
    tested: Parts[tuple[Rows, Predictions]]  # all of the holdout, by the holdout model


def evaluate(
    selection: Selection, sides: Sides, problem: Problem, segment_labels: list[str]
) -> Evaluation:
    holdout_model, board = selection.holdout_model, selection.chosen.leaderboard
    validation, training = board.winner.validation, sides.training
    seen = sample(training, max(TRAINING_ROWS, ROWS_PER_SEGMENT * count_segments(training)))
    # A blend that gave all its weight to the winner is the winner again.
    losers = [e for e in board.candidates if not np.array_equal(e.scores, board.winner.scores)]
    jobs: list[Any] = [partial(holdout_model.predict, seen)]
    sampled = sample(sides.holdout, CANDIDATE_ROWS)
    jobs += [partial(_on_holdout, candidate, holdout_model, sampled) for candidate in losers]
    on_seen, *others = run_jobs(jobs, problem.n_jobs)
    out_of_fold = holdout_model.predictions_from(selection.scores, validation.rows)
    held, trained = _Scored(sides.tested, problem.family), _Scored.of(seen, on_seen, problem.family)
    validated = _Scored.of(validation.rows, out_of_fold, problem.family)
    dof = selection.dof.shared + selection.dof.by_segment.sum()
    figures = held.overall(dof)
    holdouts = {candidate.algorithm: other for candidate, other in zip(losers, others, strict=True)}
    baseline = _baseline(training, held, validation)
    return Evaluation(
        **dict(figures),
        algorithm=holdout_model.algorithm,
        metric=validation.metric,
        choice=board.choice,
        threshold=holdout_model.threshold,
        thresholds=_thresholds(held, holdout_model.threshold),
        baseline=baseline.holdout,
        training=trained.overall(dof),
        folds=validated.by(lambda _: validation.fold, np.full(validation.fold[-1] + 1, dof)),
        leaderboard=[
            *(_leaderboard_row(e, holdouts.get(e.algorithm, figures)) for e in board.candidates),
            baseline,
        ],
        segments=_segments(selection, sides.all_training, held, trained, validated, segment_labels),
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
    return _Scored.of(holdout, predictions, problem.family).overall()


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


def _baseline(training: Rows, holdout: _Scored, validation: ValidationRows) -> LeaderboardRow:
    """Always the training rows' average (their median, under MAE), or their classes' shares."""
    problem = validation.problem
    constant = problem.family.best_constant(training)
    if validation.judged_by == "mae":
        constant = problem.family.link(np.array([usual_outcome("mae", training)]))
    threshold = validation.threshold(validation.rows.plus_offset(constant))

    def guess(rows: Rows) -> Predictions:
        return Predictions.of(rows.plus_offset(constant), problem.family, threshold)

    guessed = holdout.parts.map(lambda part: (part[0], guess(part[0])))
    dof = max(problem.n_classes - 1, 1)
    return LeaderboardRow(
        **_cross_validated(guess(validation.rows), validation, dof),
        algorithm="baseline",
        holdout=_Scored(guessed, problem.family).overall(dof),
    )


def _cross_validated(
    predictions: Predictions, validation: ValidationRows, dof: float | None
) -> dict[str, Any]:
    scored = _Scored.of(validation.rows, predictions, validation.problem.family)
    each = np.full(validation.fold[-1] + 1, dof, dtype=float)
    return dict(scored.overall(dof)) | {"folds": scored.by(lambda _: validation.fold, each)}


def _thresholds(holdout: _Scored, chosen: float | None) -> list[dict[str, float | None]]:
    if chosen is None:
        return []
    sums = totals(
        {"positive": rows.weights @ rows.outcome, "all": rows.weights.sum()}
        for rows, _ in holdout.parts
    )
    # A rare class has small chances, which need finer steps.
    share = sums["positive"] / sums["all"] or 1
    steps = [np.arange(101) / 10**power for power in range(2, 3 + int(-np.log10(share)))]
    cuts = np.union1d(np.concatenate(steps), [chosen])

    def between_cuts(rows: Rows, predictions: Predictions) -> dict[str, Floats]:
        chance, weight = np.asarray(predictions.probabilities)[:, 1], rows.weights
        ways = {"weighted": weight, "counted": (weight > 0).astype(float)}
        return {way: threshold_steps(chance, rows.outcome, by, cuts) for way, by in ways.items()}

    found = totals(between_cuts(*part) for part in holdout.parts)
    weighted, counted = (from_steps(steps, cuts) for steps in found.values())
    return defined(weighted | {cell: counted[cell] for row in CELLS for cell in row})


def _segments(
    selection: Selection,
    training: Parts[Rows],
    holdout: _Scored,
    seen: _Scored,
    validated: _Scored,
    labels: list[str],
) -> list[Segment]:
    validation = selection.chosen.leaderboard.winner.validation
    if validation.rows.segment is None or not labels:
        return []
    count, segment_of = len(labels), attrgetter("segment")

    def sizes_in(parts: Iterable[Rows]) -> Floats:
        return np.sum([Groups.of(segment_of(rows), count).rows for rows in parts], axis=0)

    sizes = sizes_in(training)
    choices = (selection.segments + [UNSEEN] * count)[:count]
    dof = _segment_counts(selection, sizes, sum(map(len, training)))
    n_folds, validated_in = validation.fold[-1] + 1, validation.rows.segment
    cells = np.where(validated_in < 0, -1, validated_in * n_folds + validation.fold)
    folds = validated.by(lambda _: cells, dof.repeat(n_folds), with_confusion=False)
    trained = seen.by(segment_of, dof, with_confusion=False)
    sizes = sizes + sizes_in(rows for rows, _ in holdout.parts)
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
        for index, figures in enumerate(holdout.by(segment_of, dof))
    ]


def _segment_counts(selection: Selection, sizes: Floats, rows: int) -> Floats:
    """A segment's own degrees of freedom, and its rows' share of the global model's."""
    dof = selection.dof.shared * sizes / rows
    dof[list(selection.holdout_model.own)] = 0
    own = selection.dof.by_segment
    dof[: len(own)] += own
    return dof
