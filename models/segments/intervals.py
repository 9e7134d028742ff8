"""Conformal 90% intervals, as wide as the out-of-fold errors of like rows.

The errors' size is modelled by the size of the prediction and by the segment, each shrunk where
rows are few. The 90% quantile of the errors in that unit then sets the width.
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
RECENT_FOLDS = 2  # the folds run from the newest on
ROWS_PER_BAND = 200
OWN_QUANTILE_ROWS = 150  # a segment of this size trusts its own quantile by half


def fit_widths(
    scores: Floats, rows: Rows, family: Family, n_segments: int, fold: Indexes
) -> Additive:
    """The log of the half-width, as `Predictor.widths` holds it."""
    predicted, weight = family.mean(scores)[:, 0], rows.unit_weights
    errors = np.abs(family.to_interval_scale(rows.outcome) - family.to_interval_scale(predicted))
    errors += 1e-9 * errors.mean() + 1e-100
    if rows.time is not None:
        # The older windows were predicted from far less history than the future will be.
        windows, recent = Groups.of(fold, fold.max() + 1, weight), fold < RECENT_FOLDS
        usual = np.average(errors[recent], weights=weight[recent])
        errors = np.where(recent, errors, errors * usual / windows.mean(errors)[fold])
    x = width_inputs(predicted, rows)
    bands = by_count(predicted, int(np.clip(len(rows) // ROWS_PER_BAND, 1, 10)))
    axes = [Axis(1, cap=n_segments), Axis(0, edges=tuple(bands))]
    groups = [Groups.of(axis.places(x), axis.size, weight) for axis in axes]
    tables = [np.zeros(axis.size) for axis in axes]
    for table, group in [*zip(tables, groups, strict=True)] * 2:
        errors = errors * np.exp(table[group.index])
        table[:] = _log_sizes(errors, group)
        errors = errors / np.exp(table[group.index])
    overall = np.log(_conformal_quantile(errors, weight))
    # Nothing is known of an unseen segment's noise, so it gets the width that covers all rows.
    unplaced = errors * np.exp(tables[0][groups[0].index])
    tables[0] += _own_quantiles(errors, groups[0], overall)
    tables[0][groups[0].rows == 0] = np.log(_conformal_quantile(unplaced, weight)) - overall
    terms = (Term((axis,), table[:, None]) for axis, table in zip(axes, tables, strict=True))
    return Additive(np.array([overall]), tuple(terms))


def _log_sizes(errors: Floats, groups: Groups) -> Floats:
    """Each group's log mean error against the usual one, shrunk."""
    means = np.where(groups.total > 0, groups.mean(errors), 1)
    logs = np.log(means) - np.average(np.log(means), weights=groups.total)
    scatter = np.average((errors / means[groups.index] - 1) ** 2, weights=groups.weight)
    precision = groups.rows / max(scatter, 0.5)
    variance = posterior_variance(logs * precision, precision, evidence=1)
    return np.zeros(groups.size) if variance is None else logs * precision * variance


def _own_quantiles(errors: Floats, segments: Groups, overall: float) -> Floats:
    """How far each large segment's quantile lies from the shared one: its tails may differ."""
    gaps = np.zeros(segments.size)
    ends = np.bincount(segments.index, minlength=segments.size).cumsum()
    members = np.split(segments.index.argsort(kind="stable"), ends[:-1])
    for segment in np.flatnonzero(segments.rows >= OWN_QUANTILE_ROWS):
        own = members[segment]
        gaps[segment] = np.log(_conformal_quantile(errors[own], segments.weight[own])) - overall
    return gaps * segments.rows / (segments.rows + OWN_QUANTILE_ROWS)


def _conformal_quantile(errors: Floats, weight: Floats) -> float:
    level = min(1, COVERAGE * (1 + 1 / len(errors)))
    return float(np.quantile(errors, level, weights=weight, method="inverted_cdf"))
