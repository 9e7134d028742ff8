"""The report of a forecast: each series and total with its past, backtests and forecast."""

from pathlib import Path
from typing import Any

import numpy as np

from ..advice.explain.planned import planned_effects
from ..bundle.bundle import Bundle
from ..bundle.coming import coming_rows
from ..features.panel import series_of
from ..features.recipe import SEGMENT_SEPARATOR
from ..models.forecasting.backtest import Stretch
from ..models.forecasting.panel import group_sums
from ..models.rows import Floats, Indexes
from ..spec.home import replacing
from ..spec.results import TrainResult
from ..sql.engine import Connection
from . import forecast_wording
from .forecast_opening import forecast_opening
from .names import Names
from .page import render_page
from .tables import SortableTable, column, metric_cell, metric_columns, number_cell
from .wording import percent

LEAST_PAST, MOST_PAST = 160, 800  # periods that are drawn
MOST_NUMBERS = 1_000_000  # of the series, and again of the totals
DRAWN_ORIGINS = 4
METRICS = ("wape", "bias", "coverage", "rmsse")


def write_forecast_report(
    path: Path, db: Connection, bundle: Bundle, result: TrainResult, later: Stretch
) -> dict[str, Any]:
    """Returns the charts' numbers, from which `write_images` draws."""
    recipe, panel, backtest = bundle.recipe, bundle.forecast.panel, result.backtest
    assert backtest
    names = Names(bundle)
    result = names.in_result(result)
    ahead, now = recipe.series.ahead, panel.periods
    origins = np.unique(later.cells.origin)
    origins = origins[np.unique(np.linspace(0, len(origins) - 1, DRAWN_ORIGINS).astype(int))]
    first = max(now - min(max(LEAST_PAST, 6 * ahead, now - origins[0]), MOST_PAST + 2 * ahead), 0)
    forecast, parts = _coming(db, bundle)
    tested = np.full((len(origins), ahead, panel.series), np.nan)
    drawn = later.take(np.isin(later.cells.origin, origins))
    at = origins.searchsorted(drawn.cells.origin), drawn.cells.distance - 1, drawn.cells.series
    tested[at] = drawn.forecasts[result.algorithm][0]
    lines = {"past": panel.y[first:], "tested": tested, "forecast": forecast[0], "parts": parts}
    most = MOST_NUMBERS // sum(values.size // panel.series for values in lines.values())
    largest = np.argsort(-np.nansum(np.abs(panel.y[-2 * ahead :]), axis=0), kind="stable")[:most]
    each = _lines(lines | {"low": forecast[1], "high": forecast[2]}, recipe.segment_labels, largest)
    charts = {
        "target": result.target,
        "is_dated": panel.calendar.is_dated,
        "period": panel.calendar.counted(2).split()[1],
        "times": [panel.calendar.text(period) for period in range(first, now + ahead)],
        "known": now - first,
        "origins": origins - first,
        "part_names": ["Level", "Season", "Trend", *names.of_all(recipe.series.planned)],
        "groupings": [
            *_totals(bundle, lines, most, names),
            {"label": "Each series", "lines": each},
        ],
        "distance": {
            "own": [one.metrics["wape"] for one in backtest.by_distance],
            "rule": [one.metrics["wape"] for one in backtest.rule_by_distance],
            "coverage": [one.metrics["coverage"] for one in backtest.by_distance],
        },
        "series_table": _series_table(result, largest),
    }
    values = {"result": result, "metrics": METRICS, "drawn": len(largest)}
    values["opening"] = forecast_opening(result, charts, planned_effects(db, bundle), names)
    page = render_page(charts, "forecast/report.html", words=forecast_wording, **values)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")
    return charts


def _coming(db: Connection, bundle: Bundle) -> tuple[Floats, Floats]:
    """What `forecast` gives without a --plan, and its parts: each (some, periods, series)."""
    served, forecast = bundle.forecast, bundle.recipe.series
    typed = coming_rows(db, bundle, forecast.ahead).batch.typed
    rows = bundle.encode(db, typed.select().to_arrow_table())
    rows = rows.take(series_of(rows) >= 0)
    assert rows.time is not None
    predictions = served.predict(rows)
    assert predictions.low is not None and predictions.high is not None
    values = np.column_stack(
        [predictions.values, predictions.low, predictions.high, served.parts(rows)]
    )
    laid = np.full((values.shape[1], forecast.ahead, served.panel.series), np.nan)
    laid[:, forecast.calendar.periods(rows.time) - served.panel.periods, series_of(rows)] = values.T
    return laid[:3], laid[3:]


def _totals(
    bundle: Bundle, lines: dict[str, Floats], most: int, names: Names
) -> list[dict[str, Any]]:
    """Of all series, and by each value of each series column. A total is a plain sum."""
    recipe = bundle.recipe
    keys = np.array([key.split(SEGMENT_SEPARATOR) for key in recipe.segments], object).T
    columns = {"Total": np.full(len(recipe.segments), "All series", object)}
    if len(recipe.segment_by) > 1:
        columns |= {
            f"By {names(name)}": values
            for name, values in zip(recipe.segment_by, keys, strict=True)
        }
    for name in recipe.series.groups:
        values = recipe.lookups["series"][name].fill_null("(blank)")
        columns[f"By {names(name)}"] = values.to_numpy(zero_copy_only=False)
    found = []
    for label, values in columns.items() if len(recipe.segments) > 1 else ():
        labels, codes = np.unique(values, return_inverse=True)
        sums = {key: _sums(numbers, codes) for key, numbers in lines.items()}
        largest = np.argsort(-np.nansum(np.abs(sums["past"]), axis=0), kind="stable")
        chosen = largest[: most // len(columns)]
        found.append({"label": label, "lines": _lines(sums, labels.tolist(), chosen)})
    return found


def _sums(values: Floats, codes: Indexes) -> Floats:
    is_known = group_sums((~np.isnan(values)).astype(np.int32), codes) > 0
    return np.where(is_known, group_sums(np.nan_to_num(values), codes), np.nan)


def _lines(lines: dict[str, Floats], labels: list[str], chosen: Indexes) -> list[dict[str, Any]]:
    rounded = {key: _rounded(values[..., chosen]) for key, values in lines.items()}
    return [
        {"label": labels[index], **{key: values[..., place] for key, values in rounded.items()}}
        for place, index in enumerate(chosen)
    ]


def _rounded(values: Floats) -> Floats:
    """To six digits of the largest in each line, which keeps the page small."""
    largest = np.abs(np.nan_to_num(values)).reshape(-1, values.shape[-1]).max(axis=0)
    scale = 10.0 ** np.clip(5 - np.floor(np.log10(largest + 1e-300)), 0, 15)
    return np.round(values * scale) / scale


def _series_table(result: TrainResult, chosen: Indexes) -> SortableTable:
    saved = column("Gain", "The share of the rule of thumb's RMSE that is saved.")
    segments = [result.segments[index] for index in chosen]
    return {
        "columns": [
            column("Series", numeric=False),
            column("Periods"),
            *metric_columns(METRICS),
            saved,
        ],
        "rows": [
            [
                {"text": one.value},
                number_cell(one.rows),
                *(metric_cell(one, name) for name in METRICS),
                {"text": percent(one.gain, "+"), "value": one.gain},
            ]
            for one in segments
        ],
    }
