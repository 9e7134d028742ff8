"""A straight trend over time, fitted apart so that it continues past the newest training row."""

from dataclasses import replace

import numpy as np

from ..additive import Additive, Axis, Slope, Term
from ..folds import sample
from ..groups import Groups, ratio
from ..predictor import SEGMENT, TIME, segment_column
from ..rows import Floats, Problem, Rows
from ..shrinkage import axis_for, posterior_variance

MAX_CELLS = 3_000_000
SWEEPS = 4
UNBOUNDED = 1e300


def fit_trend(rows: Rows, problem: Problem, by_segment: bool) -> Additive | None:
    """The slope that is left when seasons and the other columns have had their say."""
    assert rows.time is not None
    rows = sample(rows, MAX_CELLS // len(problem.features), ~np.isnan(rows.time))
    time, weight = rows.time, rows.unit_weights
    if time is None or len(time) < 2 or time.min() == time.max():
        return None
    centre = float(np.average(time, weights=weight))
    clocks, controls = _clocks(rows, problem), []
    for index, feature in enumerate(problem.features):
        axis = axis_for(index, feature, len(feature.levels))
        groups = Groups.of(axis.places(rows.x), axis.size, weight)
        # A column that mostly tells the time would take the trend for itself.
        if index not in clocks and _within(time, groups).var() > time.var() / 2:
            controls.append(groups)
    left = _apart_from(time - centre, controls)
    if left.var() < time.var() / 20:
        left = time - centre
    family = problem.family
    mean = family.mean(rows.plus_offset(family.best_constant(rows)))
    # The working response: what the constant leaves, on the scale of the scores.
    y = (family.gradient(family.targets(rows.outcome), mean, 1.0) / family.curvature(mean, 1.0))[
        :, 0
    ]
    slope = np.sum(weight * left * (y - y.mean())) / np.sum(weight * left * (time - centre))
    required = {way * problem.features[index].monotone for index, way in clocks.items()}
    if not np.isfinite(slope) or not slope or -np.sign(slope) in required:
        return None
    line = Slope(TIME, centre, -UNBOUNDED, UNBOUNDED)
    terms = [Term((), np.array([slope]), line)]
    if by_segment and rows.segment is not None and not any(required):
        axis = Axis(SEGMENT, cap=int(rows.segment.max()) + 1)
        segments = Groups.of(rows.segment, axis.size, weight)
        errors = _apart_from(y - slope * (time - centre), controls)
        terms.append(Term((axis,), _own_slopes(errors, left, segments)[:, None], line))
    return Additive(np.zeros(1), tuple(terms))


def _own_slopes(errors: Floats, time: Floats, segments: Groups) -> Floats:
    """How much steeper each segment is than the shared trend, shrunk toward zero."""
    errors, time = _within(errors, segments), _within(time, segments)
    gradient, precision = segments.sum(time * errors), segments.sum(time**2)
    unshrunk = np.nan_to_num(ratio(gradient, precision))
    scatter = segments.sum((errors - unshrunk[segments.index] * time) ** 2).sum()
    noise = scatter / max(segments.rows.sum() - 2 * np.count_nonzero(segments.rows), 1)
    variance = posterior_variance(gradient / noise, precision / noise) if noise else None
    return np.zeros(segments.size) if variance is None else gradient / noise * variance


def with_trend(rows: Rows, trend: Additive | None) -> Rows:
    """The rows with the trend in their offset. `with_context` would copy the matrix."""
    if trend is None or rows.time is None:
        return rows
    scores = trend.scores(np.array([rows.time, segment_column(rows)]).T)
    return replace(rows, offset=rows.plus_offset(scores))


def time_features(rows: Rows, problem: Problem) -> tuple[int, ...]:
    """The time column and its year, unless there is no other feature."""
    assert rows.time is not None
    clocks = {index: problem.features[index].column for index in _clocks(rows, problem)}
    source = [c for i, c in clocks.items() if np.allclose(rows.x[:, i], rows.time, equal_nan=True)]
    found = tuple(index for index, column in clocks.items() if column in source)
    return found if len(found) < len(problem.features) else ()


def _clocks(rows: Rows, problem: Problem) -> dict[int, int]:
    """The features that only rise (1) or only fall (-1) with time, such as itself and its year."""
    assert rows.time is not None
    order = rows.time.argsort(kind="stable")[: np.isfinite(rows.time).sum()]
    directions = {}
    for index, feature in enumerate(problem.features):
        values = rows.x[order, index]
        steps = np.diff(values[~np.isnan(values)])
        if feature.ordered and (direction := int((steps >= 0).all()) - int((steps <= 0).all())):
            directions[index] = direction
    return directions


def _apart_from(values: Floats, controls: list[Groups]) -> Floats:
    for groups in controls * SWEEPS:
        values = _within(values, groups)
    return values


def _within(values: Floats, groups: Groups) -> Floats:
    return values - np.nan_to_num(groups.mean(values))[groups.index]
