"""Loads cells that people laid out (delimited text, a sheet), without what is not data."""

import csv
import re
import tempfile
from bisect import bisect
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import duckdb

from ...spec.config import Source
from ...spec.errors import InputError
from ...spec.table import Alert
from ...sql.engine import Connection, macro, render
from ...sql.table import Table
from ..limits import MAX_LINE_BYTES
from ..sources.cells import Cells, counted, noted, places, refusing
from ..sources.locations import exact_pattern
from .delimited import Dialect, is_gzip, numbered_rows, sniff
from .layout import column_names, count_filled
from .totals import Labels, Rows, find_totals, is_statistic, looks_like_total, rows_of

_NAMED = 10  # rows or labels in a message
_FOOTER_ROWS = 10
_UNIT = re.compile(r"[(\[]\D+[)\]]|[$€£¥%]|USD|EUR|GBP|[kcm]?[gm]|°[CF]|pcs|days|years")


def delimited_cells(
    db: Connection, table: str, file: Path, source: Source, wanted: Collection[str]
) -> Cells:
    dialect = sniff(file, source, wanted)
    width = len(column_names(dialect.header))
    is_loaded = False
    # DuckDB reads regular UTF-8 many times faster than Python, and refuses all else.
    if "utf-8" in dialect.encoding and not dialect.above:
        with suppress(duckdb.Error):
            _load(db, table, file, dialect.delimiter, len(dialect.header))
            is_loaded = True
    if not is_loaded:
        load_rows(db, table, _even_rows(file, dialect), width, file)
    cells, _ = trimmed(Table(db, table), [*dialect.above, dialect.header], file, source)
    if not (source.encoding or dialect.encoding.startswith("utf")):
        cells.alerts.append(noted(f"Read as {dialect.encoding}. If it is garbled, set `encoding`."))
    cells.may_use_decimal_comma = dialect.delimiter != ","
    return cells


def load_rows(
    db: Connection, table: str, rows: Iterable[Sequence[str]], width: int, origin: Path
) -> None:
    with tempfile.TemporaryDirectory(prefix="stratafit-") as folder:
        copy = Path(folder) / "rows.csv"
        with copy.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream, quoting=csv.QUOTE_ALL)
            writer.writerow(places(width))
            writer.writerows(rows)
        with refusing(f"{origin} has a row of over {MAX_LINE_BYTES:,} bytes, or is damaged"):
            _load(db, table, copy, ",", width)


def trimmed(
    grid: Table, head: list[list[str]], file: Path, source: Source, merged: Sequence[int] = ()
) -> tuple[Cells, set[int]]:
    """The cells without empty rows and columns, repeated headers or totals; and the rows gone."""
    *above, header = head
    columns = places(len(header))
    filler = dict(grid.run("reading/filler_rows", columns=columns, header=header).fetchall())
    empty = {row for row, is_empty in filler.items() if is_empty}
    tail = rows_of(grid, f"rowid >= {grid.count() - len(empty) - _FOOTER_ROWS}")
    totals = _settled_totals(grid, tail, filler, file, source)
    margins = _units_row(grid) | _merged_notes(grid, merged)
    for row in _footer(tail, totals):
        kind = margins if _is_note(tail[row]) and row not in totals else totals
        kind.setdefault(row, next(filter(None, tail[row])))
    if source.totals != "keep":
        margins |= totals
    if dropped := sorted({*filler, *margins}):
        rest = f"rowid not in (select unnest('{dropped}'::bigint[]))"
        grid.create("table", grid.sql, f"from {grid} where {rest} order by rowid")
    kept = _columns_in_use(grid, header)
    counts = {
        "title row": sum(count_filled(row) > 0 for row in above),
        "empty row": len(empty),
        "repeated header": len(filler) - len(empty),
        "empty column": len(header) - len(kept),
    }
    labels = [label for row, label in sorted(margins.items()) if row not in filler]
    cells = Cells(grid, list(kept), list(kept.values()), alerts=_left_out(counts, labels))
    cells.totals = [row - bisect(dropped, row) for row in totals.keys() - dropped]
    return cells, set(dropped)


def _settled_totals(
    grid: Table, tail: Rows, filler: Collection[int], file: Path, source: Source
) -> Labels:
    """With the doubtful ones, of which the `totals` setting must then say what becomes."""
    totals, doubtful = find_totals(grid, tail)
    doubtful = {row: label for row, label in doubtful.items() if row not in filler}
    if doubtful and not source.totals:
        rows = _some(f"{row + 1} ({label[:40]!r})" for row, label in sorted(doubtful.items()))
        raise InputError(
            f"In {file}, these rows below the header may be totals or data: {rows}. To leave them "
            'out, set totals = "drop" (--totals drop). If no row is a total, set totals = "keep".'
        )
    return totals | doubtful


def _merged_notes(grid: Table, merged: Sequence[int]) -> Labels:
    """Those of the `merged` rows that hold nothing but their one wide cell."""
    rows = rows_of(grid, f"rowid in (select unnest({list(merged)}::bigint[]))")
    return {number: max(row) for number, row in rows.items() if count_filled(row) == 1}


def _columns_in_use(grid: Table, header: list[str]) -> dict[str, str]:
    """Those that have a name or a value, with their cells of the header."""
    return {
        column: cell
        for column, cell in zip(places(len(header)), header, strict=True)
        if cell.strip() or grid.count(f"{macro('reading/cells', 'trimmed', column)} is not null")
    }


def _left_out(counts: dict[str, int], labels: list[str]) -> list[Alert]:
    found = [counted(count, what) for what, count in counts.items() if count]
    if labels:
        named = _some(repr(label[:40]) for label in labels)
        found.append(f"{counted(len(labels), 'row')} of units, totals or notes ({named})")
    return [noted(f"Left out: {', '.join(found)}.")] if found else []


def _some(texts: Iterable[str]) -> str:
    names = list(dict.fromkeys(texts))
    return ", ".join(names[:_NAMED]) + " and others" * (len(names) > _NAMED)


def _units_row(grid: Table) -> Labels:
    """The first row with its text, if it only has such cells as (kg), above numbers."""
    columns = zip(*rows_of(grid, "rowid < 2").values(), strict=True)
    pairs = [cells for cells in columns if len(cells) == 2 and cells[0]]
    are_units = all(_UNIT.fullmatch(cell) for cell, _ in pairs)
    return {0: pairs[0][0]} if are_units and any(re.match(r"\d", b) for _, b in pairs) else {}


def _footer(tail: Rows, totals: Collection[int]) -> list[int]:
    """The last rows, from a total or a gap after which only notes and averages come."""
    rows: list[int] = []
    certain = 0
    for number in reversed([number for number, row in tail.items() if number and any(row)]):
        row = tail[number]
        if not (number in totals or is_statistic(row) or (_is_note(row) and len(row) > 2)):
            break
        rows.append(number)
        if number in totals or not any(tail.get(number - 1, row)):
            certain = len(rows)
    return rows[:certain]


def _is_note(row: list[str]) -> bool:
    return count_filled(row) == 1 and any(map(str.isalpha, row[0]))


def _load(db: Connection, table: str, file: Path, delimiter: str, width: int) -> None:
    query = render(
        "reading/delimited",
        pattern=exact_pattern(file),
        delimiter=delimiter,
        columns=places(width),
        compression="gzip" if is_gzip(file) else "none",
        max_line=MAX_LINE_BYTES,
    )
    db.execute(f"create or replace table {table} as {query}")


def _even_rows(file: Path, dialect: Dialect) -> Iterator[list[str]]:
    """The rows at the header's width. Only empty rows and a footer may be short."""
    width = len(dialect.header)
    named = max(place for place, cell in enumerate(dialect.header, start=1) if cell.strip())
    short: InputError | None = None
    after_break = False
    for line, row in numbered_rows(file, dialect):
        if not any(map(str.strip, row)):
            after_break = True
        elif len(row) >= named and not count_filled(row[width:]):
            if short:
                raise short
            after_break = looks_like_total(row)
        else:
            short = short or InputError(
                f"Line {line:,} of {file} has {counted(len(row), 'field')}, and the header has "
                f"{named}. Mend the line; a cell that holds {dialect.delimiter!r} needs quotes."
            )
            if len(row) > width or not (looks_like_total(row) or (after_break and _is_note(row))):
                raise short
            after_break = True
        yield row if len(row) == width else (row + [""] * width)[:width]
