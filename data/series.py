"""Whether a table is a set of series: one row for each series and period of a regular calendar."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..models.forecasting.calendar import Calendar
from ..models.forecasting.inference import infer_calendar, infer_season
from ..spec.config import Config
from ..spec.errors import InputError, ValidationError
from ..spec.table import Alert
from ..sql.engine import macro
from ..sql.table import Table
from .series_columns import MOST_REPEATS, infer_series_columns
from .split import Labelled, Layout

FEWEST_PERIODS = 10
LEAST_ROWS = 4  # that a series has on average
# Single events fall into the same period by chance. Series avoid that, and so many such chances
# must have been there for it to show.
LEAST_CHANCES, MOST_OF_CHANCE = 10, 0.1


class NotSeries(InputError):
    """Why a table is not a set of series."""


def with_layout(labelled: Labelled, champion: list[str] | None, has_champion: bool) -> Labelled:
    """It has a layout if it is to be forecast. `champion` has the series columns of a forecast."""
    config, used = labelled.config, ", ".join(f"`{key}`" for key in row_settings(labelled.config))
    is_asked = config.forecast == "on" or (
        config.forecast == "auto" and bool(config.series or config.planned or config.absent)
    )
    is_kept = config.forecast == "auto" and champion is not None
    if not (is_asked or is_kept or (config.forecast == "auto" and not has_champion)):
        return labelled
    if used and (is_asked or is_kept):
        raise InputError(f"A forecast cannot use {used}. Leave that out, or pass --forecast off.")
    named = None
    if config.series or champion is not None:
        wanted = {*config.segment_by, *(config.series or champion or [])}
        named = [name for name in labelled.kinds if name in wanted]
    try:
        layout = find_layout(labelled, named, must_show=not (is_asked or is_kept))
    except NotSeries as reason:
        if is_kept:
            raise ValidationError(
                f"{reason} The champion is a forecast, and stays live; --forecast off changes that."
            ) from None
        if is_asked:
            raise
        return labelled
    if not used:
        return replace(labelled, layout=layout)
    message = (
        f"The rows are series by {layout.calendar.name}, but a forecast cannot use {used}, so they "
        "are modelled one by one. A forecast is mostly more accurate."
    )
    alert = Alert(kind="quality", columns=[str(config.time)], message=message)
    return replace(labelled, alerts=[*labelled.alerts, alert])


def find_layout(labelled: Labelled, named: list[str] | None, must_show: bool) -> Layout:
    """Unless they are `named`, the series columns are inferred. With `must_show`, beyond chance."""
    config, rows = labelled.config, labelled.rows
    if not config.time:
        raise NotSeries("A forecast needs `time`.")
    if labelled.dataset.target.classes:
        raise NotSeries(f"A forecast is of a number, and {config.target!r} holds classes.")
    kind = labelled.kinds[config.time]
    time = macro("features/macros", "days", config.time, kind)
    found = rows.run("split/moments", time=time).fetchnumpy()
    moments, sizes = np.asarray(found["moment"], float), np.asarray(found["size"])
    calendar = infer_calendar(moments, kind == "date", config.time)
    if not calendar:
        raise NotSeries(
            f"The times in {config.time!r} keep no regular calendar of hours, days, weeks, months "
            "or years. Add the rows up by period first, in a `query` or a .sql file."
        )
    periods = calendar.periods(moments)
    if (count := len(np.unique(periods))) < FEWEST_PERIODS:
        raise NotSeries(f"A forecast needs {FEWEST_PERIODS} periods, and there are {count}.")
    lookup = pa.table({"_sf_moment": moments, "_sf_period": periods})
    joined = f"{rows} join {Table.of_arrow(rows.db, '_sf_periods', lookup)} on {time} = _sf_moment"
    rows = Table(rows.db, f"(from {joined})")
    columns = infer_series_columns(labelled, rows, periods, sizes) if named is None else named
    counts = rows.records("series/repeats", columns=_kinds(labelled, columns))[0]
    if counts["repeats"] > MOST_REPEATS * counts["rows"]:
        each = f"each {' and '.join(map(repr, columns))}" if columns else "the one series"
        raise NotSeries(
            f"A forecast needs one row for {each} in a {calendar.name}, and {counts['repeats']:,} "
            f"of the {counts['rows']:,} rows repeat another's. Name the columns that tell series "
            "apart with --series, or add the rows up first."
        )
    is_regular = counts["rows"] >= LEAST_ROWS * counts["series"] and (
        counts["chances"] >= max(LEAST_CHANCES, counts["repeats"] / MOST_OF_CHANCE)
        or counts["rows"] == counts["series"] * count
    )
    if must_show and not is_regular:
        raise NotSeries("The rows look like single events.")
    return Layout(columns, _with_season(calendar, rows), rows)


def row_settings(config: Config) -> list[str]:
    """Those in use that only a model of single rows can follow."""
    keys = ("weight", "exposure", "outcome_time", "horizon", "combinations", "filters", "events")
    shapes = (key for one in config.columns.values() for key in ("buckets", "monotone")
              if getattr(one, key))  # fmt: skip
    used = [key for key in keys if getattr(config, key)] + list(dict.fromkeys(shapes))
    return used + ["segment_models"] * (config.segment_models == "own")


def _with_season(calendar: Calendar, rows: Table) -> Calendar:
    """Numbered periods of no known unit have the season that their means show, if any."""
    if calendar.is_dated or calendar.season or calendar.name != "period":
        return calendar
    means = rows.select().aggregate("_sf_period, avg(_sf_outcome)").order("_sf_period").fetchall()
    return calendar.model_copy(update={"season": infer_season(*np.array(means).T)})


def _kinds(labelled: Labelled, columns: list[str]) -> dict[str, str]:
    return {name: labelled.kinds[name] for name in columns}
