"""Loads cells that people laid out (delimited text, a sheet), without what is not data."""

import csv
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import duckdb

from ...spec.errors import InputError
from ...spec.table import Alert
from ...sql.engine import Connection, macro, render, scalar
from ..limits import MAX_LINE_BYTES
from ..sources.locations import exact_pattern
from ..sources.parts import Cells, counted, places, refusing
from .delimited import Dialect, is_gzip, numbered_rows, sniff
from .layout import column_names, count_filled
from .margins import footer, is_note, is_total, units_row
from .subtotals import subtotals

_NAMED_LABELS = 10


def delimited_part(db: Connection, table: str, file: Path, wanted: Collection[str]) -> Cells:
    dialect = sniff(file, wanted)
    width = len(column_names(dialect.header))
    if dialect.above or not _load_directly(db, table, file, dialect):
        load_rows(db, table, _even_rows(file, dialect), width, file)
    part, _ = trimmed(db, table, dialect.header, dialect.above)
    part.may_use_decimal_comma = dialect.delimiter != ","
    return part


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
    db: Connection, table: str, header: list[str], above: list[list[str]]
) -> tuple[Cells, set[int]]:
    """The part without empty rows and columns, repeated headers or totals; and the rows gone."""
    columns = places(len(header))
    query = render("reading/filler_rows", table=table, columns=columns, header=header)
    filler = dict(db.execute(query).fetchall())
    empty = {row for row, is_empty in filler.items() if is_empty}
    totals = subtotals(db, table, columns)
    margins = units_row(db, table) | footer(db, table, columns, empty, list(totals)) | totals
    if dropped := {*filler, *margins}:
        db.execute(
            f"create or replace table {table} as from {table} "
            f"where rowid not in (select rowid from ({query}) union all "
            f"select unnest({list(margins)}::bigint[])) order by rowid"
        )
    kept = {
        column: cell
        for column, cell in zip(columns, header, strict=True)
        if cell.strip() or _has_values(db, table, column)
    }
    left_out = {
        "title row": sum(count_filled(row) > 0 for row in above),
        "empty row": len(empty),
        "repeated header": len(filler) - len(empty),
        "empty column": len(header) - len(kept),
    }
    found = [counted(count, what) for what, count in left_out.items() if count]
    if margins:
        names = list(dict.fromkeys(repr(label[:40]) for _, label in sorted(margins.items())))
        labels = ", ".join(names[:_NAMED_LABELS]) + " and others" * (len(names) > _NAMED_LABELS)
        found.append(f"{counted(len(margins), 'row')} of units, totals or notes ({labels})")
    alerts = [Alert(kind="reading", columns=[], message=f"Left out: {', '.join(found)}.")]
    return Cells(table, list(kept), list(kept.values()), alerts=alerts * bool(found)), dropped


def _load_directly(db: Connection, table: str, file: Path, dialect: Dialect) -> bool:
    """DuckDB reads regular UTF-8 many times faster than Python, and refuses all else."""
    try:
        _load(db, table, file, dialect.delimiter, len(dialect.header))
    except duckdb.Error:
        return False
    return True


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
            after_break = is_total(row)
        else:
            short = short or InputError(
                f"Line {line:,} of {file} has {counted(len(row), 'field')}, and the header has "
                f"{named}. Mend the line; a cell that holds {dialect.delimiter!r} needs quotes."
            )
            if len(row) > width or not (is_total(row) or (after_break and is_note(row))):
                raise short
            after_break = True
        yield row if len(row) == width else (row + [""] * width)[:width]


def _has_values(db: Connection, table: str, column: str) -> bool:
    return bool(
        scalar(db, f"select count({macro('reading/cells', 'trimmed', column)}) from {table}")
    )
