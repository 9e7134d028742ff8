"""The rows of a grid that are called a total, and that hold the sums of rows above them."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ...sql.engine import Connection, literal, render, scalar
from .margins import TOTAL_WORDS, stripped

_PATTERN = rf"(?i)\b(?:sub|zwischen)?(?:{TOTAL_WORDS}|ergebnis)\b"
_LABEL = re.compile(_PATTERN)
_NUMBER = re.compile(r"(\W|[A-Z]{3}\s|[A-Z]{1,2}\$)*\d[\d.,'\u2019\s]*(\W|[A-Z]{3}|kr|zł|Kč)*")
_GLANCE_CELLS = 20_000
_LAST_ROWS = 10
_TRIAL_ROWS = 2_000
_COMPARED_COLUMNS = 12
_ROUNDING = 1e-3  # an export rounds each cell, and the total apart from them
_FEW_ADDITIONS = 3  # fewer come out right by chance

Style = tuple[int, bool, bool, bool]


@dataclass(frozen=True)
class Suspect:
    label: str
    style: Style  # the label's column, words before and after the total, and whether it is full
    numbers: list[int]  # the places of its cells that look like numbers


def subtotals(db: Connection, table: str, columns: list[str]) -> dict[int, str]:
    """The rows with their labels."""
    # A company called Total may have a million rows: the first of them show that they are data.
    first = _suspects(db, table, columns, _TRIAL_ROWS)
    found = _among(db, table, columns, first)
    if found and len(every := _suspects(db, table, columns, None)) > len(first):
        return _among(db, table, columns, every)
    return found


def _among(
    db: Connection, table: str, columns: list[str], suspects: dict[int, Suspect]
) -> dict[int, str]:
    places = sorted({place for suspect in suspects.values() for place in suspect.numbers})
    compared = [columns[place] for place in places[:_COMPARED_COLUMNS]]
    styles = {row: suspect.style for row, suspect in suspects.items()}
    found: list[int] = []
    for decimal in ".,":  # which of them the file uses is not known yet
        if len(found) < len(suspects):
            query = render(
                "reading/running_sums",
                table=table,
                columns=compared,
                decimal=decimal,
                rows=list(suspects),
            )
            sums = {row: np.array(rest, float) for row, *rest in db.execute(query).fetchall()}
            found = max(found, _proved(styles, sums), key=len)
    return {row: suspects[row].label for row in found}


def _suspects(
    db: Connection, table: str, columns: list[str], most: int | None
) -> dict[int, Suspect]:
    """All rows are searched only if the first or the last show a total, so others pay nothing."""
    end = scalar(db, f"select count(*) from {table}") - _LAST_ROWS
    glance = (
        f"(from {table} where rowid < {_GLANCE_CELLS // len(columns) + _LAST_ROWS} "
        f"union all from {table} where rowid >= {end})"
    )
    says_total = f"regexp_matches(concat_ws(' ', {', '.join(columns)}), {literal(_PATTERN)})"
    shown = db.execute(f"from {glance} where {says_total}").fetchall()
    others = shown and db.execute(f"from {glance} where not {says_total}").fetchall()
    if not others:
        return {}
    usual = np.flatnonzero(np.mean([list(map(bool, stripped(row))) for row in others], 0) > 0.9)
    if not any(_suspect(stripped(row), usual) for row in shown):
        return {}
    query = f"select rowid, * from {table} where {says_total} order by 1 limit {literal(most)}"
    rows = db.execute(query).fetchall()
    return {row[0]: found for row in rows if (found := _suspect(stripped(row[1:]), usual))}


def _suspect(row: list[str], usual: np.ndarray) -> Suspect | None:
    """`usual` are the places that other rows fill."""
    place, word = next(((i, m) for i, m in enumerate(map(_LABEL.search, row)) if m), (0, None))
    numbers = [i for i, cell in enumerate(row) if _NUMBER.fullmatch(cell)]
    if not word or not numbers:
        return None
    label, is_full = row[place], all(row[i] for i in usual)
    labels = sum(any(map(str.isalnum, cell)) for cell in row) - len(numbers)
    # Beside other labels, Total is a company or a level. South Total and Subtotal are neither.
    if is_full and labels > 1 and re.match(TOTAL_WORDS, label, re.IGNORECASE):
        return None
    return Suspect(label, (place, word.start() > 0, word.end() < len(label), is_full), numbers)


def _proved(styles: dict[int, Style], sums: dict[int, np.ndarray]) -> list[int]:
    """One row can match by chance, so most rows of its style must match too."""
    additions = _matches(styles, sums)
    votes: dict[Style, list[int | None]] = defaultdict(list)
    for row, style in styles.items():
        if np.nan_to_num(sums[row][0]).any():
            votes[style].append(additions.get(row))
    proved = {
        style
        for style, cast in votes.items()
        if cast.count(None) <= len(cast) / 3 and sum(filter(None, cast)) >= _FEW_ADDITIONS
    }
    if proved >= {styles[row] for row in additions}:
        return list(additions)
    # The others are data, which the true totals count in.
    return _proved({row: style for row, style in styles.items() if style in proved}, sums)


def _matches(styles: dict[int, Style], sums: dict[int, np.ndarray]) -> dict[int, int]:
    """The rows that hold sums, each with the number of additions that come out right."""
    found = {}
    top = after_suspect = after_total = left_out = np.zeros((2, 1))
    after_style: dict[Style, np.ndarray] = {}
    for row, style in styles.items():
        own = sums[row][0]
        counted = np.array([np.nan_to_num(own), np.nan_to_num(own) != 0])
        above = sums[row][1:] - left_out
        # A group, a group of groups, or all rows.
        for start in (after_total, after_suspect, after_style.get(style, top), top):
            if (additions := _additions(own, *(above - start))) is not None:
                found[row], left_out = additions, left_out + counted
                after_suspect = after_total = after_style[style] = above
                break
        else:
            after_suspect = above + counted
    return found


def _additions(own: np.ndarray, total: np.ndarray, terms: np.ndarray) -> int | None:
    """None unless half of the numbers are sums: the others may be averages or shares."""
    telling = ~np.isnan(own) & ((own != 0) | (terms > 0))
    is_sum = telling & np.isclose(own, total, rtol=_ROUNDING)
    if np.isnan(own).all() or 2 * is_sum.sum() < telling.sum():
        return None
    return int(np.sum(terms[is_sum] - 1))
