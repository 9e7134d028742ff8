"""Why a group of rows differs from the rest, and how sure the holdout model is about it."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...features.recipe import Derived, Recipe
from ...models import buckets
from ...models.groups import Groups, ratio
from ...models.predictor import Predictions
from ...models.rows import Floats, Indexes, Rows
from ...spec.features import BLANK
from .labels import MOST_LEVELS, range_labels
from .probe import Probe, expected
from .shapley import column_shares, main_effect

CELLS = 600_000  # rows predicted, times the model's width
FEWEST_ROWS = 500
ROWS_PER_SEGMENT = 15  # many segments call for a larger sample, up to this many times the cells
MOST_STRETCH = 6
MOST_SEGMENTS = 1_000
RANGES = 4
SMALLEST_GROUP = 5


@dataclass(frozen=True)
class Contrast:
    """A driver inside each group and outside: its mean, or the share of a level that stands out."""

    feature: Derived
    inside: Floats
    outside: Floats
    levels: Indexes | None = None


@dataclass(frozen=True)
class Grouping:
    """The groups that one column, or the segmentation, makes. Each array has a line for each."""

    columns: list[str]
    labels: list[str]
    left_out: int  # rows whose group is too small, or too rare to list
    rows: Floats
    output: Indexes  # the one in which the group stands out most; the next three are of it
    overall: Floats
    actual: Floats
    shares: Floats  # (groups, drivers + 1) of the gap; the last: other columns and joint effects
    doubt: Floats  # the interval's width, or the chance that the likeliest class is not the one
    error: Floats  # the mean absolute error, or the share of rows that are classed wrongly
    contrasts: list[Contrast]


@dataclass(frozen=True)
class GroupStudy:
    rows: int
    error: float  # of all rows
    drivers: list[str]
    groupings: list[Grouping]


def study_groups(probe: Probe, holdout: pa.Table, drivers: list[str]) -> GroupStudy:
    """The segments, and the levels or ranges of the drivers. `holdout` is in random order."""
    bundle, recipe = probe.bundle, probe.bundle.recipe
    budget = CELLS // (probe.width * (len(drivers) + 1))
    wanted = min(ROWS_PER_SEGMENT * len(recipe.segments), MOST_STRETCH * budget)
    table = holdout.slice(0, max(budget, wanted, FEWEST_ROWS))
    rows = bundle.encode(probe.db, table, holdout=True)
    predictions = bundle.holdout_model.predict(rows)
    shares = column_shares(probe, table, drivers, expected(predictions))
    for place, column in enumerate(drivers):
        own = main_effect(table[column], shares[:, place])
        shares[:, -1] += shares[:, place] - own
        shares[:, place] = own
    outcomes = bundle.problem.family.targets(rows.outcome)
    doubt, error = _doubt_and_error(predictions, rows.outcome)
    features = {feature.name: index for index, feature in enumerate(recipe.features)}
    described = [features[column] for column in drivers if column in features]

    def grouping(columns: list[str], labels: list[str], codes: Indexes) -> Grouping:
        kept, groups = _large_enough(codes, len(labels))
        means = np.array([groups.mean(outcome) for outcome in outcomes.T]).T
        output = np.abs(means - outcomes.mean(axis=0)).argmax(axis=1)
        chosen = shares[np.arange(len(rows)), :, output[groups.index]]
        return Grouping(
            columns,
            labels=[labels[code] for code in kept],
            left_out=len(rows) - int(groups.rows.sum()),
            rows=groups.rows,
            output=output,
            overall=outcomes.mean(axis=0)[output],
            actual=means[np.arange(len(kept)), output],
            shares=np.array([groups.mean(share) for share in chosen.T]).T,
            doubt=groups.mean(doubt),
            error=groups.mean(error),
            contrasts=[_contrast(recipe.features[i], rows.x[:, i], groups) for i in described],
        )

    splits = [s for s in _splits(recipe, rows, described) if _tells_apart(*s[1:])]
    return GroupStudy(
        len(rows), float(error.mean()), drivers, [grouping(*split) for split in splits]
    )


def _splits(
    recipe: Recipe, rows: Rows, features: list[int]
) -> list[tuple[list[str], list[str], Indexes]]:
    """Each way to group the rows: its columns, its labels, and each row's place in them."""
    found = []
    if rows.segment is not None:
        labels = recipe.segment_labels[:MOST_SEGMENTS]
        found.append((list(recipe.segment_by), labels, rows.segment.astype(np.intp)))
    for index in features:
        feature, values = recipe.features[index], rows.x[:, index]
        if list(recipe.segment_by) == [feature.name]:
            continue
        if feature.levels:
            labels = feature.levels if feature.ordered else feature.levels[:MOST_LEVELS]
            codes = np.where(values < len(labels), values, -1)
        else:
            edges = buckets.by_count(values, RANGES)
            labels = range_labels(feature, edges, values)
            codes = np.searchsorted(edges, values, "right")
        codes = np.where(np.isnan(values), len(labels), codes).astype(np.intp)
        found.append(([feature.name], [*labels, BLANK], codes))
    return found


def _tells_apart(labels: list[str], codes: Indexes) -> bool:
    kept, groups = _large_enough(codes, len(labels))
    return len(kept) > 0 and groups.rows.max() < len(codes)


def _large_enough(codes: Indexes, size: int) -> tuple[Indexes, Groups]:
    """The codes that have enough rows, and the rows grouped by their place among those."""
    kept = np.flatnonzero(Groups.of(codes, size).rows >= SMALLEST_GROUP)
    return kept, Groups.of(np.where(np.isin(codes, kept), kept.searchsorted(codes), -1), len(kept))


def _doubt_and_error(predictions: Predictions, y: Floats) -> tuple[Floats, Floats]:
    if predictions.probabilities is not None:
        return 1 - predictions.probabilities.max(axis=1), (predictions.values != y).astype(float)
    assert predictions.low is not None and predictions.high is not None
    return predictions.high - predictions.low, np.abs(predictions.values - y)


def _contrast(feature: Derived, values: Floats, groups: Groups) -> Contrast:
    known = ~np.isnan(values)
    if not feature.levels:
        sums, counts = groups.sum(np.nan_to_num(values)), groups.sum(known)
        outside = ratio(np.nansum(values) - sums, known.sum() - counts)
        return Contrast(feature, ratio(sums, counts), outside)
    size = min(len(feature.levels), MOST_SEGMENTS)
    listed = values < size
    codes = np.where(listed, values, 0).astype(np.intp)
    counts = groups.tally(codes, size, listed)
    inside = counts / groups.rows[:, None]
    outside = (np.bincount(codes, listed, size) - counts) / (len(values) - groups.rows[:, None])
    levels, each = (inside - outside).argmax(axis=1), np.arange(groups.size)
    return Contrast(feature, inside[each, levels], outside[each, levels], levels)
