"""Counts, over all rows, how each column's cells can be read.

A few rows suggest which columns are plain, and one pass over all rows proves it. The other
columns, and those that fail, are examined through their different cells.
"""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ...spec.config import ColumnSettings
from ...spec.table import ROW, ColumnFormat
from ...sql.engine import ident, render
from ...sql.table import Table
from .casts import is_date_type, is_number_type, text_sql, unless_missing

CELLS = "_sf_cells"
UNIQUE_SHARE = 0.95

_CAST = ("number", "date")
_GLANCE_ROWS = 300
_WHOLE = re.compile(r"-?(0|[1-9]\d{0,14})")
_DECIMAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d)?")
_CODE = re.compile(r"(?=.*[a-zA-Z])[\w#@.-]+")
_MAY_BE_TIME = re.compile(r"(\d*[-.]?[^\W\d]+\.?-?\d{1,4})(-\d+|Q\d)?|P?T?(\d+[dhmsDHMS]T?)+")


@dataclass
class CellCounts:
    """Numbers of rows, unless the name says otherwise. sql/reading/evidence.sql defines them."""

    place: int
    is_examined: bool = False  # its cells are in the table CELLS
    filled: int = 0
    different: int = 0
    spaces: int = 0
    is_padded: bool = False
    markers: int = 0
    numbers: int = 0
    different_numbers: int = 0
    words: list[str] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)  # those of them that are not such as N/A
    duration: Literal["hours", "minutes"] | None = None
    low: float = 0
    high: float = 0
    whole: bool = False
    is_finite: bool = True
    points: int = 0
    commas: int = 0
    ambiguous: int = 0
    ambiguous_example: str = ""
    dressed: int = 0
    dressed_example: str = ""
    currencies: list[str] = field(default_factory=list)
    percent_example: str = ""
    bare_example: str = ""  # a number without a percent sign that is on another scale
    digits: int = 0
    zero_led: int = 0
    long_digits: int = 0
    code_width: int = 0  # the digits of each, if all have as many and some a leading zero
    dates: int = 0  # proved by the scan
    date_like: int = 0
    gaps: int = 0
    characters: int = 0
    case_variants: int = 0
    is_merged: bool = False  # its format gives some cell another spelling


@dataclass
class Survey:
    source: Table
    rows: int
    types: dict[str, str]
    settings: dict[str, ColumnSettings]
    columns: dict[str, CellCounts] = field(default_factory=dict)
    digest: int | None = None  # a hash of all cells, in their order

    def examine(self, names: Collection[str]) -> None:
        """Gathers the full evidence on these columns."""
        columns = self.columns
        places = {columns[name].place: name for name in names if not columns[name].is_examined}
        if not places:
            return
        texts = {place: self._text(name) for place, name in places.items()}
        cells = render("reading/distinct_cells", source=self.source, columns=texts)
        self.source.db.execute(f"insert into {CELLS} {cells}")
        new = Table(self.source.db, CELLS).where(f"place in (select unnest({list(places)}))")
        found = {row["place"]: row for row in new.records("reading/evidence")}
        for place, name in places.items():
            columns[name] = _evidence(found.get(place, {"place": place}), is_examined=True)

    def examined(self, name: str) -> CellCounts:
        self.examine([name])
        return self.columns[name]

    def of(self, name: str) -> Table:
        """The column's different filled cells, each with its number of rows `n`."""
        place = self.examined(name).place
        return Table(self.source.db, CELLS).where(f"place = {place} and cell <> ''")

    def levels(self, name: str, condition: str = "true") -> dict[str, int]:
        """The column's different cells that meet `condition`, commonest first."""
        found = self.of(name).where(condition).select("cell, n")
        return dict(found.order("n desc, cell").fetchall())

    def count_different(self, name: str, condition: str = "true") -> int:
        rows = self.source.where(condition)
        return rows.select(f"count(distinct {ident(name)})").fetchall()[0][0]

    def settings_of(self, name: str) -> ColumnSettings:
        return self.settings.get(name) or ColumnSettings()

    def plain(self, formats: dict[str, ColumnFormat]) -> set[str]:
        """The columns whose every cell is right after a bare cast."""
        return {name for name, format in formats.items() if self._is_plain(name, format)}

    def _is_plain(self, name: str, format: ColumnFormat) -> bool:
        found, sql_type = self.columns[name], self.types[name]
        is_recast = found.is_merged or sql_type.startswith(("FLOAT", "DECIMAL"))
        if is_recast or format.missing or format.decimal == ",":
            return False
        if format.kind == "number":
            return not found.is_examined and found.is_finite and found.numbers == found.filled
        if format.kind == "date":
            return found.dates == found.filled and not format.date_patterns
        if sql_type != "VARCHAR":
            return sql_type == "BOOLEAN" or ("INT" in sql_type and is_number_type(sql_type))
        return found.is_examined and not found.is_padded and found.digits >= found.numbers

    def _text(self, name: str) -> str:
        column, sql_type = ident(name), self.types[name]
        text = column if sql_type == "VARCHAR" else text_sql(column, sql_type)
        return unless_missing(text, column, sql_type, self.settings_of(name).missing)


def survey(
    source: Table, settings: dict[str, ColumnSettings], names: Sequence[str] | None = None
) -> Survey:
    types = source.types
    names = [name for name in types if name != ROW] if names is None else names
    found = Survey(source, source.count(), types, settings)
    found.columns = {name: CellCounts(place) for place, name in enumerate(names)}
    columns = "place integer, cell varchar, n bigint, is_padded boolean"
    source.db.execute(f"create or replace temp table {CELLS} ({columns})")
    # A column with a setting is examined, to count the cells that the setting leaves blank.
    told = {n for n, s in settings.items() if s.date_format or s.missing or s.type in _CAST}
    proved = _scan(found, [name for name in names if name not in told])
    found.columns |= proved
    found.examine([name for name in names if name not in proved])
    return found


def _scan(found: Survey, names: list[str]) -> dict[str, CellCounts]:
    """The evidence on those of `names` that prove to be plain. Also sets the survey's digest."""
    glance = _glance(found, [name for name in names if found.types[name] == "VARCHAR"])
    routes = {n: route for n in names if (route := _route(found.types[n], glance.get(n, [])))}
    scan = found.source.run("reading/scan", routes=routes, names=found.columns)
    found.digest, *figures = scan.fetchall()[0]
    proved = {}
    for (name, route), row in zip(routes.items(), figures, strict=True):
        evidence = _evidence(row, place=found.columns[name].place)
        evidence.points = evidence.numbers * (route == "decimal")
        if _holds(route, evidence):
            proved[name] = evidence
    return proved


def _glance(found: Survey, names: list[str]) -> dict[str, list[str]]:
    """The filled cells of a few rows from all over the table."""
    if not names:
        return {}
    spread = f"from range(0, {found.rows}, {found.rows // _GLANCE_ROWS | 1})"
    rows = found.source.where(f"{ROW} in ({spread})").select(", ".join(map(ident, names)))
    columns = zip(names, zip(*rows.fetchall(), strict=True), strict=False)
    return {name: [cell for cell in cells if cell is not None] for name, cells in columns}


def _route(sql_type: str, cells: list[str]) -> str | None:
    if is_number_type(sql_type):
        return "typed number"
    if is_date_type(sql_type):
        return "typed date"
    if not cells:
        return None
    if all(map(_WHOLE.fullmatch, cells)):
        return "whole"
    if all(map(_DECIMAL.fullmatch, cells)):
        shows_point = any("." in cell and not _GROUPED.fullmatch(cell) for cell in cells)
        return "decimal" if shows_point else None
    if all(map(_ISO.fullmatch, cells)):
        return "iso"
    are_codes = all(_CODE.fullmatch(cell) and not _DECIMAL.fullmatch(cell) for cell in cells)
    are_unique = are_codes and len(set(cells)) == len(cells) >= _GLANCE_ROWS // 2
    return "unique" if are_unique and not all(map(_MAY_BE_TIME.fullmatch, cells)) else None


def _holds(route: str, found: CellCounts) -> bool:
    if route == "unique":
        return found.different >= UNIQUE_SHARE * found.filled
    if route in ("iso", "typed date"):
        return found.dates == found.filled
    may_be_long_code = found.whole and max(-found.low, found.high) >= 1e15
    is_all_read = found.numbers + found.markers == found.filled
    return is_all_read and math.isfinite(found.high - found.low) and not may_be_long_code


def _evidence(row: dict[str, Any], **more: Any) -> CellCounts:
    return CellCounts(**{key: value for key, value in row.items() if value is not None}, **more)
