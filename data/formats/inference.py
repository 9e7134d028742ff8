"""Decides each column's format from the survey of its cells, and reports what that costs."""

from collections.abc import Collection, Iterator

import duckdb

from ...spec.config import Kind
from ...spec.errors import InputError
from ...spec.table import Alert, ColumnFormat
from ...sql.engine import ident
from ..sources.cells import counted, noted
from . import kinds
from .casts import is_date_type, is_number_type, missing_sql
from .conventions import Conventions
from .dates import Reading, reading_by, readings
from .labels import label_format
from .month_names import date_words
from .survey import Survey

_IF_LABELS = ' If its cells are labels, set type = "category" for the column.'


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
    tried, found = {}, {}
    for name in cells.columns:
        was = stored.get(name)
        tried[name] = _date_readings(cells, name, was, name in times)
        found[name] = _kind(cells, name, tried[name], was, name in needed)
    conventions = Conventions(cells, stored, section, ignored)
    numbers = [name for name, kind in found.items() if kind == "number"]
    decimals = conventions.decimals(numbers, may_use_decimal_comma)
    dates = conventions.date_readings({n: r for n, r in tried.items() if r and found[n] == "date"})
    formats, alerts = {}, conventions.alerts
    for name, kind in found.items():
        counts, settings = cells.columns[name], cells.settings_of(name)
        format, read = ColumnFormat(kind=kind), dates.get(name)
        if kind == "number":
            format.decimal, format.duration = decimals[name], counts.duration
            format.is_bare = not counts.percent_example
        elif kind != "date":
            format, more = label_format(cells, name, kind, stored.get(name), settings.merge_case)
            alerts += more
        elif counts.numbers and not settings.date_format:
            message = f"The numbers in {name!r} were read as dates. If not, set its `type`."
            alerts.append(noted(message, name))
        if read:
            format.date_patterns, format.date_words = read.patterns, read.words
        # A word that stood for a number in training is no fault in a row to score.
        format.missing = settings.missing + (kinds.stand_ins(counts) if kind == "number" else [])
        formats[name] = format
        alerts += _blanked(cells, name, kind, read)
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
        reading = reading_by(cells, name, [pattern], {})
        return [reading] if settings.type or reading.read == found.numbers else []
    if kinds.may_be_numeric_dates(found, name, stored) and not settings.type:
        return [reading for reading in readings(cells, name) if reading.read == found.numbers]
    may_be_dates = settings.type or kinds.is_mostly_dates(found, found.date_like)
    tried = readings(cells, name) if may_be_dates else []
    if settings.type or is_time or (stored and stored.kind == "date"):
        return tried
    # Release 0.1.0 took quarters and foreign months for labels, and a retrain keeps the kind.
    if stored and stored.kind == "category":
        tried = [one for one in tried if not (one.words or "%q" in str(one.patterns))]
    return [one for one in tried if not one.may_be_codes]


def _configured_reading(cells: Survey, name: str, pattern: str) -> Reading:
    found, given = cells.columns[name], f"The date_format {pattern!r} of {name!r}"
    try:
        as_written = reading_by(cells, name, [pattern], {})
        translated = reading_by(cells, name, [pattern.replace("%B", "%b")], date_words(cells, name))
        reading = max(as_written, translated, key=lambda reading: reading.read)
    except (duckdb.InvalidInputException, duckdb.NotImplementedException):
        raise InputError(f"{given} is not a pattern such as %d/%m/%Y.") from None
    if reading.unread and reading.read < (found.filled - found.markers) / 2:
        raise InputError(f"{given} does not fit most cells, such as {reading.unread[-1]!r}.")
    return reading


def _kind(
    cells: Survey, name: str, dates: list[Reading], stored: ColumnFormat | None, is_needed: bool
) -> Kind:
    found, settings, sql_type = cells.columns[name], cells.settings_of(name), cells.types[name]
    if settings.type or settings.date_format:
        return settings.type or "date"
    if found.filled == found.markers and (stored or not found.filled):
        return stored.kind if stored else "number" if is_number_type(sql_type) else "category"
    are_dates = kinds.is_mostly_dates(found, dates[0].readable if dates else found.dates)
    were_numbers = stored and stored.kind != "date" and found.numbers == found.filled
    if is_date_type(sql_type) or (are_dates and not were_numbers):
        return "date"
    is_number = sql_type in ("DOUBLE", "FLOAT") or (stored and stored.kind == "number")
    may_be_number = is_number or not kinds.holds_codes(found)
    if may_be_number and kinds.is_mostly_numbers(found, stored, is_needed):
        return "number" if is_needed else kinds.number_kind(cells, name, stored)
    return "category" if is_needed else kinds.label_kind(found, stored)


def _blanked(cells: Survey, name: str, kind: Kind, dates: Reading | None) -> list[Alert]:
    found, missing, causes = cells.columns[name], cells.settings_of(name).missing, []
    read, unread = (dates.read, dates.unread or []) if dates else (found.numbers, found.words)
    if read < found.filled and (dates or kind == "number"):
        shown = ", ".join(repr(cell[:40]) for cell in unread)
        causes.append(f"{counted(found.filled - read, 'cell')} with no {kind} ({shown})")
    if found.spaces:
        causes.append(f"{counted(found.spaces, 'cell')} with only spaces")
    is_missing = missing and missing_sql(ident(name), cells.types[name], missing)
    if is_missing and (count := cells.source.count(is_missing)):
        causes.append(f"{counted(count, 'cell')} with a value listed in `missing`")
    has_words = kind == "number" and found.numbers + found.markers < found.filled
    message = f"Read as blank in {name!r}: {'; '.join(causes)}." + _IF_LABELS * has_words
    return [Alert(kind="missing", columns=[name], message=message)] if causes else []


def _refuse_two_scales(cells: Survey, numbers: list[str]) -> None:
    """Beside 11%, 0.3 is a share like it. 30 is nearer to a hundred times as much."""
    for name in numbers:
        if (found := cells.columns[name]).bare_example:
            raise InputError(
                f"{name!r} mixes percentages such as {found.percent_example!r} with bare numbers "
                f"such as {found.bare_example!r}, which would be read on two scales. Write all "
                "with a % sign or all without, or list the odd cells in the column's `missing`."
            )


def _reinterpreted(cells: Survey, numbers: list[str]) -> Iterator[Alert]:
    found = {name: cells.columns[name] for name in numbers}
    dressed = {name: each for name, each in found.items() if each.dressed and not each.duration}
    listed = ", ".join(
        f"{name!r} ({counted(each.dressed, 'cell')} such as {each.dressed_example!r})"
        for name, each in dressed.items()
    )
    if dressed:
        yield noted(f"Formatted numbers were read by their value: {listed}.", *dressed)
    for name, each in found.items():
        if each.duration:
            clock = f" 3:00 is 3 {each.duration}, not a ratio." * (":" in each.dressed_example)
            yield noted(f"{name!r} has times, read in seconds.{clock}{_IF_LABELS}", name)
        if each.points and each.commas:
            points = f"{name!r} has {counted(each.points, 'number')} with a decimal point"
            commas = f"{each.commas:,} with a decimal comma"
            yield noted(f"{points} and {commas}. Each was read as it is written.", name)
        if len(each.currencies) > 1:
            mix = f"{name!r} mixes currencies ({', '.join(sorted(each.currencies))})"
            yield noted(f"{mix}, which were not converted. Export it in one currency.", name)
