"""The rows of a grid that are labelled as totals. docs/data.md states the rule."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal, NamedTuple

from ...sql.engine import literal
from ...sql.table import Table
from .layout import count_filled

_WORD = (
    "(?:total[set]?|totaal|sum|summe|gesamt(?:betrag)?|ergebnis|razem|celkem|toplam|итого|всего"
    "|[合小総總总][計计]|[합총소]계)"
)
_BEFORE, _AFTER = "(?:(?:grand|overall|sub|zwischen|gesamt)[ -]?)", "(?: g[ée]n[ée]ral| result)"
_NAME = rf"{_BEFORE}?{_WORD}{_AFTER}?"
_LABEL = re.compile(rf"(?i)\b{_NAME}\b(?: ?\(\d.*)?")
_OUTRIGHT = re.compile(rf"(?i)(?:{_BEFORE}{_WORD}|{_WORD}{_AFTER})(?: ?\(\d.*)?|{_NAME} ?:.*")
_OTHER_WORD = re.compile(r"(?i)^(?!(alle?|total|usd|eur|gbp)\b).*?\b[^\W\d]{2}")
_STATISTIC = re.compile(r"(?i)(average|avg|mean|median|count|min|max)[ :]*")
_GLANCE_CELLS = 20_000
_NEARLY_ALL = 0.9
_FEW_ROWS = 10  # a total may be broken down, as by device

Rows = dict[int, list[str]]  # the trimmed cells, in which a dash is blank, by the row's number
Labels = dict[int, str]  # by the row's number
Verdict = Literal["total", "doubtful", "data"]


class _Labelled(NamedTuple):
    number: int
    has_gap: bool  # it is blank where nearly all other rows are filled
    is_bare: bool  # it has no words beside its label
    leads: bool  # before its label, it only repeats the row above or below
    fits: bool  # it is bare, or it leads and its other words are such repeats too
    closes: bool  # no ordinary row comes after it


class _Pattern(NamedTuple):
    """What the ordinary rows look like, against which a total stands out."""

    levels: dict[int, set[str]]  # the values of each column that has labels
    usual: list[int]  # the columns that nearly all of them fill
    end: int  # the number of the last


def find_totals(grid: Table, tail: Rows) -> tuple[Labels, Labels]:
    """The totals, and the rows that may be. `tail` are the last rows."""
    glance = _glance(grid, tail)
    records = {n: row for n, row in glance.items() if _is_record(row)}
    unlabelled = _unlabelled_end(glance, records)
    pattern = _pattern(glance, {n: row for n, row in records.items() if n != unlabelled})
    totals, doubtful = _judged(glance, pattern)
    # All rows are judged only if the glance shows a total.
    if totals or doubtful:
        levels = {place: _levels(grid, place) for place in pattern.levels}
        totals, doubtful = _judged(_around_labels(grid, levels), pattern._replace(levels=levels))
    if unlabelled:
        (totals if unlabelled - 1 in totals else doubtful)[unlabelled] = ""
    return totals, doubtful


def _glance(grid: Table, tail: Rows) -> Rows:
    """The first and the last rows, and any between them that is called a total outright."""
    rows = rows_of(grid, f"rowid <= {_GLANCE_CELLS // len(grid.types)}") | tail
    if grid.count() > len(rows):
        worded = {p for row in rows.values() for p, cell in enumerate(row) if cell[:1].isalpha()}
        label = literal(rf"[\s\pZ]*(?:{_OUTRIGHT.pattern})[\s\pZ]*")  # the cells are untrimmed
        outright = (f"regexp_full_match(c{place}, {label})" for place in worded | {0})
        rows |= rows_of(grid, f"true in ({', '.join(outright)})")
    return {number: row for number, row in rows.items() if any(row)}


def _is_record(row: list[str]) -> bool:
    """Neither a note nor an average."""
    return count_filled(row) > 1 and not is_statistic(row)


def _unlabelled_end(glance: Rows, records: Rows) -> int | None:
    """The last record, if it has no letters and is alone in leaving the first column blank."""
    if not (last := max(records, default=0)):
        return None
    first_column = next(filter(any, zip(*glance.values(), strict=True)))
    blanks = [number for number, cell in zip(glance, first_column, strict=True) if not cell]
    has_letters = any(map(str.isalpha, "".join(records[last])))
    return last if blanks == [last] and not has_letters else None


def _pattern(glance: Rows, records: Rows) -> _Pattern:
    levels = {}
    for place, cells in enumerate(zip(*glance.values(), strict=True)):
        share = sum(bool(_LABEL.search(cell)) for cell in cells) / len(cells)
        # Where nearly every cell says total, as in Total cost and Total sales, no row stands out.
        if 0 < share <= _NEARLY_ALL:
            levels[place] = set(cells)
    ordinary = {n: r for n, r in records.items() if not any(_LABEL.search(r[p]) for p in levels)}
    filled = (sum(map(bool, cells)) for cells in zip(*ordinary.values(), strict=True))
    usual = [place for place, count in enumerate(filled) if count > _NEARLY_ALL * len(ordinary)]
    return _Pattern(levels, usual, max(ordinary, default=-1))


def _levels(grid: Table, place: int) -> set[str]:
    return {cell.strip() for (cell,) in grid.select(f"distinct coalesce(c{place}, '')").fetchall()}


def _around_labels(grid: Table, places: Iterable[int]) -> Rows:
    """The rows that say total in one of these columns, and the rows next to them."""
    label = literal(rf"(?i)(^|\PL){_NAME}(\PL|$)")  # DuckDB's \b knows only ASCII
    says_total = " or ".join(f"regexp_matches(c{place}, {label})" for place in places)
    near = f"select rowid + unnest([-1, 0, 1]) from {grid} where {says_total}"
    return rows_of(grid, f"rowid in ({near})")


def _judged(rows: Rows, pattern: _Pattern) -> tuple[Labels, Labels]:
    """The rows that have one label in one column share a verdict."""
    by_label = defaultdict(list)
    for number, row in rows.items():
        for place in pattern.levels:
            if _LABEL.search(row[place]):
                by_label[place, row[place]].append(_described(rows, number, place, pattern))
    found: dict[Verdict, Labels] = defaultdict(dict)
    for (place, label), alike in by_label.items():
        verdict = _verdict(label, alike, pattern.levels[place])
        if verdict == "data" and _is_level_and_total(label, alike):
            verdict, alike = "doubtful", [row for row in alike if row.has_gap]
        found[verdict] |= {row.number: label for row in alike}
    totals = found["total"]
    return totals, {row: label for row, label in found["doubtful"].items() if row not in totals}


def _described(rows: Rows, number: int, place: int, pattern: _Pattern) -> _Labelled:
    """The row of this number, whose label is at `place`."""
    row, neighbours = rows[number], [rows[n] for n in (number - 1, number + 1) if n in rows]
    unrepeated = {
        p for p, cell in enumerate(row) if cell and all(cell != other[p] for other in neighbours)
    }
    words = {p for p, cell in enumerate(row) if p != place and _OTHER_WORD.search(cell)}
    leads = min(unrepeated, default=place) >= place
    return _Labelled(
        number,
        has_gap=not all(row[p] for p in pattern.usual),
        is_bare=not words,
        leads=leads,
        fits=not words or (leads and not words & unrepeated),
        closes=number > pattern.end,
    )


def _is_level_and_total(label: str, rows: list[_Labelled]) -> bool:
    """A level called Total may share its label with the totals, which end the table."""
    ends_as_total = rows[-1].closes and rows[-1].has_gap
    return ends_as_total and not all(row.has_gap for row in rows) and bool(_LABEL.fullmatch(label))


def _verdict(label: str, rows: list[_Labelled], levels: set[str]) -> Verdict:
    """On the rows that share a label. `levels` are all the values of its column."""
    _, gaps, bare, leads, fit, close = map(all, zip(*rows, strict=True))
    outright, once = _OUTRIGHT.fullmatch(label), len(rows) == 1
    group = _LABEL.sub("", label, count=1).strip(" :-")  # the South of South Total
    # A level comes twice running, sooner or later. A total does so only at the end of the table.
    repeats = [b for a, b in pairwise(rows) if b.number == a.number + 1]
    if len(repeats) >= _FEW_ROWS or not all(row.closes for row in repeats):
        return "doubtful" if gaps and (bare or outright) else "data"
    if outright:
        is_footer = close and any(row.leads or row.is_bare for row in rows)
        is_total = is_footer or (gaps and fit) or (once and bare and leads)
        return "total" if is_total else "doubtful" if gaps or leads or bare else "data"
    # In a column of a few levels, a new one in the last row is suspect whatever stands beside it.
    is_odd_end = once and close and leads and (bare or gaps or len(levels) < rows[0].number)
    if group and group not in levels:  # Total Wine
        return "doubtful" if is_odd_end or (gaps and bare) else "data"
    ends_groups = rows[-1].closes or (group and leads)
    if (gaps and fit and ends_groups) or (once and bare and (group or close)):
        return "total"
    groups = len(levels) - 1 - ("" in levels)
    is_one_each = fit if group else bare and len(rows) in (1, groups, groups + 1)
    return "doubtful" if is_odd_end or is_one_each or (gaps and (fit or leads or close)) else "data"


def looks_like_total(row: list[str]) -> bool:
    """Its first cell says so, and no other holds a word: Total is also the name of a company."""
    label, *others = [cell for cell in row if cell.strip()] or [""]
    return bool(_LABEL.search(label)) and not any(map(_OTHER_WORD.search, others))


def is_statistic(row: list[str]) -> bool:
    return bool(_STATISTIC.fullmatch(next(filter(None, row), "")))


def rows_of(grid: Table, condition: str) -> Rows:
    found = grid.db.execute(f"select rowid, * from {grid} where {condition} order by 1").fetchall()
    return {n: [(cell or "").strip().strip("-\u2013—") for cell in row] for n, *row in found}
