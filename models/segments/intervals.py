"""Conformal 90% intervals, as wide as the out-of-fold errors of like rows.

The errors' size is modelled by the size of the prediction and by the segment, each shrunk where
rows are few. A quantile of the errors in that unit then sets each end, so the two may differ.
"""

import numpy as np

from ..additive import Additive, Axis, Term
from ..buckets import by_count
from ..family import Family
from ..groups import Groups
from ..predictor import width_inputs
from ..rows import Floats, Indexes, Rows
from ..shrinkage import posterior_variance

COVERAGE = 0.9
TAIL = (1 - COVERAGE) / 2
ENDLESS = 1e30  # a reach that ends at zero, whatever the other tables add
RECENT_FOLDS = 2  # the folds run from the newest on
ROWS_PER_BAND = 200
OWN_QUANTILE_ROWS = 150  # a segment of this size trusts its own quantile by half


def fit_widths(
    scores: Floats, rows: Rows, family: Family, n_segments: int, fold: Indexes
) -> Additive:
    """The logs of the reach below and above a score, as `Predictor.widths` holds them."""
    predicted, weight, y = family.mean(scores)[:, 0], rows.unit_weights, rows.outcome
    is_zero = np.zeros(len(y), bool) if family.linear else y <= 0  # infinitely far below
    signed = np.where(is_zero, 0, family.link(y) - scores[:, 0])
    sized = np.where(is_zero, 0, weight) if not is_zero.all() else weight
    if rows.time is not None:
        signed = _as_in_the_future(
            signed, rows, predicted, family, Groups.of(fold, fold.max() + 1, weight)
        )
    errors = np.abs(signed) + 1e-9 * np.abs(signed).mean() + 1e-100
    x = width_inputs(predicted, rows)
    edges = by_count(predicted, int(np.clip(len(rows) // ROWS_PER_BAND, 1, 10)))
    axes = [Axis(1, cap=n_segments), Axis(0, edges=tuple(edges))]
    groups = [Groups.of(axis.places(x), axis.size, sized) for axis in axes]
    tables = [np.zeros(axis.size) for axis in axes]
    for table, group in [*zip(tables, groups, strict=True)] * 2:
        errors = errors * np.exp(table[group.index])
        table[:] = _log_sizes(errors, group)
        errors = errors / np.exp(table[group.index])
    segments, bands = (Groups.of(axis.places(x), axis.size, weight) for axis in axes)
    # Where zeros fill the lower tail it misses nothing, so the upper may miss that share too.
    reaches_zero = np.nan_to_num(bands.mean(is_zero)) > TAIL
    levels = np.full(len(y), 1 - TAIL), np.where(reaches_zero[bands.index], COVERAGE, 1 - TAIL)
    below = np.where(is_zero, ENDLESS, -np.sign(signed) * errors)
    sides = [
        _reaches(
            side.clip(1e-9 * errors.mean()), level, segments, bands, tables[0], not family.linear
        )
        for side, level in zip((below, -below), levels, strict=True)
    ]
    overall, by_segment, by_band = (np.array(part).T for part in zip(*sides, strict=True))
    by_band[reaches_zero, 0] = np.log(ENDLESS)
    parts = zip(axes, tables, (by_segment, by_band), strict=True)
    return Additive(overall, tuple(Term((a,), size[:, None] + own) for a, size, own in parts))


def _as_in_the_future(
    errors: Floats, rows: Rows, predicted: Floats, family: Family, windows: Groups
) -> Floats:
    """A window's drift may go either way next time, so every other row gets its mirror image.
    And the older windows were predicted from far less history than the future will be."""
    actual, expected = (np.nan_to_num(windows.mean(v), nan=1) for v in (rows.outcome, predicted))
    drift = np.where(actual != 0, family.link(actual) - family.link(expected), 0)[windows.index]
    errors = errors - 2 * drift * (np.arange(len(errors)) % 2)
    recent, sizes = windows.index < RECENT_FOLDS, np.abs(errors) + 1e-100
    usual = np.average(sizes[recent], weights=windows.weight[recent])
    return np.where(recent, errors, errors * usual / windows.mean(sizes)[windows.index])


def _reaches(
    errors: Floats, level: Floats, segments: Groups, bands: Groups, sizes: Floats, own_bands: bool
) -> tuple[float, Floats, Floats]:
    """The log of one side's quantile: overall, and what each segment and each band adds."""
    overall = _log_quantile(errors, bands.weight, level)
    by_band = (
        _own_quantiles(errors, level, bands, overall, 0) if own_bands else np.zeros(bands.size)
    )
    errors = errors / np.exp(by_band[bands.index])
    by_segment = _own_quantiles(errors, level, segments, overall, OWN_QUANTILE_ROWS)
    # Nothing is known of an unseen segment's noise, so it gets the width that covers all rows.
    unplaced = errors * np.exp(sizes[segments.index])
    by_segment[segments.rows == 0] = _log_quantile(unplaced, bands.weight, level) - overall
    return overall, by_segment, by_band


def _log_sizes(errors: Floats, groups: Groups) -> Floats:
    """Each group's log mean error against the usual one, shrunk."""
    means = np.where(groups.total > 0, groups.mean(errors), 1)
    logs = np.log(means) - np.average(np.log(means), weights=groups.total)
    scatter = np.average((errors / means[groups.index] - 1) ** 2, weights=groups.weight)
    precision = groups.rows / max(scatter, 0.5)
    variance = posterior_variance(logs * precision, precision, evidence=1)
    return np.zeros(groups.size) if variance is None else logs * precision * variance


def _own_quantiles(
    errors: Floats, level: Floats, groups: Groups, overall: float, prior_rows: int
) -> Floats:
    """How far each large group's quantile lies from the shared one: its tails may differ."""
    gaps = np.zeros(groups.size)
    ends = np.bincount(groups.index, minlength=groups.size).cumsum()
    members = np.split(groups.index.argsort(kind="stable"), ends[:-1])
    for group in np.flatnonzero(groups.rows >= OWN_QUANTILE_ROWS):
        own = members[group]
        gaps[group] = _log_quantile(errors[own], groups.weight[own], level[own]) - overall
    return gaps * groups.rows / np.maximum(groups.rows + prior_rows, 1)


def _log_quantile(errors: Floats, weight: Floats, levels: Floats) -> float:
    """numpy's weighted quantile takes ten times as long on the rows of one segment."""
    level, order = min(1, levels.mean() * (1 + 0.5 / len(errors))), errors.argsort()
    below = weight[order].cumsum()
    return float(np.log(errors[order[(below / below[-1]).searchsorted(level)]]))
