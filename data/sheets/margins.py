"""The rows at the top and the foot of a grid that are not data: units, totals and notes."""

import re
from collections.abc import Sequence

from ...sql.engine import Connection, literal, macro, render, scalar
from .layout import count_filled

TOTAL_WORDS = r"totals?|totale|totaal|sum|summe|gesamt\w*"
_TOTAL = re.compile(
    rf"((grand|sub|overall)[ -]?)?({TOTAL_WORDS})"
    r"( général| general| result)?(?P<more>\b.*?)[ :]*",
    re.IGNORECASE,
)
_STATISTIC = re.compile(r"(average|avg|mean|median|count|min|max)[ :]*", re.IGNORECASE)
_WORD = re.compile(r"(?!(all|total|usd|eur|gbp)\b)\b[^\W\d]{2}", re.IGNORECASE)
_UNIT = re.compile(r"[(\[]\D+[)\]]|[$€£¥%]|USD|EUR|GBP|[kcm]?[gm]|°[CF]|pcs|days|years")
_FOOTER_ROWS = 10


def units_row(db: Connection, table: str) -> dict[int, str]:
    """The first row with its text, if it only has such cells as (kg), above numbers."""
    rows = [stripped(row) for row in db.execute(f"from {table} limit 2").fetchall()]
    if len(rows) < 2:
        return {}
    pairs = [(cell, below) for cell, below in zip(*rows, strict=True) if cell.strip("-")]
    are_units = all(_UNIT.fullmatch(cell) for cell, _ in pairs)
    if are_units and any(re.match(r"-?\d", below) for _, below in pairs):
        return {0: pairs[0][0]}
    return {}


def footer(
    db: Connection, table: str, columns: list[str], empty: set[int], subtotals: list[int]
) -> dict[int, str]:
    """The last rows with their labels, from a total or a gap after which no data comes."""
    start = max(scalar(db, f"select count(*) from {table}") - len(empty) - _FOOTER_ROWS, 1)
    found = db.execute(f"select rowid, * from {table} where rowid >= {start}").fetchall()
    tail = {row[0]: stripped(row[1:]) for row in found}
    certain: dict[int, str] = {}
    possible: dict[int, str] = {}
    for index in sorted(tail.keys() - empty, reverse=True):
        row = tail[index]
        cells, label = dict(zip(columns, row, strict=True)), next(filter(None, row), "")
        sums_up = (
            index in subtotals
            or (is_total(row) and not _is_named_total(db, table, cells, index))
            or _holds_sums(db, table, cells, index, subtotals)
        )
        if not (sums_up or _STATISTIC.fullmatch(label) or (is_note(row) and len(columns) > 2)):
            break
        possible[index] = label
        if sums_up or index - 1 in empty:
            certain |= possible
    return certain


def is_total(row: list[str]) -> bool:
    """Its first cell says so, and no other holds a word: Total is also the name of a company."""
    label, *others = [cell for cell in stripped(row) if cell] or [""]
    match = _TOTAL.fullmatch(label)
    if not match or any(map(_WORD.search, others)):
        return False
    return not match["more"] or count_filled(row) < len(row)


def is_note(row: list[str]) -> bool:
    return count_filled(row) == 1 and any(map(str.isalpha, row[0]))


def _is_named_total(db: Connection, table: str, row: dict[str, str], index: int) -> bool:
    """Total can also be a level that other rows have, or the name of a row like any other."""
    (column, label), *others = [(column, cell) for column, cell in row.items() if cell]
    same = f"{macro('reading/cells', 'trimmed', column)} = {literal(label)}"
    if scalar(db, f"select count(*) from {table} where rowid < {index} and {same}"):
        return True
    if not others or not all(row.values()) or not re.fullmatch(TOTAL_WORDS, label, re.IGNORECASE):
        return False
    columns = [column for column, _ in others[:5]]
    return bool(scalar(db, render("reading/like_others", table=table, columns=columns, row=index)))


def _holds_sums(
    db: Connection, table: str, row: dict[str, str], index: int, subtotals: list[int]
) -> bool:
    """Whether the row is a total without a label: blanks, and the sums of the cells above."""
    filled = [column for column, cell in row.items() if cell]
    if len(filled) in (0, len(row)) or any(map(str.isalpha, "".join(row.values()))):
        return False
    query = render("reading/sums", table=table, columns=filled[:5], row=index, skipped=subtotals)
    return bool(scalar(db, query))


def stripped(row: Sequence[str | None]) -> list[str]:
    return [(cell or "").strip() for cell in row]
