"""Rows that have multiplied since the champion, as after a join on a key that is not unique."""

from typing import Any

from ...bundle.manifest import Manifest
from ...data.formats.survey import UNIQUE_SHARE
from ...data.seen import Seen
from ...data.split import Labelled
from ...sql.engine import ident
from ..checks import Check, Rule

LEAST_ROWS = 20
MOST_SHARE = 0.2  # of the rows that were added; exports may overlap a little

COPIES = Rule(
    "Contract: copied rows",
    "duplicate_rows",
    "Check the joins and what was appended, or pass --accept-data if the rows are real.",
    stops=True,
)


def copied_rows(labelled: Labelled, champion: Manifest, seen: Seen) -> Check:
    """`seen` has the prints of the champion's rows."""
    rows, before = labelled.dataset.rows_used, len(seen)
    shared = [name for name in champion.dataset.formats if name in labelled.dataset.formats]
    growth = max(rows / before, 1)
    if labelled.split.numbered:
        # Equal rows are natural here, but not that every row comes the same number of times.
        found = _count(labelled, [*map(ident, shared)])
        times = found["times"] if found["groups"] >= LEAST_ROWS else 1
        copies = rows - rows // times if growth >= 0.9 * times else 0
    else:
        # By chance, copies grow with the square of the rows.
        prints = seen.table(labelled.rows.db).select("distinct _sf_print")
        usual = (before - len(prints)) * growth**2
        copies = _beyond_chance(labelled, ["_sf_print"], usual)
    named = {labelled.config.id, champion.split.id}  # such an id is meant to repeat
    for name in shared:
        if champion.dataset.formats[name].kind == "id" and name not in named:
            # A customer may return on another date. An order does not, with other cells or not.
            beside = [labelled.split.arrival] if labelled.split.arrival else shared
            key = [*map(ident, {name, *beside} - {labelled.config.target})]
            usual = (1 - UNIQUE_SHARE) * rows
            copies = max(copies, _beyond_chance(labelled, key, usual, ident(name)))
    added = max(rows - before, labelled.rows.count("_sf_new"))
    most = int(max(LEAST_ROWS, MOST_SHARE * added))
    evidence = (
        f"Rows seem doubled: about {copies:,} of the {rows:,} labelled rows are copies of others, "
        "which the champion's data did not have"
    )
    return Check(COPIES, [], f"{copies:,} rows", f"at most {most:,}", copies > most, evidence)


def _beyond_chance(labelled: Labelled, key: list[str], usual: float, filled: str = "1") -> int:
    """Rows that are alike by nature also disagree in their outcome, as often as any two rows."""
    found = _count(labelled, key, filled)
    agreeing = min(found["agreement"], 0.99)
    return max(
        int(found["copies"] - usual - 2 * found["disagreeing"] * agreeing / (1 - agreeing)), 0
    )


def _count(labelled: Labelled, key: list[str], filled: str = "1") -> dict[str, Any]:
    rows = labelled.rows.where(f"{filled} is not null")
    return rows.records("profile/multiplied", key=key)[0]
