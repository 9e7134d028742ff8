"""A straight trend over time, fitted apart so that it continues past the newest training row."""

from dataclasses import replace

import numpy as np

from ..additive import Additive, Axis, Slope, Term, add
from ..family import Family
from ..folds import sample
from ..groups import Groups, ratio
from ..model import batches
from ..predictor import BATCH_ROWS, SEGMENT, with_context
from ..rows import Floats, Problem, Rows
from ..shrinkage import axis_for, posterior_variance
from ..timeline import clock_column, clock_of

MAX_CELLS = 3_000_000
SWEEPS = 4
NOISE_ROWS = 20
UNBOUNDED = 1e300


def fit_trend(rows: Rows, problem: Problem, by_segment: bool) -> Additive | None:
    """The slope that is left when seasons and the other columns have had their say."""
    rows = replace(rows, time=clock_of(rows, problem))
    trend = _trend_step(rows, problem, by_segment)
    if trend is None or problem.family.linear:
        return trend
    step = _trend_step(with_trend(rows, trend), problem, by_segment)
    return add([trend, step]) if step else trend


def _trend_step(rows: Rows, problem: Problem, by_segment: bool) -> Additive | None:
    """One Newton step, which is exact for the normal family."""
    assert rows.time is not None
    rows = sample(rows, MAX_CELLS // len(problem.features), ~np.isnan(rows.time))
    time, weight = rows.time, rows.unit_weights
    if time is None or len(time) < 2 or time.min() == time.max():
        return None
    clocks, controls = _clocks(rows, problem), []
    for index, feature in enumerate(problem.features):
        axis = axis_for(index, feature, len(feature.levels))
        groups = Groups.of(axis.places(rows.x), axis.size, weight)
        # A column that mostly tells the time would take the trend for itself.
        if index not in clocks and _within(time, groups).var() > time.var() / 2:
            controls.append(groups)
    y, weight = _working_response(rows, problem.family, controls)
    controls = [replace(groups, weight=weight) for groups in controls]
    centre = float(np.average(time, weights=weight))
    left = _apart_from(time - centre, controls)
    if left.var() < time.var() / 20:
        left = time - centre
    slope = np.sum(weight * left * (y - np.average(y, weights=weight))) / np.sum(
        weight * left * (time - centre)
    )
    required = {way * problem.features[index].monotone for index, way in clocks.items()}
    if not np.isfinite(slope) or not slope or -np.sign(slope) in required:
        return None
    line = Slope(clock_column(problem), centre, -UNBOUNDED, UNBOUNDED)
    terms = [Term((), np.array([slope]), line)]
    if by_segment and rows.segment is not None and not any(required):
        axis = Axis(SEGMENT, cap=int(rows.segment.max()) + 1)
        segments = Groups.of(rows.segment, axis.size, weight)
        errors = _apart_from(y - slope * (time - centre), controls)
        terms.append(Term((axis,), _own_slopes(errors, left, segments)[:, None], line))
    return Additive(np.zeros(1), tuple(terms))


def _working_response(rows: Rows, family: Family, controls: list[Groups]) -> tuple[Floats, Floats]:
    """What the offset and the controls' levels leave, on the scale of the scores; and weights."""
    y, mean = rows.outcome, family.mean(rows.plus_offset(family.best_constant(rows)))[:, 0]
    for groups in [] if family.linear else controls * 2:
        mean = mean * np.fmax(ratio(groups.sum(y), groups.sum(mean)), 1e-3)[groups.index]
    curvature = family.curvature(mean, np.ones(len(y)))
    return family.gradient(y, mean, 1 / curvature), rows.unit_weights * curvature


def _own_slopes(errors: Floats, time: Floats, segments: Groups) -> Floats:
    """How much steeper each segment is than the shared trend, shrunk toward zero."""
    errors, time = _within(errors, segments), _within(time, segments)
    gradient, precision = segments.sum(time * errors), segments.sum(time**2)
    unshrunk = np.nan_to_num(ratio(gradient, precision))
    scatter = segments.sum((errors - unshrunk[segments.index] * time) ** 2)
    spare = segments.rows - 2 * (segments.rows > 0)
    # Segments differ in their noise, but few rows do not show how.
    shared = scatter.sum() / max(spare.sum(), 1)
    if not shared:
        return np.zeros(segments.size)
    noise = np.where((spare >= NOISE_ROWS) & (scatter > 0), ratio(scatter, spare), shared)
    variance = posterior_variance(gradient / noise, precision / noise)
    return np.zeros(segments.size) if variance is None else gradient / noise * variance


def with_trend(rows: Rows, trend: Additive | None) -> Rows:
    """The rows with the trend in their offset."""
    if trend is None or not len(rows):
        return rows
    parts = (with_context(rows.take(part)) for part in batches(len(rows), BATCH_ROWS))
    return replace(rows, offset=rows.plus_offset(np.vstack([*map(trend.scores, parts)])))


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
