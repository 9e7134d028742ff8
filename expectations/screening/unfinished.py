"""Signs of rows that are still open: a class that says so, or a column that only the rest have."""

from ...data.formats.labels import label_key
from ...data.split import Labelled
from ...sql.engine import ident
from ..checks import Checks, Rule, quoted
from ..profile.strength import LEAK
from .findings import Screening
from .leakage import LEAKED

MIN_OPEN_ROWS = 10
BY_CHANCE = 1e-6  # that a column's blanks fall on all the open rows
FILLED_LATE = "leakage: blank until the outcome is known"
ENDS_DURATION = "leakage: the date on which the outcome's duration ends"
OPEN_WORDS = {
    "open", "opened", "engaging", "prospecting", "prospect", "qualification", "qualifying",
    "proposal", "negotiation", "negotiating", "pending", "in progress", "in process", "ongoing",
    "processing", "in review", "under review", "on hold", "waiting", "awaiting", "in transit",
    "unresolved", "undecided", "unfinished", "not started", "tbd",
}  # fmt: skip

LATE = Rule("Filled only with the outcome", "leakage", LEAKED.remedy)


def exclude_late(found: Screening, labelled: Labelled, protected: set[str]) -> None:
    """Such as a deal's closing date: the open deals, which are the rows to score, have none."""
    names = [name for name in found.features if name not in protected]
    dataset, late = labelled.dataset, []
    if dataset.rows_read - dataset.rows_used >= MIN_OPEN_ROWS:
        rows, *shares = labelled.derived.run(
            "profile/open_rows",
            columns=names,
            arrival=labelled.split.arrival,
            labelled=labelled.rows,
        ).fetchall()[0]
        for name, share in zip(names, shares, strict=True):
            blank = 1 - found.columns[name].filled / found.rows
            if rows >= MIN_OPEN_ROWS and blank <= 0.5 and share <= 0.01 and blank**rows < BY_CHANCE:
                late.append(name)
    # Rows that lack most of their cells are stubs, which no one is waiting to score.
    if labelled.config.outcomes or len(late) <= len(found.features) / 2:
        found.excluded |= dict.fromkeys(late, FILLED_LATE)
    found.excluded |= dict.fromkeys(_duration_ends(found, labelled, protected), ENDS_DURATION)


def late_columns(found: Screening) -> Checks:
    for name, why in found.excluded.items():
        if why == FILLED_LATE:
            where = "blank in the rows with no outcome yet"
            yield LATE.found([name], where, f"{name!r} is {where}")
        elif why == ENDS_DURATION:
            what = f"another date plus {found.target.column!r}"
            yield LATE.found([name], what, f"{name!r} is {what}")


def open_classes(found: Screening, labelled: Labelled) -> Checks:
    """Open beside Closed is a question of its own; beside Won and Lost, it is no answer yet."""
    target = found.target
    waiting = [label for label in target.classes if _words(label) in OPEN_WORDS]
    final = [label for label in target.classes if label not in waiting]
    if waiting and len(final) >= 2 and not labelled.config.outcomes:
        remedy = (
            f"If so, set outcomes = {final!r} in the config file: the other rows are then scored, "
            "and not learnt from."
        )
        evidence = f"In {target.column!r}, {quoted(waiting)} may mean that there is no outcome yet"
        rule = Rule("Unfinished outcomes", "maturity", remedy)
        yield rule.found([target.column], quoted(waiting), evidence)


def _words(label: str) -> str:
    return label_key(label).replace("_", " ").replace("-", " ")


def _duration_ends(found: Screening, labelled: Labelled, protected: set[str]) -> list[str]:
    """Dates that lie as far after the row's arrival as the target says, in whatever unit."""
    start = labelled.split.arrival
    ends = [
        n for n in found.features if labelled.kinds[n] == "date" and n not in {start, *protected}
    ]
    if found.target.classes or not ends or not start or labelled.kinds[start] != "date":
        return []
    spans = (f"corr(epoch({ident(end)}) - epoch({ident(start)}), _sf_outcome)" for end in ends)
    fits = labelled.rows.select(", ".join(spans)).fetchall()[0]
    return [end for end, fit in zip(ends, fits, strict=True) if (fit or 0) >= LEAK]
