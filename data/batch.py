"""Rows to score or monitor, read as a stored model read its training data."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from ..spec.addresses import FRAME
from ..spec.config import ColumnSettings, Source
from ..spec.errors import InputError, if_garbled, nearest
from ..spec.spelling import matching_column, twin_headers
from ..spec.table import ROW, WARNING, Alert, ColumnFormat, Target
from ..sql.engine import Connection, ident, macro, position, render
from ..sql.table import Table
from .formats.casts import is_date_type, text_sql, typed_query
from .formats.conventions import Conventions
from .formats.dates import reading_by, readings
from .formats.survey import survey
from .sources.cells import refusing
from .sources.handles import held_frame
from .sources.opening import open_source

if TYPE_CHECKING:
    import pandas as pd

_TABLE = "_sf_batch"


@dataclass(frozen=True)
class Batch:
    raw: Table
    typed: Table
    rows: int
    header: list[str]  # as written, for each column of `raw` after the row number
    alerts: list[Alert]  # the rows and columns that were left out as not being data
    totals: list[int]  # the rows that look like one
    exact: Table | None = None  # where `raw` has a database's decimals as floats

    def booleans(self, names: Iterable[str]) -> list[str]:
        """Those of `names` that the source holds as true or false."""
        held = {name.casefold() for name, kind in self.raw.types.items() if kind == "BOOLEAN"}
        return [name for name in names if name.casefold() in held]

    def written(self) -> str:
        """A query for the cells of the output. Only DuckDB has an infinite date, so it is blank."""
        table = self.exact or self.raw
        cells = (
            macro("reading/cells", "finite", ident(name)) if is_date_type(kind) else ident(name)
            for name, kind in table.types.items()
            if name != ROW
        )
        return f"select {', '.join(cells)} from {table}"


def open_batch(
    db: Connection,
    source: "Source | pd.DataFrame",
    formats: dict[str, ColumnFormat],
    target: Target | None = None,
) -> Batch:
    """A Parquet file is not loaded, but read on each use."""
    if isinstance(source, Source) and source.data == FRAME:
        source = held_frame()
    if isinstance(source, Source):
        # Unless the source says what to do with totals, they are kept and get a warning.
        keeping = source.model_copy(update={"totals": source.totals or "keep"})
        cells = open_source(db, keeping, formats, _TABLE)
        raw, totals = cells.named("raw"), [] if source.totals else cells.totals
        with refusing(f"{source.data} cannot be read"):
            typed = _with_warning(retype(raw, formats, target), totals)
            exact = cells.written("exact") if cells.exact else None
            return Batch(raw, typed, raw.count(), cells.header, cells.alerts, totals, exact)
    from .sources.frames import frame_cells

    cells = frame_cells(db, _TABLE, source, formats)
    raw = cells.named("raw")
    # For a few rows, planning the casts takes longer than running them: a table plans once.
    typed = raw.create("table", "typed", f"from {retype(raw, formats, target)}")
    return Batch(raw, typed, len(source), cells.header, cells.alerts, [])


def _with_warning(typed: Table, totals: list[int]) -> Table:
    if not totals:
        return typed
    # A join would give the rows back in another order.
    is_total = f"{position(f'{ROW}::varchar', list(map(str, totals)))} is not null"
    noted = f"concat_ws('; ', 'looks like a total', nullif({WARNING}, ''))"
    warning = f"if({is_total}, {noted}, {WARNING}) as {WARNING}"
    return Table(typed.db, f"(select * replace ({warning}) from {typed})")


def retype(raw: Table, formats: dict[str, ColumnFormat], target: Target | None = None) -> Table:
    """The cells as values, by the stored formats. It has the outcome if `raw` has the target."""
    reading = Reading.of(raw, formats, target)
    if (query := reading.contradictions()) and raw.db.execute(query).fetchall():
        reading = replace(reading, written=_inferred_again(raw, reading.written))
    return reading.typed()


@dataclass(frozen=True)
class Reading:
    """How the stored formats read a table. It follows from the columns' names and types alone."""

    raw: Table
    types: dict[str, str]
    formats: dict[str, ColumnFormat]
    target: Target | None
    found_as: dict[str, str]
    written: dict[str, ColumnFormat]  # of the columns whose values depend on a convention

    @classmethod
    def of(cls, raw: Table, formats: dict[str, ColumnFormat], target: Target | None = None) -> Self:
        types = raw.types
        found_as = _match(formats, [name for name in types if name != ROW], target)
        written = {
            own_name: formats[name]
            for name, own_name in found_as.items()
            if _is_written(formats[name], types[own_name])
        }
        return cls(raw, types, formats, target, found_as, written)

    def contradictions(self) -> str | None:
        """A query that has a row if the cells follow other conventions, where they could."""
        if not self.written:
            return None
        texts = {name: text_sql(ident(name), self.types[name]) for name in self.written}
        return render("reading/contradictions", source=self.raw, formats=self.written, texts=texts)

    def typed(self) -> Table:
        raw, found_as, target = self.raw, self.found_as, self.target
        current = {n: self.written.get(own, self.formats[n]) for n, own in found_as.items()}
        outcome = target if target and target.column in found_as else None
        query = typed_query(raw, self.types, current, target=outcome, found_as=found_as)
        return Table(raw.db, f"({query})")


def _is_written(format: ColumnFormat, sql_type: str) -> bool:
    """Whether the column's values depend on a convention, which the batch may not share."""
    if format.kind == "date":
        return not is_date_type(sql_type)
    return format.kind == "number" and sql_type == "VARCHAR"


def _match(
    formats: dict[str, ColumnFormat], names: list[str], target: Target | None
) -> dict[str, str]:
    """Each needed column's name in the batch."""
    found, present, twins = {}, set(names), twin_headers(formats)
    for name, format in formats.items():
        if name in present:
            found[name] = name
            continue
        # Release 0.1.0 numbered twins by their place, and did not store their headers.
        header = format.twin or twins.get(name)
        own = matching_column(header, names, is_exact=True) if header else None
        if own or (not format.twin and (own := matching_column(name, names))):
            found[name] = own
    absent = [n for n in formats if n not in found and not (target and n == target.column)]
    if absent:
        others = [name for name in names if name not in found.values()]
        raise InputError(
            f"The model needs the column{'s' * (len(absent) > 1)} "
            f"{', '.join(repr(formats[n].twin or n) for n in absent[:10])}, which the data lacks."
            + (f" {hint}" if (hint := nearest(absent[0], others)).endswith("?") else "")
            + if_garbled(others)
        )
    return found


def _inferred_again(raw: Table, stored: dict[str, ColumnFormat]) -> dict[str, ColumnFormat]:
    settings = {name: ColumnSettings(missing=format.missing) for name, format in stored.items()}
    cells = survey(raw, settings, list(stored))
    conventions = Conventions(cells, stored, section=None)
    numbers = [name for name, format in stored.items() if format.kind == "number"]
    formats = {name: format.model_copy() for name, format in stored.items()}
    for name, mark in conventions.decimals(numbers, may_use_comma=False).items():
        formats[name].decimal = mark
    tried = {}
    for name in (name for name in stored if name not in numbers):
        found, was = readings(cells, name), stored[name]
        # A configured pattern may be one that is never inferred.
        if found[0].read >= reading_by(cells, name, was.date_patterns, was.date_words).read:
            tried[name] = found
    for name, reading in conventions.date_readings(tried).items():
        formats[name].date_patterns, formats[name].date_words = reading.patterns, reading.words
    return formats
