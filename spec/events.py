"""What a version stores of a related table of events, and the columns that it derives from it."""

from typing import Literal

from pydantic import BaseModel

from .table import ColumnFormat

DAY = 86_400  # dates count in seconds, so that the edge of a window is exact
Statistic = Literal[
    "count", "occasions", "total", "mean", "since_last", "since_first", "pace", "overdue"
]


class EventColumn(BaseModel):
    """One summary of the events before a row.

    occasions  the number of different times among them
    pace       the count, or the total of `amount`, in the window over what is usual for the key
    overdue    the time since the last event, over the usual time between two occasions
    """

    name: str
    statistic: Statistic
    window: float | None = None  # without one: all earlier events
    amount: str | None = None  # a column of numbers
    kind: tuple[str, str] | None = None  # only the events with this value in this column

    @property
    def grows(self) -> bool:
        """With the length of the history."""
        return self.window is None and self.statistic not in ("mean", "overdue")

    @property
    def needs_all_events(self) -> bool:
        return self.window is None or self.statistic == "pace"


class Rhythm(BaseModel):
    """When a feed had events, in days or in the unit of its time."""

    first: float = 0
    last: float = 0
    longest_gap: float = 1
    holes: list[tuple[float, float]] = []  # silences too long to be a habit, by their two ends
    repeats: float = 1  # events that share a key and a time
    events: int = 0  # up to the end of `last`

    @property
    def odd_silence(self) -> float:
        """Any longer one is unlike the feed."""
        return 2 * self.longest_gap + 1


class EventTable(BaseModel):
    name: str
    on: dict[str, str]  # from the rows' key columns to the events'
    time: str
    formats: dict[str, ColumnFormat]  # of the events' columns. A key has the format of the rows'.
    # What a date stands for, if not a moment. An event may be anywhere in it, so counts after it.
    grain: Literal["day", "week", "month", "quarter", "year"] | None = None
    left_out: list[tuple[str, str]] = []  # the kinds that leak, as a column and its value
    rhythm: Rhythm = Rhythm()
    # Of the kinds that came without a long break until the end, so that their absence would tell.
    steady_kinds: list[tuple[tuple[str, str], Rhythm]] = []
    tick: float = 1  # times since an event count in whole ticks
    columns: list[EventColumn] = []

    @property
    def is_dated(self) -> bool:
        return self.formats[self.time].kind == "date"

    @property
    def unit(self) -> int:
        return DAY if self.is_dated else 1

    @property
    def keys(self) -> dict[str, ColumnFormat]:
        """Of the rows."""
        return {ours: self.formats[theirs] for ours, theirs in self.on.items()}

    @property
    def kinds(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys(one.kind for one in self.columns if one.kind))

    @property
    def read(self) -> dict[str, ColumnFormat]:
        """The columns of the events that are in use."""
        used = {self.time, *self.on.values(), *(one.amount for one in self.columns)}
        used |= {column for column, _ in (*self.left_out, *self.kinds)}
        return {name: format for name, format in self.formats.items() if name in used}

    def keeping(self, names: set[str]) -> "EventTable":
        table = self.model_copy(update={"columns": [c for c in self.columns if c.name in names]})
        table.steady_kinds = [one for one in self.steady_kinds if one[0] in table.kinds]
        return table
