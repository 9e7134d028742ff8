"""A straight trend over time, fitted apart so that it continues past the newest training row."""

import numpy as np

from . import link
from .additive import Additive, Slope, Term
from .folds import sample
from .groups import Groups
from .predictor import TIME
from .rows import Floats, Problem, Rows
from .shrinkage import axis_for

MAX_CELLS = 3_000_000
SWEEPS = 4
UNBOUNDED = 1e300


def fit_trend(rows: Rows, problem: Problem) -> Additive | None:
    """The slope that is left when seasons and the other columns have had their say."""
    assert rows.time is not None
    rows = sample(rows, MAX_CELLS // len(problem.features), ~np.isnan(rows.time))
    time, weight = rows.time, link.unit_weights(rows)
    if time is None or len(time) < 2 or time.min() == time.max():
        return None
    centre = float(np.average(time, weights=weight))
    controls, order = [], time.argsort(kind="stable")
    directions = set()
    for index, feature in enumerate(problem.features):
        axis = axis_for(index, feature, len(feature.levels))
        groups = Groups.of(axis.places(rows.x), axis.size, weight)
        direction = _direction(rows.x[order, index]) if feature.ordered else 0
        directions.add(direction * feature.monotone)
        # A column that mostly tells the time, such as the year, would take the trend for itself.
        if not direction and _within(time, groups).var() > time.var() / 2:
            controls.append(groups)
    left = time - centre
    for groups in controls * SWEEPS:
        left = _within(left, groups)
    if left.var() < time.var() / 20:
        left = time - centre
    y = link.outcome(rows)
    slope = np.sum(weight * left * (y - y.mean())) / np.sum(weight * left * (time - centre))
    if not np.isfinite(slope) or not slope or -np.sign(slope) in directions:
        return None
    term = Term((), np.array([slope]), Slope(TIME, centre, -UNBOUNDED, UNBOUNDED))
    return Additive(np.zeros(1), (term,))


def trend_scores(trend: Additive | None, rows: Rows) -> Floats:
    """(rows, 1), without the copy of the matrix that `with_context` would make."""
    if trend is None or rows.time is None:
        return np.zeros((len(rows), 1))
    return trend.scores(np.array([rows.time, rows.time]).T)


def _direction(in_time_order: Floats) -> int:
    """1 for a column that only rises with time, -1 for one that only falls."""
    steps = np.diff(in_time_order[~np.isnan(in_time_order)])
    return int((steps >= 0).all()) - int((steps <= 0).all())


def _within(values: Floats, groups: Groups) -> Floats:
    return values - np.nan_to_num(groups.mean(values))[groups.index]
