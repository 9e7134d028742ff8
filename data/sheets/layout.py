"""Where the header of a grid of cells is, and what its columns are called."""

from collections.abc import Collection, Sequence

from ...spec.errors import InputError, tidy_name
from ...spec.spelling import name_key
from ...spec.table import RESERVED
from ..limits import MAX_COLUMNS

HEAD_ROWS = 100  # the header is among these


def count_filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def count_wanted(row: Sequence[str], wanted: Collection[str]) -> int:
    return len({name_key(name) for name in wanted} & {name_key(cell) for cell in row})


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int:
    """The index of the header: the first wide row, preferring one that names `wanted` columns."""
    filled = [count_filled(row) for row in rows]
    widest = max(filled)
    # Below the first full row that the table goes on from, there is only data.
    starts = (i for i, n in enumerate(filled[:-1]) if n == widest and filled[i + 1])
    last = next(starts, len(rows) - 1)
    return max(
        range(last + 1),
        key=lambda i: (count_wanted(rows[i], wanted), filled[i] > 0.7 * widest, filled[i] > 0, -i),
    )


def column_names(header: Sequence[str]) -> list[str]:
    """The names that a header's columns go by: trimmed, and all different."""
    if len(header) > MAX_COLUMNS:
        raise InputError(
            f"The table has {len(header):,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Leave some out of the export."
        )
    for name in (cell for cell in header if name_key(cell).startswith(RESERVED)):
        raise InputError(f"The column {name!r} begins with {RESERVED}, as ours do. Rename it.")
    # Of names that differ only in case, the same one is numbered in whatever order they come.
    return distinct_names([tidy_name(cell) for cell in header], by_spelling=True)


def distinct_names(header: Sequence[str], by_spelling: bool = False) -> list[str]:
    """A name for each blank, and a number after each name that came before in any case."""
    written = {cell.casefold() for cell in header}
    names, taken = list(header), set()
    for place in sorted(range(len(names)), key=lambda p: header[p].swapcase() * by_spelling):
        name = stem = header[place] or f"column_{place + 1}"
        copy = 1
        while name.casefold() in taken or (name != header[place] and name.casefold() in written):
            copy += 1
            name = f"{stem}_{copy}"
        names[place] = name
        taken.add(name.casefold())
    return names
