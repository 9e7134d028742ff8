"""Decides each column's format from the survey of its cells, and reports what that costs."""

from collections.abc import Collection

import duckdb

from ...spec.config import Kind
from ...spec.errors import InputError
from ...spec.table import Alert, ColumnFormat
from ...sql.engine import ident
from ..sources.cells import counted
from . import kinds
from .casts import is_date_type, is_number_type, missing_sql
from .conventions import Conventions
from .dates import Reading, reading_by, readings
from .labels import label_format
from .survey import Survey


def learn_formats(
    cells: Survey,
    may_use_decimal_comma: bool,
    *,
    stored: dict[str, ColumnFormat],
    needed: Collection[str],
    ignored: Collection[str] = (),
    times: Collection[str | None] = (),
    section: str = "columns",
) -> tuple[dict[str, ColumnFormat], list[Alert]]:
    """`needed` columns have a part to play, so they are never taken for ids or free text."""
    tried = {
        name: _date_readings(cells, name, stored.get(name), name in times) for name in cells.columns
    }
    found = {
        name: _kind(cells, name, tried[name], stored.get(name), name in needed)
        for name in cells.columns
    }
    conventions = Conventions(cells, stored, section, ignored)
    numbers = [name for name, kind in found.items() if kind == "number"]
    decimals = conventions.decimals(numbers, may_use_decimal_comma)
    dates = conventions.date_readings(
        {name: tried[name] for name, kind in found.items() if kind == "date" and tried[name]}
    )
    formats, alerts = {}, conventions.alerts
    for name, kind in found.items():
        settings = cells.settings_of(name)
        if kind == "number":
            formats[name] = ColumnFormat(
                kind=kind, decimal=decimals[name], is_bare=not cells.columns[name].percent_example
            )
        elif kind == "date":
            patterns = dates[name].patterns if name in dates else []
            formats[name] = ColumnFormat(kind=kind, date_patterns=patterns)
            if cells.columns[name].numbers and not settings.date_format:
                message = f"The numbers in {name!r} were read as dates. If not, set its `type`."
                alerts.append(Alert(kind="reading", columns=[name], message=message))
        else:
            formats[name], more = label_format(
                cells, name, kind, stored.get(name), settings.merge_case
            )
            alerts += more
        formats[name].missing = settings.missing
        alerts += _blanked(cells, name, formats[name], dates.get(name))
    used = [name for name in numbers if name not in ignored]
    _refuse_two_scales(cells, used)
    alerts += _reinterpreted(cells, used)
    return formats, [alert for alert in alerts if not set(alert.columns) & set(ignored)]


def _date_readings(
    cells: Survey, name: str, stored: ColumnFormat | None, is_time: bool
) -> list[Reading]:
    """Empty for a column that cannot be dates, or that is proved to be."""
    found, settings = cells.columns[name], cells.settings_of(name)
    if settings.date_format:
        return [_configured_reading(cells, name, settings.date_format)]
    if settings.type not in (None, "date") or not found.filled:
        return []
    if pattern := kinds.period_pattern(cells, name, stored, is_time or bool(settings.type)):
        reading = reading_by(cells, name, [pattern])
        return [reading] if settings.type or reading.read == found.numbers else []
    if kinds.may_be_numeric_dates(found, name) and not settings.type:
        return [reading for reading in readings(cells, name) if reading.read == found.numbers]
    may_be_dates = settings.type or kinds.is_mostly_dates(found, found.date_like)
    return readings(cells, name) if may_be_dates else []


def _configured_reading(cells: Survey, name: str, pattern: str) -> Reading:
    try:
        reading = reading_by(cells, name, [pattern])
    except (duckdb.InvalidInputException, duckdb.NotImplementedException):
        raise InputError(
            f"The date_format {pattern!r} of {name!r} is not a pattern such as %d/%m/%Y."
        ) from None
    found = cells.columns[name]
    if reading.unread and reading.read < (found.filled - found.markers) / 2:
        raise InputError(
            f"The date_format {pattern!r} does not fit most of {name!r}, such as "
            f"{reading.unread[-1]!r}. Correct it."
        )
    return reading


def _kind(
    cells: Survey, name: str, dates: list[Reading], stored: ColumnFormat | None, is_needed: bool
) -> Kind:
    found, settings = cells.columns[name], cells.settings_of(name)
    sql_type = cells.types[name]
    if settings.type or settings.date_format:
        return settings.type or "date"
    if found.filled == found.markers and (stored or not found.filled):
        return stored.kind if stored else "number" if is_number_type(sql_type) else "category"
    are_dates = kinds.is_mostly_dates(found, dates[0].readable if dates else found.dates)
    were_numbers = stored and stored.kind != "date" and found.numbers == found.filled
    if is_date_type(sql_type) or (are_dates and not were_numbers):
        return "date"
    is_number = sql_type in ("DOUBLE", "FLOAT") or (stored and stored.kind == "number")
    if kinds.is_mostly_numbers(found, stored) and (is_number or not kinds.holds_codes(found)):
        return "number" if is_needed else kinds.number_kind(cells, name, stored)
    return "category" if is_needed else kinds.label_kind(found, stored)


def _blanked(cells: Survey, name: str, format: ColumnFormat, dates: Reading | None) -> list[Alert]:
    found, causes = cells.columns[name], []
    lost, examples = 0, found.words
    if format.kind == "number":
        lost = found.filled - found.numbers
    elif dates:
        lost, examples = found.filled - dates.read, dates.unread or []
    if lost:
        shown = ", ".join(repr(example[:40]) for example in examples)
        causes.append(f"{counted(lost, 'cell')} with no {format.kind} ({shown})")
    if found.spaces:
        causes.append(f"{counted(found.spaces, 'cell')} with only spaces")
    if format.missing:
        is_missing = missing_sql(ident(name), cells.types[name], format.missing)
        if count := cells.source.count(is_missing):
            causes.append(f"{counted(count, 'cell')} with a value listed in `missing`")
    message = f"Read as blank in {name!r}: {'; '.join(causes)}."
    return [Alert(kind="missing", columns=[name], message=message)] if causes else []


def _refuse_two_scales(cells: Survey, numbers: list[str]) -> None:
    """Beside 11%, 0.3 is a share like it. 30 is nearer to a hundred times as much."""
    for name in numbers:
        found = cells.columns[name]
        if found.bare_example and found.bare_lead > 1 and found.bare_small_share > 0.8:
            raise InputError(
                f"{name!r} mixes percentages such as {found.percent_example!r} with bare numbers "
                f"such as {found.bare_example!r}, which would be read on two scales. Write all "
                "with a % sign or all without, or list the odd cells in the column's `missing`."
            )


def _reinterpreted(cells: Survey, numbers: list[str]) -> list[Alert]:
    found = {name: cells.columns[name] for name in numbers}
    dressed = {name: each for name, each in found.items() if each.dressed}
    listed = ", ".join(
        f"{name!r} ({counted(each.dressed, 'cell')} such as {each.dressed_example!r})"
        for name, each in dressed.items()
    )
    message = f"Formatted numbers were read by their value: {listed}."
    alerts = [Alert(kind="reading", columns=list(dressed), message=message)] if dressed else []
    for name, each in found.items():
        if each.points and each.commas:
            message = (
                f"{name!r} has {counted(each.points, 'number')} with a decimal point and "
                f"{each.commas:,} with a decimal comma. Each was read as it is written."
            )
            alerts.append(Alert(kind="reading", columns=[name], message=message))
        if len(each.currencies) > 1:
            message = (
                f"{name!r} mixes currencies ({', '.join(sorted(each.currencies))}), which were "
                "not converted. Export it in one currency."
            )
            alerts.append(Alert(kind="reading", columns=[name], message=message))
    return alerts
