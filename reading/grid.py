"""Loads cells that people laid out (delimited text, a sheet), without what is not data."""

import csv
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import duckdb

from ..spec.errors import InputError
from ..spec.table import Alert
from ..sql.engine import Connection, literal, macro, render, scalar
from .delimited import Dialect, is_gzip, numbered_rows, sniff
from .layout import column_names, count_filled
from .limits import MAX_LINE_BYTES
from .locations import exact_pattern
from .parts import Part, counted, places, refusing

_TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt\w*|average)"
    r"( général| general| result)?(?P<more>\b.*?)[ :]*",
    re.IGNORECASE,
)
_FOOTER_ROWS = 10


def delimited_part(db: Connection, table: str, file: Path, wanted: Collection[str]) -> Part:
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
) -> tuple[Part, set[int]]:
    """The part without empty rows and columns, repeated headers or a footer; and the rows gone."""
    columns = places(len(header))
    query = render("reading/filler_rows", table=table, columns=columns, header=header)
    filler = dict(db.execute(query).fetchall())
    empty = {row for row, is_empty in filler.items() if is_empty}
    footer = _footer(db, table, columns, empty)
    if dropped := {*filler, *footer}:
        db.execute(
            f"create or replace table {table} as from {table} "
            f"where rowid not in (select rowid from ({query}) union all "
            f"select unnest({list(footer)}::bigint[])) order by rowid"
        )
    kept = {
        column: cell
        for column, cell in zip(columns, header, strict=True)
        if cell.strip() or scalar(db, f"select count({_trim(column)}) from {table}")
    }
    left_out = {
        "title row": sum(count_filled(row) > 0 for row in above),
        "empty row": len(empty),
        "repeated header": len(filler) - len(empty),
        "empty column": len(header) - len(kept),
    }
    found = [counted(count, what) for what, count in left_out.items() if count]
    if footer:
        found.append(f"{counted(len(footer), 'row')} of totals or notes ({footer[min(footer)]!r})")
    alerts = [Alert(kind="reading", columns=[], message=f"Left out: {', '.join(found)}.")]
    return Part(table, list(kept), list(kept.values()), alerts=alerts * bool(found)), dropped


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
            after_break = _is_total(row)
        else:
            short = short or InputError(
                f"Line {line:,} of {file} has {counted(len(row), 'field')}, and the header has "
                f"{named}. Mend the line; a cell that holds {dialect.delimiter!r} needs quotes."
            )
            if len(row) > width or not (_is_total(row) or (after_break and _is_note(row))):
                raise short
            after_break = True
        yield row if len(row) == width else (row + [""] * width)[:width]


def _footer(db: Connection, table: str, columns: list[str], empty: set[int]) -> dict[int, str]:
    """The last rows, from the first total or note after which no data comes, with their labels."""
    start = max(scalar(db, f"select count(*) from {table}") - len(empty) - _FOOTER_ROWS, 1)
    found = db.execute(f"select rowid, * from {table} where rowid >= {start} order by rowid")
    tail = {row[0]: [cell or "" for cell in row[1:]] for row in found.fetchall()}
    footer: dict[int, str] = {}
    pending: dict[int, str] = {}
    for index in sorted(tail.keys() - empty, reverse=True):
        row = tail[index]
        place, label = next((i, cell.strip()) for i, cell in enumerate(row) if cell.strip())
        is_total = _is_total(row) and _is_new(db, table, columns[place], label, index)
        is_total = is_total or _holds_sums(db, table, dict(zip(columns, row, strict=True)), index)
        if not is_total and not (_is_note(row) and len(columns) > 2):
            break
        pending[index] = label
        if is_total or index - 1 in empty:
            footer |= pending
    return footer


def _is_total(row: list[str]) -> bool:
    """Its first cell says so. If that says more, as Total Energies does, no other holds words."""
    label, *others = (cell.strip() for cell in row if cell.strip())
    match = _TOTAL.fullmatch(label)
    if not match or not match["more"]:
        return bool(match)
    return count_filled(row) < len(row) and not any(map(str.isalpha, "".join(others)))


def _is_note(row: list[str]) -> bool:
    return count_filled(row) == 1 and any(map(str.isalpha, row[0]))


def _is_new(db: Connection, table: str, column: str, label: str, index: int) -> bool:
    """Total can also be an ordinary level of a category."""
    earlier = f"select count(*) from {table} where rowid < {index} and {_trim(column)} = "
    return not scalar(db, earlier + literal(label))


def _holds_sums(db: Connection, table: str, row: dict[str, str], index: int) -> bool:
    """Whether the row is a total without a label: blanks, and the sums of the cells above."""
    filled = [column for column, cell in row.items() if cell.strip()]
    if len(filled) == len(row) or any(map(str.isalpha, "".join(row.values()))):
        return False
    return bool(scalar(db, render("reading/sums", table=table, columns=filled[:5], row=index)))


def _trim(column: str) -> str:
    return macro("reading/cells", "trimmed", column)
