"""Loads the sheet of a workbook that holds the table."""

import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import python_calamine as calamine
from python_calamine import CalamineSheet, CalamineWorkbook, CellError

from ...spec.config import Source
from ...spec.errors import InputError, nearest
from ...spec.spelling import name_key
from ...sql.engine import Connection
from ...sql.table import Table
from ..limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from ..sources.cells import Cells, counted, noted, places
from .grid import load_rows, trimmed
from .layout import HEAD_ROWS, column_names, count_filled, count_wanted, find_header
from .totals import looks_like_total

# The first that covers all of a column's cells is its type. Any other mix stays text.
_TYPES = {"bigint": (int,), "double": (int, float), "date": (date,), "timestamp": (date, datetime)}
# Calamine shows no formulas. One whose value is the empty text has t="str".
_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


def workbook_cells(
    db: Connection, table: str, file: Path, source: Source, wanted: Collection[str]
) -> Cells:
    sheet, number, merges = _opened(file, source.sheet, wanted)
    start = find_header(head := _head(sheet), wanted)
    # A header that is two rows high has all its names in the second.
    start += any(top == start == bottom - 1 < len(head) - 1 for (top, _), (bottom, _) in merges)
    rows = _unmerged(sheet, merges, start)
    header = list(map(_text, next(rows)))
    names, columns = column_names(header), places(len(header))
    errors: Counter[tuple[str, str]] = Counter()
    mixes = defaultdict(list)  # the rows, by the types of their cells

    def texts() -> Iterator[list[str]]:
        for row_number, row in enumerate(rows):
            mix = tuple(None if cell == "" else type(cell) for cell in row)
            mixes[mix].append(row_number)
            errors.update((names[p], c.value) for p, c in enumerate(row) if mix[p] is CellError)
            yield list(map(_text, row))

    load_rows(db, table, texts(), len(header), file)
    # One cell across the whole table is the title of a section, or a note.
    width = max(count_filled(header), 2)
    wide = [top - start - 1 for (top, left), (_, right) in merges if right - left + 1 >= width]
    cells, dropped = trimmed(Table(db, table), [*head[:start], header], file, source, wide)
    kept = [mix for mix, numbers in mixes.items() if not dropped.issuperset(numbers)]
    for place, column in enumerate(cells.columns):
        cells.columns[place] += f"::{_sql_type({mix[columns.index(column)] for mix in kept})}"
    blanks = [f"{counted(n, 'cell')} with {error} in {of!r}" for (of, error), n in errors.items()]
    if formulas := _count_uncalculated(file, number):
        blanks.append(f"{counted(formulas, 'formula')} without a value (open and save the file)")
        filled = [name for name, *types in zip(names, *kept, strict=True) if any(types)]
        if count_wanted(names, wanted) and not count_wanted(filled, wanted):
            raise InputError(f"The columns needed from {file} are blank: it has {blanks[-1]}.")
    cells.alerts += [noted(f"Read as blank: {'; '.join(blanks)}.")] * bool(blanks)
    return cells


def _opened(
    file: Path, asked: str | None, wanted: Collection[str]
) -> tuple[CalamineSheet, int, list[Any]]:
    """The sheet that holds the table, its number, and the corners of its merged cells."""
    has_merges = file.suffix.lower() != ".ods"  # calamine does not read those of OpenDocument
    try:
        _check_size(file)
        with CalamineWorkbook.from_path(file) as book:
            sheet, number = _chosen(book, file, asked, wanted, has_merges)
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{file} is not a workbook that can be read: {error}.") from None
    return sheet, number, sheet.merged_cell_ranges if has_merges else []


def _sql_type(cell_types: set[type | None]) -> str:
    found = cell_types - {None, CellError}
    return next((name for name, own in _TYPES.items() if found and found <= set(own)), "varchar")


def _chosen(
    book: CalamineWorkbook, file: Path, asked: str | None, wanted: Collection[str], merges: bool
) -> tuple[CalamineSheet, int]:
    """The sheet and its number. A summary may name the target too, but is shorter than the data."""
    known = {s.name: s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet}
    if not (names := [n for n in known if asked is None or name_key(n) == name_key(asked)]):
        raise InputError(f"{file} has no sheet {asked or ''!r}. {nearest(asked or '', known)}")
    shown = {n for n in names if asked or known[n].visible == calamine.SheetVisibleEnum.Visible}

    def fit(sheet: CalamineSheet) -> tuple[int, ...]:
        found = count_wanted((head := _head(sheet))[find_header(head, wanted)], wanted)
        return found > 0, sheet.name in shown, found, sheet.height

    sheets = (book.get_sheet_by_name(name, load_merged_cells=merges) for name in names)
    best = max((one for one in sheets if any(map(count_filled, _head(one)))), key=fit, default=None)
    if best is None:
        raise InputError(f"{file} is empty.")
    if best.name not in shown:
        raise InputError(f"In {file}, only the hidden sheet {best.name!r} fits. Set `sheet` to it.")
    return best, list(known).index(best.name) + 1


def _head(sheet: CalamineSheet) -> list[list[str]]:
    return [list(map(_text, row)) for row in islice(_rows(sheet), HEAD_ROWS)]


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """A workbook holds all numbers as floats."""
    for row in sheet.iter_rows(preserve_errors=True) if sheet.height else ():
        yield [int(c) if type(c) is float and c.is_integer() and abs(c) < 2**63 else c for c in row]


def _unmerged(sheet: CalamineSheet, merges: list[Any], header: int) -> Iterator[list[Any]]:
    """The rows from the header on, with the value of a merged cell in each of its places."""
    margin, starting = (sheet.start or (0, 0))[1], defaultdict(list)
    for (top, left), (bottom, right) in merges:
        if left >= margin and (span := range(sheet.width)[left - margin : right - margin + 1]):
            starting[top].append((span, bottom if top > header else min(bottom, header)))
    spanning: list[tuple[range, int, Any]] = []
    for number, row in enumerate(_rows(sheet)):
        if (new := starting.get(number, [])) or spanning:
            # A heading, a note or the label of a total is only written across its row.
            texts = list(map(_text, row))
            is_data = number > header and count_filled(texts) > 1 and not looks_like_total(texts)
            spanning += [(span if is_data else span[:1], end, row[span[0]]) for span, end in new]
            for span, _, value in spanning if any(texts) else []:
                row[span.start : span.stop] = [value] * len(span)
            spanning = [merge for merge in spanning if merge[1] > number]
        if number >= header:
            yield row


def _text(cell: Any) -> str:
    return "" if type(cell) is CellError else str(cell).upper() if type(cell) is bool else str(cell)


def _count_uncalculated(file: Path, number: int) -> int:
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(file) as archive:
        return len(_UNCALCULATED.findall(archive.read(f"xl/worksheets/sheet{number}.xml")))
    return 0  # no .xlsx file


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
