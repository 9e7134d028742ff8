"""What a column is: a number, a date, a category, an id or free text."""

import re

from ...spec.config import Kind
from ...spec.table import ColumnFormat
from .survey import UNIQUE_SHARE, CellCounts, Survey

_FEW_ROWS = 20  # among fewer, values are often all different by chance
_FEW_NUMBERS = 12
_CODE_WORDS = {"id", "code", "zip", "zipcode", "postcode", "sku", "uuid"}
_MONTH_WORDS = {"month", "period", "date", "yearmonth", "yyyymm", "ym"}
_WEEK_WORDS = {"week", "yearweek", "yyyyww"}
_MONTH, _WEEK = "%Y%m", "%G%V"
_FISCAL_PERIODS = 16  # some ledgers number their closing entries as months 13 to 16
KEY_WORDS = _CODE_WORDS | {"key", "no", "nr", "number", "index", "rownames", "row"}


def is_mostly_numbers(found: CellCounts, stored: ColumnFormat | None, is_needed: bool) -> bool:
    """Words among numbers are blanks, but 1, 2, 3 and "4+" are the levels of a category."""
    words, odd = found.filled - found.markers - found.numbers, stand_ins(found)
    share, are_few = words / max(words + found.numbers, 1), found.different_numbers <= _FEW_NUMBERS
    if stored and stored.kind == "number":
        return found.numbers > 0 and (bool(odd) or share <= 0.2)
    was_label = stored and stored.kind == "category"
    is_bounded = found.dressed_example.startswith(tuple("<>≤≥"))  # <5 and >5 are not one number
    are_levels = was_label or (are_few and (is_bounded or is_needed or words))
    if not found.numbers or ((found.duration or is_bounded) and are_levels):
        return False
    # Beside a few numbers, two words are levels, which one blank would merge. So is one word among
    # classes or segments, and stray digits do not outweigh it.
    is_one_word = len({word.lower() for word in odd}) == 1 and not re.search(r"\d", odd[0])
    is_scale = is_one_word and found.different_numbers > 2 and share < 0.95 and not is_needed
    if odd and not was_label and (not are_few or is_scale):
        return True
    if are_few:
        return share <= (0.1 if words <= 3 else 0.02)
    return share <= (0.2 if found.different - found.different_numbers <= 8 else 0.05)


def stand_ins(found: CellCounts) -> list[str]:
    """The one or two words, such as "withheld", that stand where a number is lacking."""
    return found.strays if len({word.lower() for word in found.strays}) <= 2 else []


def is_mostly_dates(found: CellCounts, read: int) -> bool:
    """Words among dates are blanks, but seasons from 2010-11 to 2014-15 are not months."""
    is_most = read > 0 and read >= 0.8 * (found.filled - found.markers)
    return is_most and found.date_like - read <= max(0.05 * read, 1)


def may_be_numeric_dates(found: CellCounts, name: str, stored: ColumnFormat | None) -> bool:
    """20240131, or a spreadsheet's 45322 in a column that is called a date, or was one."""
    is_compact = found.whole and found.low >= 1900_01_01 and found.high <= 2100_12_31
    is_date = last_word(name) == "date" or (stored is not None and stored.kind == "date")
    return is_compact or (is_date and found.low >= 20_000 and found.high <= 60_000)


def period_pattern(
    cells: Survey, name: str, stored: ColumnFormat | None, is_time: bool
) -> str | None:
    """The pattern to try on numbers such as 202403, where the column's name or role suggests it."""
    found, words = cells.columns[name], set(name_words(name))
    if not (found.whole and found.low >= 1900_01 and found.high <= 2100_53):
        return None
    if stored and stored.date_patterns in ([_MONTH], [_WEEK]):
        return stored.date_patterns[0]
    if words & _WEEK_WORDS:
        return _WEEK
    if not (is_time or words & _MONTH_WORDS):
        return None
    periods = {cell[4:6] for cell in cells.levels(name)}
    return _WEEK if len(periods) > _FISCAL_PERIODS else _MONTH


def holds_codes(found: CellCounts) -> bool:
    """Digits that a number would not keep: leading zeros, or more than a float holds."""
    has_lost_digits = found.zero_led or found.long_digits > found.numbers / 2
    return bool(has_lost_digits) and found.whole and found.low >= 0


def number_kind(cells: Survey, name: str, stored: ColumnFormat | None) -> Kind:
    """Whole numbers may count the rows, or be codes where the column's name says so."""
    found = cells.columns[name]
    if stored and (stored.kind == "number" or (stored.has_codes and found.whole)):
        return stored.kind
    if not found.whole or found.low < 0:
        return "number"
    word = last_word(name)
    is_dense = 0.9 <= found.numbers / (found.high - found.low + 1) <= 1
    may_be_key = found.numbers >= _FEW_ROWS and (is_dense or word in KEY_WORDS)
    if may_be_key and cells.count_different(name) >= UNIQUE_SHARE * found.numbers:
        return "id"
    return "category" if word in _CODE_WORDS else "number"


def label_kind(found: CellCounts, stored: ColumnFormat | None) -> Kind:
    if stored and stored.kind in ("category", "id", "text"):
        return stored.kind
    if found.filled < _FEW_ROWS:
        return "category"
    share = found.different / found.filled
    is_prose = found.gaps >= 3 * found.filled or found.characters >= 80 * found.filled
    if is_prose and share > 0.5:
        return "text"
    return "id" if share >= UNIQUE_SHARE else "category"


def last_word(name: str) -> str:
    """The id of customer_id, Customer ID and customerID, but not of paid."""
    return "".join(name_words(name)[-1:])


def name_words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)]
