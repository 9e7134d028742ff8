"""When two texts are the same cell, or the same column's name."""

import re
from collections import Counter
from collections.abc import Iterable

# No-break and wide spaces, and the full-width forms of ASCII; and what each stands for.
WIDE = "\u00a0\u2007\u202f\u3000" + "".join(map(chr, range(0xFF01, 0xFF5F)))
NARROW = "    " + "".join(map(chr, range(0x21, 0x7F)))
_ORDINARY = str.maketrans(WIDE, NARROW)


def ordinary(text: str) -> str:
    return text.translate(_ORDINARY)


def name_key(name: str) -> str:
    """Equal for names that differ only in case, width or spacing."""
    return " ".join(ordinary(name).casefold().split())


def twin_headers(columns: Iterable[str]) -> dict[str, str]:
    """SQL tells no names apart by case, so `Amount` beside `amount` goes by `Amount_2`.

    Gives the header of each such column.
    """
    names = set(columns)
    folded = {name.casefold() for name in names}
    numbered = filter(None, (re.fullmatch(r"(.+)_[1-9]", name) for name in sorted(names)))
    return {m[0]: m[1] for m in numbered if m[1] not in names and m[1].casefold() in folded}


def case_twins(names: list[str], header: list[str]) -> dict[str, str]:
    """The header of each column from which another's differs only in case."""
    cells = [cell.strip() for cell in header]
    spellings = Counter(cell.casefold() for cell in set(cells))
    return {n: cell for n, cell in zip(names, cells, strict=True) if spellings[cell.casefold()] > 1}


def matching_column(name: str, columns: Iterable[str], is_exact: bool = False) -> str | None:
    """The column of this name or header, else the only one that has it in another case."""
    named = {column: column for column in columns}
    named |= {header: column for column, header in twin_headers(named).items()}
    if name in named or is_exact:
        return named.get(name)
    matches = {column for other, column in named.items() if name_key(other) == name_key(name)}
    return matches.pop() if len(matches) == 1 else None
