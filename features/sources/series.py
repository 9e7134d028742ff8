"""The recipe of a forecast: its series, what they share, and which columns are planned."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...data.split import Labelled, Layout
from ...models.forecasting.calendar import Calendar
from ...models.forecasting.inference import default_ahead
from ...spec.errors import InputError
from ...sql.engine import ident
from ..recipe import Derived, PlannedInput, Recipe, SeriesRecipe
from .columns import MAX_LEVELS, levels_of
from .outcome import STRAY_SHARE

MAX_SERIES = 100_000
MAX_CELLS = 60_000_000  # series times periods
MOST_LIKES = 4  # columns beside those of the series
MOST_LEVELS = 12  # of a planned category that have an effect of their own
LEAST_BLANKS = 0.05  # of the rows, from which a blank is a value, as in a column of holidays
FIXED = "the same in all periods of a series, so its level has that"
OF_CALENDAR = "it moves only with the time, which the calendar gives"
_DATE_PARTS = ("year", "quarter", "month", "week", "day", "isodow", "hour", "dayofyear", "isoyear")


def not_planned(labelled: Labelled) -> dict[str, str]:
    """The columns, beside the series' own, that cannot be planned inputs, and why."""
    config, kinds, layout = labelled.config, labelled.kinds, labelled.series
    named = {*config.planned, *config.levers}
    others = [n for n in kinds if n not in {config.target, config.time, *layout.columns, *named}]
    others = [name for name in others if name not in config.ignore]
    series = _series(labelled, layout, others)
    varying = [n for i, n in enumerate(others) if pc.any(series[f"_sf_varies_{i}"]).as_py()]
    found = {name: FIXED for name in others if name not in varying and len(series) > 1}
    of_time = _of_calendar(labelled, layout, [n for n in varying if n not in config.keep])
    for name in varying:
        if name in of_time:
            found[name] = OF_CALENDAR
        elif kinds[name] == "date":
            found[name] = "a date beside the time"
        elif config.planned:
            found[name] = "not in `planned`"
    return found


def learn(recipe: Recipe, labelled: Labelled) -> Recipe:
    config, kinds, layout = labelled.config, labelled.kinds, labelled.series
    groups = [n for n, why in labelled.excluded.items() if why == FIXED and kinds[n] == "category"]
    series = _series(labelled, layout, groups)
    ((periods, negatives),) = layout.rows.select(
        "max(_sf_period) + 1, greatest(count_if(_sf_outcome < 0) / count(*), "
        "sum(greatest(-_sf_outcome, 0)) / nullif(sum(abs(_sf_outcome)), 0))"
    ).fetchall()
    if len(series) > MAX_SERIES or len(series) * periods > MAX_CELLS:
        raise InputError(
            f"There are {len(series):,} series of {periods:,} periods. The limits are "
            f"{MAX_SERIES:,} series, and {MAX_CELLS:,} periods in all. Split the table."
        )
    multiplies = negatives <= STRAY_SHARE and config.family != "normal"
    left_out = {config.target, config.time, *layout.columns, *labelled.excluded}
    planned = [_feature(labelled, layout, name) for name in kinds if name not in left_out]
    keys = [_feature(labelled, layout, name, True) for name in layout.columns]
    keys = [key for key in keys if len(key.levels) < min(MAX_LEVELS, len(series))]
    groups = [name for name in groups if 1 < len(pc.unique(series[name])) <= len(series) / 2]
    forecast = SeriesRecipe(
        calendar=layout.calendar,
        ahead=_ahead(config.ahead, layout.calendar, periods),
        multiplies=multiplies,
        planned=[feature.name for feature in planned],
        inputs=[
            one
            for index, feature in enumerate(planned)
            for one in _inputs(layout, index, feature, multiplies)
        ],
        groups=groups[:MOST_LIKES],
    )
    why = (
        "The outcome can be negative." if config.family == "auto" else "The configuration says so."
    )
    changes = {
        "features": planned + keys,
        "segment_by": {name: kinds[name] for name in layout.columns},
        "segments": series["_sf_series"].to_pylist(),
        "forecast": forecast,
        "family": "poisson" if multiplies else "normal",
        "family_reason": "The outcome is an amount." if multiplies else why,
        "lookups": {"series": series.select([*layout.columns, *forecast.groups])},
    }
    return recipe.model_copy(update=changes)


def _ahead(given: int | None, calendar: Calendar, periods: int) -> int:
    if given and given > periods / 2:
        raise InputError(
            f"To test a forecast {calendar.counted(given)} ahead takes {2 * given:,} of them, and "
            f"the data has {periods:,}. Set `ahead` to {periods // 2:,} or less."
        )
    return given or default_ahead(calendar.name, periods)


def _series(labelled: Labelled, layout: Layout, others: list[str]) -> pa.Table:
    columns = {name: labelled.kinds[name] for name in layout.columns}
    return layout.rows.arrow("series/series", columns=columns, others=others)


def _of_calendar(labelled: Labelled, layout: Layout, names: list[str]) -> list[str]:
    """The columns that only count the periods, or that name a part of the date."""
    db, calendar = layout.rows.db, layout.calendar
    table = layout.rows.arrow("series/periods", columns=names)
    seconds = np.round(calendar.times(table["_sf_period"].to_numpy()) * 86_400)
    parts = [np.arange(len(table))]
    if calendar.is_dated:
        times = db.from_arrow(pa.table({"time": seconds.astype("M8[s]")}))
        found = times.select(", ".join(f"date_part('{part}', time)" for part in _DATE_PARTS))
        parts = list(np.array(found.fetchall()).T)
    elif calendar.season:
        parts.append(table["_sf_period"].to_numpy() % calendar.season)

    def is_of_calendar(name: str) -> bool:
        column = table[name].combine_chunks()
        if column.null_count:
            return False
        codes = column.dictionary_encode().indices.to_numpy()
        if codes.max() == len(codes) - 1:
            return labelled.kinds[name] != "number" or np.diff(column.to_numpy()).min() > 0
        is_year = bool(re.search("year", name, re.IGNORECASE))
        return (codes.max() > 1 or is_year) and any(
            len({*zip(codes, part, strict=True)}) == codes.max() + 1 == len({*part})
            for part in parts
        )

    return [name for name in names if is_of_calendar(name)]


def _feature(labelled: Labelled, layout: Layout, name: str, is_key: bool = False) -> Derived:
    kind = labelled.kinds[name]
    if kind == "date" and not is_key:
        raise InputError(f"{name!r} holds dates, and a planned column is a number or a category.")
    if kind == "number" and not is_key:
        (found,) = layout.rows.select(f"min({ident(name)}), max({ident(name)})").fetchall()
        limits = None if found[0] is None else found
        return Derived(name=name, column=name, kind="number", range=limits)
    levels = levels_of(layout.rows, {name: kind}, MAX_LEVELS)
    return Derived(name=name, column=name, kind="category", source_kind=kind, levels=levels)


def _inputs(layout: Layout, index: int, feature: Derived, multiplies: bool) -> list[PlannedInput]:
    column = ident(feature.column)
    has_blanks = layout.rows.count(f"{column} is null") >= LEAST_BLANKS * layout.rows.count()
    if feature.kind == "category":
        # Beside a level that stands for the rest: the commonest, or else the blank.
        codes = range(not has_blanks, min(len(feature.levels), MOST_LEVELS))
        return [PlannedInput(feature=index, level=code, takes_blank=has_blanks) for code in codes]
    low, high = np.clip(feature.range or (0, 0), -1e30, 1e30)
    is_log = bool(multiplies and low > 0)  # so that 10% off has the same effect at any price
    low, high = np.log([low, high]) if is_log else (low, high)
    number = PlannedInput(feature=index, is_log=is_log, low=low, span=high - low or 1)
    return [number, *[PlannedInput(feature=index, marks_blank=True)] * has_blanks]
