"""Rows and columns that repeat each other."""

import math

from ...data.split import Labelled
from ...sql.engine import ident
from ..checks import Check, Rule, or_none_found, quoted
from ..profile import pairs
from ..profile.shapes import Distribution
from .findings import Screening

# fmt: off
COPIES = Rule("Duplicate rows", "duplicate_rows",
    remedy="Copies count twice in the fit: remove them if they are a mistake.")
REPEATS = Rule("Columns that follow each other", "duplicate_columns",
    remedy="Such columns share one effect; for clearer explanations, --ignore one of them.")
DUPLICATES = Rule("Duplicate columns", "duplicate_columns",
    remedy="A duplicate is left out unless the configuration needs it; --keep restores it.")
# fmt: on


def exclude_duplicates(found: Screening, labelled: Labelled, protected: set[str]) -> None:
    config = labelled.config
    needed = protected.union(*config.combinations, *(h.by for h in config.history.values()))
    originals: dict[tuple[str, int | None], str] = {}
    for name in sorted(found.features, key=lambda name: name not in needed):
        original = originals.setdefault((labelled.kinds[name], found.columns[name].checksum), name)
        differs = f"{ident(original)} is distinct from {ident(name)}"
        if original != name and not labelled.rows.count(differs):
            found.duplicates[name] = original
            if name not in needed:
                found.excluded[name] = f"a duplicate of {original!r}"


def repeated_rows(found: Screening, labelled: Labelled, shapes: dict[str, Distribution]) -> Check:
    columns, target = labelled.dataset.formats, found.target.column
    counts = labelled.rows.run("profile/copies", columns=[n for n in columns if n != target])
    copies, disagreeing = counts.fetchall()[0]
    chances = (max(shapes[name].repeat_chance, found.rows**-2) for name in columns)
    expected = found.rows**2 / 2 * math.prod(chances)
    # Related columns repeat more often than independent ones, but then outcomes disagree too.
    related = 10 * disagreeing * shapes[target].repeat_chance
    most = int(3 * expected + related + 4 * math.sqrt(expected + related))
    limit = f"at most {min(most, found.rows):,}, which chance explains"
    evidence = f"{copies:,} rows repeat another in every column"
    return Check(COPIES, [], f"{copies:,} rows", limit, copies > most, evidence)


def repeated_columns(
    found: Screening, matrix: pairs.NumericSample | None, shapes: dict[str, Distribution]
) -> list[Check]:
    if matrix:
        labels, codes = matrix.labels, [n for n in matrix.numbers if shapes[n].is_whole]
        found.collinear = pairs.collinear_pairs(matrix, matrix.numbers)
        found.determines = pairs.determining_pairs(matrix, labels, labels + codes)
        found.determines += pairs.determining_pairs(matrix, codes, labels)
    checks = [
        DUPLICATES.found(names, "equal in every row", f"{quoted(names)} are equal in every row")
        for names in ([original, copy] for copy, original in found.duplicates.items())
    ]
    for names, strength in found.collinear:
        measured, limit = f"correlation {strength:.3f}", f"under {pairs.COLLINEAR}"
        evidence = f"{quoted(names)} are collinear ({measured})"
        checks.append(Check(REPEATS, names, measured, limit, True, evidence))
    for names, _ in found.determines:
        evidence = "{!r} determines {!r}".format(*names)
        checks.append(REPEATS.found(names, "the first determines the second", evidence))
    first: dict[frozenset[str], Check] = {}
    for check in checks:
        first.setdefault(frozenset(check.columns), check)
    return or_none_found(first.values(), DUPLICATES, REPEATS)
