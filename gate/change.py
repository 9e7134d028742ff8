"""Whether the world has changed: a lesson from one batch must beat the champion on the next."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..models.groups import Groups
from ..models.metrics.paired import Paired, as_figure, guess_losses, losses_on
from ..models.predictor import Predictions, Predictor
from ..models.rows import Floats, Indexes, Problem, Rows
from ..models.timeline import clock_of
from ..spec.errors import ValidationError
from ..spec.results import Comparison
from .champion import ChampionOnNewData
from .error_jump import Yardstick, error_jump
from .limits import LEAST_ROWS, SURE, TOLERANCE

LARGEST = 7  # times: a larger change is one of unit
NOTABLE = 0.03  # of the outcome's level
KEPT_SKILL = 0.2  # of the champion's gain over guessing


@dataclass(frozen=True)
class Levels:
    """The outcomes of some rows against what a model expects of them."""

    served: Predictor
    usual: float  # the ratio on its own rows; a model of the median is always off

    @classmethod
    def of(cls, served: Predictor, old: Rows) -> "Levels":
        usual = cls(served, 1.0).overall(old)[0] if len(old) >= LEAST_ROWS else 1.0
        return cls(served, usual if usual > 0 else 1.0)

    def by(self, rows: Rows, group: Indexes, size: int, label: int = -1) -> tuple[Floats, Floats]:
        """Each group's ratio and its standard error. Of classes, that of the rows with `label`."""
        predictions, actual = self.served.predict(rows), rows.outcome
        expected = predictions.values
        if (chances := predictions.probabilities) is not None:
            actual, expected = actual == label % chances.shape[1], chances[:, label]
        # With each row's sign taken out, gains and losses do not cancel.
        actual, expected = actual * np.sign(expected), np.abs(expected) * self.usual
        groups = Groups.of(group, size, rows.weight)
        total = np.maximum(groups.sum(expected), 1e-300)
        ratio = groups.sum(actual) / total
        scatter = groups.sum(groups.weight * (actual - ratio[groups.index] * expected) ** 2)
        return ratio, np.sqrt(scatter) / total

    def overall(self, rows: Rows) -> tuple[float, float]:
        ratio, error = self.by(rows, np.zeros(len(rows), np.intp), 1)
        return float(ratio[0]), float(error[0])

    def has_moved(self, rows: Rows) -> bool:
        ratio, error = self.overall(rows)
        return len(rows) >= 2 * LEAST_ROWS and abs(ratio - 1) > max(NOTABLE, SURE * error)


@dataclass(frozen=True)
class Lesson:
    """How a change is learnt. Without `scales`, the older rows teach nothing about today."""

    predictions: Predictions  # for the later batch
    scales: Floats | None = None  # of the outcome: one, or one for each level of `feature`
    feature: int | None = None

    def scale_of(self, rows: Rows) -> Floats:
        if self.scales is None:
            return np.full(len(rows), np.nan)
        return self.scales[_groups(rows, self.feature, len(self.scales))]


def learn_change(
    champion: ChampionOnNewData, yardstick: Yardstick, levels: Levels, first: Rows, later: Rows
) -> Lesson | None:
    """The plainest lesson from the `first` batch that holds on the `later` one, if any does."""
    record, problem = yardstick.record, champion.problem
    if _is_too_large(levels, later, problem):
        return None

    def change(lesson: Lesson, rival: Lesson, levelled: bool = False) -> Comparison:
        both = [one.predictions for one in (rival, lesson)]
        both = [at_level_of(later, one, problem) if levelled else one for one in both]
        before, after = (losses_on(record.loss, later, one) for one in both)
        return Paired(record.loss, before, after, later).compare()

    def has_skill(lesson: Lesson) -> bool:
        """Noise is best predicted by its average, which beats any champion but is no new world."""
        guess = guess_losses(record.loss, later, later, problem.n_classes)
        losses = losses_on(record.loss, later, at_level_of(later, lesson.predictions, problem))
        gain = -Paired(record.loss, guess, losses, later).compare().change
        recorded = 1 - as_figure(record.loss, record.mean / max(record.baseline, 1e-300))
        return gain >= KEPT_SKILL * recorded

    best = unchanged = Lesson(yardstick.served.predict(later))
    for lesson in _level_lessons(problem, levels, first, later, unchanged.predictions):
        best = lesson if change(lesson, best).high < 0 else best
    level = best if best is not unchanged and has_skill(best) else None
    if level and is_only_level(yardstick, later, level.predictions):
        return level
    afresh = _learnt_afresh(champion, first, later)
    if not (afresh and has_skill(afresh) and change(afresh, unchanged).high < 0):
        return level
    # The history is given up only for much more than a level, where a level can be learnt.
    can_level = not problem.n_classes or clock_of(later, problem) is not None
    is_far_better = change(afresh, best, levelled=True).high < -TOLERANCE
    return afresh if is_far_better or not (can_level and has_skill(best)) else level


def at_level_of(rows: Rows, predictions: Predictions, problem: Problem) -> Predictions:
    """Moved until they add up to the outcomes."""
    if problem.n_classes:
        shift = problem.family.best_constant(replace(rows, offset=predictions.scores))
        return Predictions.of(predictions.scores + shift, problem.family)
    values, weight = predictions.values, rows.unit_weights
    scale = weight @ (rows.outcome * np.sign(values)) / (weight @ np.abs(values) + 1e-300)
    return replace(predictions, values=values * scale)


def is_only_level(yardstick: Yardstick, rows: Rows, predictions: Predictions) -> bool:
    """Whether the error is in line again once the rows are brought to the model's level."""
    problem, expected = yardstick.problem, yardstick.served.predict(rows)
    moved = at_level_of(rows, predictions, problem)
    if problem.n_classes:
        return not error_jump(yardstick.record, rows, moved)
    scales = np.divide(
        moved.values, expected.values, np.ones(len(rows)), where=expected.values != 0
    )
    return bool((scales > 0).all()) and not error_jump(
        yardstick.record, replace(rows, y=rows.outcome / scales), expected
    )


def measured_on(lesson: Lesson, levels: Levels, rows: Rows, is_number: bool) -> Lesson:
    """The same lesson, with its scales taken from all the rows that show it."""
    if lesson.scales is None or not is_number:
        return lesson
    return replace(lesson, scales=_scales(levels, rows, lesson.feature, len(lesson.scales)))


def _level_lessons(
    problem: Problem, levels: Levels, first: Rows, later: Rows, before: Predictions
) -> Iterator[Lesson]:
    if not problem.n_classes:
        features = enumerate(problem.features)
        sizes = {i: len(f.levels) + 2 for i, f in features if f.kind == "category"}
        for feature, size in [(None, 1), *sizes.items()]:
            scales = _scales(levels, first, feature, size)
            if scales.min() > 1 / LARGEST and scales.max() < LARGEST:
                values = before.values * scales[_groups(later, feature, size)]
                yield Lesson(replace(before, values=values), scales, feature)
    elif clock_of(later, problem) is not None:  # a class cannot be scaled, but the level follows
        shift = problem.family.best_constant(replace(first, offset=levels.served.scores(first)))
        yield Lesson(Predictions.of(before.scores + shift, problem.family), np.ones(1))


def _learnt_afresh(champion: ChampionOnNewData, first: Rows, later: Rows) -> Lesson | None:
    if len(first) < champion.labelled.config.limits.min_rows or not np.ptp(first.outcome):
        return None
    try:
        model = champion.refitted(first).holdout_model
    except ValidationError:  # the filters leave too few
        return None
    return Lesson(model.predict(later))


def _scales(levels: Levels, rows: Rows, feature: int | None, size: int) -> Floats:
    """A level has the usual scale, unless its own surely differs."""
    group = _groups(rows, feature, size)
    (ratio, error), counts = levels.by(rows, group, size), np.bincount(group, minlength=size)
    usual = float(np.median(ratio[group]))
    is_own = (np.abs(ratio - usual) > SURE * error) & (counts >= LEAST_ROWS)
    rest = levels.overall(rows.take(~is_own[group]))[0] if not is_own[group].all() else usual
    return np.where(is_own, ratio, rest)


def _groups(rows: Rows, feature: int | None, size: int) -> Indexes:
    if feature is None:
        return np.zeros(len(rows), np.intp)
    return np.nan_to_num(rows.x[:, feature], nan=size - 1).astype(np.intp)


def _is_too_large(levels: Levels, rows: Rows, problem: Problem) -> bool:
    """In the table, a segment or a category. So are outcomes that are all zero, or of one class."""
    segment = np.zeros(len(rows), np.intp) + (0 if rows.segment is None else rows.segment + 1)
    labels = [0, 1] if problem.n_classes == 2 else [-1]
    groups = [0 * segment, segment]
    for index, feature in enumerate(problem.features):
        if feature.kind == "category" and not problem.n_classes:
            groups.append(_groups(rows, index, len(feature.levels) + 2))
    for group, label in ((group, label) for group in groups for label in labels):
        ratio, error = replace(levels, usual=1).by(rows, group, group.max() + 1, label)
        size, is_judged = np.abs(ratio), np.bincount(group) >= 2 * LEAST_ROWS
        if (is_judged & ((size - error >= LARGEST) | (size + error <= 1 / LARGEST))).any():
            return True
    return False
