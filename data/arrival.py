"""The date along which new rows arrive, where no `time` names it."""

from ..spec.config import Config
from ..spec.table import Dataset
from ..sql.table import Table
from .formats.kinds import name_words

FILLED = 0.9
CLEAR = 0.8  # a correlation with the rows' order, or a share of the new rows
LEAST_ROWS = 10
# Such dates move after a row is made, or have nothing to do with when it was.
_OTHER_DATES = {
    "last", "latest", "recent", "updated", "modified", "next", "birth", "birthday", "birthdate",
    "born", "dob", "due", "expiry", "expires", "expiration", "renewal", "end", "ended",
}  # fmt: skip
_CLOSING_DATES = {"close", "closed", "closing", "resolved", "completed", "shipped", "delivered"}


def arrival_column(rows: Table, config: Config, dataset: Dataset, stored: str | None) -> str | None:
    """`time`, or else the date in which the new rows are the latest, or by which the file is
    sorted, or the champion's (`stored`), or the first that the rows do not speak against."""
    if config.time:
        return config.time
    dates = [
        name
        for name, column in dataset.formats.items()
        if column.kind == "date" and name not in (config.target, config.outcome_time)
        if _OTHER_DATES.isdisjoint(name_words(name))
    ]
    if not dates:
        return None
    measured = rows.run("split/arrival", columns=dates, least_rows=LEAST_ROWS).fetchall()[0]
    ranks = {}
    for name, found in zip(dates, measured, strict=True):
        later, is_sorted = found["later"], (found["order"] or 0) >= CLEAR
        is_possible = later is None or later >= CLEAR or is_sorted or name == stored
        if is_possible and found["filled"] >= FILLED and found["varies"]:
            opens = _CLOSING_DATES.isdisjoint(name_words(name))
            ranks[name] = (opens, (later or 0) >= CLEAR, is_sorted, name == stored)
    return max(ranks, key=ranks.__getitem__, default=None)
