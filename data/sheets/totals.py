"""The rows of a grid that are labelled as totals. docs/data.md states the rule."""

import re
from collections import defaultdict
from typing import Literal, NamedTuple

from ...sql.engine import literal
from ...sql.table import Table
from .layout import count_filled

_WORD = r"(?:totals?|totale|totaal|sum|summe|gesamt\w*)"
_BEFORE, _AFTER = "(?:(?:grand|overall|sub|zwischen)[ -]?)", "(?: général| general| result)"
_LABEL = re.compile(rf"(?i)\b{_BEFORE}?(?:{_WORD}|ergebnis){_AFTER}?\b")
_OUTRIGHT = re.compile(
    rf"(?i){_BEFORE}(?:{_WORD}|ergebnis)|{_WORD}{_AFTER}|{_BEFORE}?{_WORD} ?(?::|\(\d).*"
)
_OTHER_WORD = re.compile(r"(?i)(?!(all|total|usd|eur|gbp)\b)\b[^\W\d]{2}")
_STATISTIC = re.compile(r"(?i)(average|avg|mean|median|count|min|max)[ :]*")
_GLANCE_CELLS = 20_000
_NEARLY_ALL = 0.9

Rows = dict[int, list[str]]  # the trimmed cells, by the row's number
Verdict = Literal["total", "doubtful", "data"]


class _Labelled(NamedTuple):
    number: int
    has_gap: bool  # it is blank where nearly all other rows are filled
    has_words: bool  # beside its label
    is_last: bool


def find_totals(grid: Table, tail: Rows) -> tuple[dict[int, str], dict[int, str]]:
    """The totals, and the rows that may be, with their labels. `tail` are the last rows."""
    # All rows are judged only if the first or the last show a total, or any is called one outright.
    glance = rows_of(grid, f"rowid <= {_GLANCE_CELLS // len(grid.types)}") | tail
    worded = {p for row in glance.values() for p, cell in enumerate(row) if cell[:1].isalpha()}
    outright = (f"regexp_full_match(c{p}, {literal(_OUTRIGHT.pattern)})" for p in worded | {0})
    if grid.count() > len(glance):
        glance |= rows_of(grid, f"true in ({', '.join(outright)})")
    glance = {number: row for number, row in glance.items() if any(row)}
    ends = (n for n, row in glance.items() if count_filled(row) > 1 and not is_statistic(row))
    last = max(ends, default=None)
    columns = list(zip(*glance.values(), strict=True))
    levels = {place: set(cells) for place, cells in enumerate(columns) if _has_labels(cells)}
    ordinary = [row for row in glance.values() if not any(_LABEL.search(row[p]) for p in levels)]
    filled = (sum(map(bool, cells)) / len(cells) for cells in zip(*ordinary, strict=True))
    usual = [place for place, share in enumerate(filled) if share > _NEARLY_ALL]
    totals, doubtful = _judged(glance, levels, usual, last)
    if totals or doubtful:
        for place in levels:
            cells = grid.select(f"distinct coalesce(c{place}, '')").fetchall()
            levels[place] = {cell.strip() for (cell,) in cells}
        says_total = (f"regexp_matches(c{place}, {literal(_LABEL.pattern)})" for place in levels)
        totals, doubtful = _judged(rows_of(grid, " or ".join(says_total)), levels, usual, last)
    if last and not any(map(str.isalpha, "".join(glance[last]))):
        first_cells = next(filter(any, columns))
        if [n for n, cell in zip(glance, first_cells, strict=True) if not cell] == [last]:
            (totals if last - 1 in totals else doubtful)[last] = ""
    return totals, doubtful


def _has_labels(cells: tuple[str, ...]) -> bool:
    """Where nearly every cell says total, as in Total cost and Total sales, no row stands out."""
    return 0 < sum(bool(_LABEL.search(cell)) for cell in cells) <= _NEARLY_ALL * len(cells)


def _judged(
    rows: Rows, levels: dict[int, set[str]], usual: list[int], last: int | None
) -> tuple[dict[int, str], dict[int, str]]:
    """`levels` are the values of the columns with labels, `usual` those that other rows fill."""
    alike = defaultdict(list)
    for number, row in rows.items():
        has_gap = not all(row[place] for place in usual)
        for place in (place for place in levels if _LABEL.search(row[place])):
            has_words = bool(_OTHER_WORD.search(" ".join(row[:place] + row[place + 1 :])))
            alike[place, row[place]].append(_Labelled(number, has_gap, has_words, number == last))
    found: dict[Verdict, dict[int, str]] = defaultdict(dict)
    for (place, label), own in alike.items():
        verdict = _verdict(label, own, levels[place])
        # A level called Total may share its label with the totals, which end the table.
        if verdict == "data" and own[-1].is_last and own[-1].has_gap and _LABEL.fullmatch(label):
            verdict, own = "doubtful", [row for row in own if row.has_gap]
        found[verdict] |= {row.number: label for row in own}
    totals = found["total"]
    return totals, {row: label for row, label in found["doubtful"].items() if row not in totals}


def _verdict(label: str, rows: list[_Labelled], levels: set[str]) -> Verdict:
    """On the rows that share a label. `levels` are all the values of its column."""
    group = _LABEL.sub("", label, count=1).strip(" :-")  # the South of South Total
    have_gaps, alone = all(row.has_gap for row in rows), not any(row.has_words for row in rows)
    if _OUTRIGHT.fullmatch(label):
        return "total"
    if group and group not in levels:  # Total Wine
        return "doubtful" if have_gaps and alone else "data"
    if have_gaps or (alone and len(rows) == 1 and (group or rows[0].is_last)):
        return "total"
    groups = len(levels) - 1 - ("" in levels)
    return "doubtful" if group or (alone and len(rows) in (1, groups, groups + 1)) else "data"


def looks_like_total(row: list[str]) -> bool:
    """Its first cell says so, and no other holds a word: Total is also the name of a company."""
    label, *others = [cell for cell in row if cell.strip()] or [""]
    return bool(_LABEL.search(label)) and not any(map(_OTHER_WORD.search, others))


def is_statistic(row: list[str]) -> bool:
    return bool(_STATISTIC.fullmatch(next(filter(None, row), "")))


def rows_of(grid: Table, condition: str) -> Rows:
    found = grid.db.execute(f"select rowid, * from {grid} where {condition} order by 1").fetchall()
    return {number: [(cell or "").strip() for cell in cells] for number, *cells in found}
