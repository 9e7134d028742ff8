"""Loads the sheet of a workbook that holds the table."""

import re
import zipfile
from collections.abc import Collection, Iterator
from datetime import date, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from ...spec.config import Source
from ...spec.errors import InputError, nearest
from ...sql.engine import Connection
from ...sql.table import Table
from ..limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from ..sources.cells import Cells, places
from .grid import load_rows, trimmed
from .layout import HEAD_ROWS, column_names, count_filled, count_wanted, find_header

# The first that covers all of a column's cells is its type. Any other mix stays text.
_TYPES: dict[str, set[type]] = {
    "bigint": {int},
    "double": {int, float},
    "date": {date},
    "timestamp": {date, datetime},
}


def workbook_cells(
    db: Connection, table: str, file: Path, source: Source, wanted: Collection[str]
) -> Cells:
    try:
        _check_size(file)
        with CalamineWorkbook.from_path(file) as book:
            sheets = (
                book.get_sheet_by_name(name, load_merged_cells=False)
                for name in _names(book, file, source.sheet)
            )
            filled = (sheet for sheet in sheets if any(map(count_filled, _head(sheet))))
            sheet = max(filled, key=lambda sheet: _fit(sheet, wanted), default=None)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{file} is not a workbook that can be read: {error}.") from None
    if sheet is None:
        raise InputError(f"{file} is empty.")
    head = _head(sheet)
    start = find_header(head, wanted)
    width = len(column_names(head[start]))
    load_rows(db, table, (list(map(_text, row)) for row in _rows(sheet, start + 1)), width, file)
    cells, dropped = trimmed(Table(db, table), head[start], head[:start], file, source)
    types = _column_types(sheet, start + 1, dropped, width)
    cells.columns = [f"{column}::{types[column]}" for column in cells.columns]
    return cells


def _names(book: CalamineWorkbook, file: Path, chosen: str | None) -> list[str]:
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if chosen is None:
        return names
    if found := [name for name in names if name.strip().casefold() == chosen.strip().casefold()]:
        return found
    raise InputError(f"{file} has no sheet {chosen!r}. {nearest(chosen, names)}")


def _fit(sheet: CalamineSheet, wanted: Collection[str]) -> tuple[int, int]:
    """A summary or a data dictionary may name the target too, but is shorter than the data."""
    head = _head(sheet)
    return count_wanted(head[find_header(head, wanted)], wanted), sheet.height


def _head(sheet: CalamineSheet) -> list[list[str]]:
    return [list(map(_text, row)) for row in islice(_rows(sheet, 0), HEAD_ROWS)]


def _rows(sheet: CalamineSheet, start: int) -> Iterator[list[Any]]:
    for row in islice(sheet.iter_rows() if sheet.height else [], start, None):
        yield list(map(_whole, row))


def _whole(cell: Any) -> Any:
    """A workbook holds all numbers as floats."""
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63
    return int(cell) if is_whole else cell


def _text(cell: Any) -> str:
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def _column_types(
    sheet: CalamineSheet, start: int, dropped: set[int], width: int
) -> dict[str, str]:
    rows = (row for index, row in enumerate(_rows(sheet, start)) if index not in dropped)
    mixes = {tuple(None if cell == "" else type(cell) for cell in row) for row in rows}
    types = {}
    for place, column in enumerate(places(width)):
        found = {mix[place] for mix in mixes} - {None}
        fitting = (name for name, covered in _TYPES.items() if found and found <= covered)
        types[column] = next(fitting, "varchar")
    return types


def _check_size(file: Path) -> None:
    """A sheet is held whole in memory, empty cells too, so its size is checked unopened."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        sheets = [part for part in archive.infolist() if part.filename.endswith(".xml")]
        size = sum(part.file_size for part in sheets)
        cells = max((_cells(archive.open(part).read(4096)) for part in sheets), default=0)
    if size > MAX_WORKBOOK_BYTES or cells > MAX_SHEET_CELLS:
        raise InputError(
            f"{file} is past the limit for workbooks ({MAX_WORKBOOK_BYTES // 10**6} MB unzipped, "
            f"{MAX_SHEET_CELLS:,} cells in a sheet's used range). Save the sheet as CSV."
        )


def _cells(xml: bytes) -> int:
    if not (corner := re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', xml)):
        return 0
    width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(corner[1])))
    return width * int(corner[2])
