"""The features from which a learner could tell when a row was made."""

import numpy as np

from ..rows import Floats, Problem, Rows
from ..timeline import clock_of

IN_STEP = 0.98  # the correlation of a date that moves with the clock, as a delivery's does
RECURRED = 1.3  # cycles: from here on, a season is no mere stand-in for the date


def time_features(rows: Rows, problem: Problem) -> tuple[list[int], list[int]]:
    """The clock and the dates in step with it; and those of their parts that have yet to recur.

    None of either, where no other feature would be left.
    """
    clock, features = np.asarray(clock_of(rows, problem)), problem.features
    dates = {feature.column for feature in features if feature.cycle}
    clocks = [
        index
        for index, feature in enumerate(features)
        if feature.ordered and not feature.cycle
        if np.array_equal(rows.x[:, index], clock, equal_nan=True)
        or (feature.column in dates and _is_in_step(rows.x[:, index], clock))
    ]
    columns, span = {features[index].column for index in clocks}, np.ptp(clock[~np.isnan(clock)])
    seasons = [
        index
        for index, feature in enumerate(features)
        if feature.column in columns and span < RECURRED * feature.cycle
    ]
    names = {features[index].name for index in clocks + seasons}
    seasons += [i for i, feature in enumerate(features) if names.intersection(feature.parts)]
    return (clocks, seasons) if len(clocks + seasons) < len(features) else ([], [])


def _is_in_step(values: Floats, clock: Floats) -> bool:
    both = ~np.isnan(values + clock)
    if both.sum() < len(clock) / 2 or not (np.ptp(values[both]) and np.ptp(clock[both])):
        return False
    return bool(np.corrcoef(values[both], clock[both])[0, 1] > IN_STEP)
