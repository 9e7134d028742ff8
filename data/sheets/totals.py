"""The rows of a grid that are labelled as totals. docs/data.md states the rule."""

import re
from collections import defaultdict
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
Verdict = Literal["total", "doubtful", "data"]


class _Labelled(NamedTuple):
    number: int
    has_gap: bool  # it is blank where nearly all other rows are filled
    is_bare: bool  # it has no words beside its label
    leads: bool  # before its label, it only repeats the row above or below
    fits: bool  # it is bare, or it leads and its other words are such repeats too
    closes: bool  # no ordinary row comes after it


def find_totals(grid: Table, tail: Rows) -> tuple[dict[int, str], dict[int, str]]:
    """The totals, and the rows that may be, with their labels. `tail` are the last rows."""
    # All rows are judged only if the first or the last show a total, or any is called one outright.
    glance = rows_of(grid, f"rowid <= {_GLANCE_CELLS // len(grid.types)}") | tail
    worded = {p for row in glance.values() for p, cell in enumerate(row) if cell[:1].isalpha()}
    outright = (f"regexp_full_match(c{p}, {literal(_OUTRIGHT.pattern)})" for p in worded | {0})
    if grid.count() > len(glance):
        glance |= rows_of(grid, f"true in ({', '.join(outright)})")
    glance = {number: row for number, row in glance.items() if any(row)}
    rows = {n: row for n, row in glance.items() if count_filled(row) > 1 and not is_statistic(row)}
    columns = list(zip(*glance.values(), strict=True))
    last = max(rows, default=0)
    blanks = [n for n, c in zip(glance, next(filter(any, columns), ()), strict=False) if not c]
    is_unlabelled = last and blanks == [last] and not any(map(str.isalpha, "".join(rows[last])))
    if is_unlabelled:
        del rows[last]
    # Where nearly every cell says total, as in Total cost and Total sales, no row stands out.
    shares = [sum(bool(_LABEL.search(cell)) for cell in cells) / len(cells) for cells in columns]
    levels = {p: set(columns[p]) for p, share in enumerate(shares) if 0 < share <= _NEARLY_ALL}
    ordinary = {n: row for n, row in rows.items() if not any(_LABEL.search(row[p]) for p in levels)}
    filled = (sum(map(bool, cells)) for cells in zip(*ordinary.values(), strict=True))
    usual = [place for place, count in enumerate(filled) if count > _NEARLY_ALL * len(ordinary)]
    end = max(ordinary, default=-1)
    totals, doubtful = _judged(glance, levels, usual, end)
    if totals or doubtful:
        distinct = {p: grid.select(f"distinct coalesce(c{p}, '')").fetchall() for p in levels}
        levels = {place: {cell.strip() for (cell,) in cells} for place, cells in distinct.items()}
        label = literal(rf"(?i)(^|\PL){_NAME}(\PL|$)")  # DuckDB's \b knows only ASCII
        says_total = " or ".join(f"regexp_matches(c{place}, {label})" for place in levels)
        near = f"rowid in (select rowid + unnest([-1, 0, 1]) from {grid} where {says_total})"
        totals, doubtful = _judged(rows_of(grid, near), levels, usual, end)
    if is_unlabelled:
        (totals if last - 1 in totals else doubtful)[last] = ""
    return totals, doubtful


def _judged(
    rows: Rows, levels: dict[int, set[str]], usual: list[int], end: int
) -> tuple[dict[int, str], dict[int, str]]:
    """`levels` are the values of the columns with labels, `usual` those that other rows fill."""
    alike = defaultdict(list)
    for number, row in rows.items():
        for place in (place for place in levels if _LABEL.search(row[place])):
            near = [rows[n] for n in (number - 1, number + 1) if n in rows]
            own = {p for p, c in enumerate(row) if c and all(c != r[p] for r in near)}
            words = {p for p, cell in enumerate(row) if p != place and _OTHER_WORD.search(cell)}
            has_gap = not all(row[p] for p in usual)
            leads = min(own, default=place) >= place
            fits = not words or (leads and not words & own)
            labelled = _Labelled(number, has_gap, not words, leads, fits, number > end)
            alike[place, row[place]].append(labelled)
    found: dict[Verdict, dict[int, str]] = defaultdict(dict)
    for (place, label), its in alike.items():
        verdict, gaps = _verdict(label, its, levels[place]), [row for row in its if row.has_gap]
        # A level called Total may share its label with the totals, which end the table.
        is_shared = its[-1].closes and its[-1].has_gap and gaps != its and _LABEL.fullmatch(label)
        if verdict == "data" and is_shared:
            verdict, its = "doubtful", gaps
        found[verdict] |= {row.number: label for row in its}
    totals = found["total"]
    return totals, {row: label for row, label in found["doubtful"].items() if row not in totals}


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
