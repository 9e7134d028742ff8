"""The holdout over time: its first and last moment, and actual against predicted by period."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..advice.explain.labels import date_text
from ..advice.explain.probe import expected
from ..bundle.bundle import Bundle
from ..models.groups import Groups
from ..models.predictor import Predictions
from ..models.rows import Floats, Rows
from ..spec.table import Target
from .drivers import change_text, output_text
from .names import Names

MOST_PERIODS = 60
SHARE_ROWS = 30  # in a period, or a class's share would be mostly noise


def timeline_charts(
    bundle: Bundle, rows: Rows, predictions: Predictions, names: Names
) -> dict[str, Any]:
    """Without a time there is neither, and several classes have no one average to follow."""
    if rows.time is None:
        return {"span": None, "timeline": None}
    target, dated = bundle.target, bundle.recipe.time_kind == "date"
    write: Callable[[float], str] = date_text if dated else "{:.15g}".format

    def span(times: Floats) -> str:
        return " to ".join(dict.fromkeys([write(times.min()), write(times.max())]))

    if target.task == "multiclass":
        return {"span": span(rows.time), "timeline": None}
    actual, predicted = rows.outcome, expected(predictions)[:, 0]
    periods = periods_of(rows.time, SHARE_ROWS if target.classes else 1)
    timeline = {
        "column": names(str(bundle.recipe.time)),
        "dated": dated,
        "middles": periods.mean(rows.time),
        "labels": [span(rows.time[periods.index == place]) for place in range(periods.size)],
        "rows": periods.rows,
        "actual": periods.mean(actual),
        "predicted": periods.mean(predicted),
        "bias": bias_text(target, actual, predicted),
    }
    return {"span": span(rows.time), "timeline": timeline}


def periods_of(time: Floats, rows_each: int) -> Groups:
    """Of about equally many rows. Rows of the same moment stay together."""
    count = min(max(len(time) // rows_each, 2), MOST_PERIODS)
    starts = np.unique(np.sort(time)[np.arange(count) * len(time) // count])
    return Groups.of(starts.searchsorted(time, side="right") - 1, len(starts))


def bias_text(target: Target, actual: Floats, predicted: Floats) -> str:
    bias = predicted.mean() - actual.mean()
    if not bias:
        return "On average the predictions are neither too high nor too low."
    size = change_text(target, abs(bias))
    return (
        f"On average the predictions are {size} too {'high' if bias > 0 else 'low'}: "
        f"{output_text(target, predicted.mean())} against {output_text(target, actual.mean())}."
    )
