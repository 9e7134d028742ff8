"""What is known about a table once it has been read."""

from typing import Literal

from pydantic import BaseModel

from .config import Kind, Task

# Our own columns in DuckDB tables. A source may not use the prefix.
RESERVED = "_sf_"
ROW = "_sf_row"  # the row's place in the source, from 0
OUTCOME = "_sf_outcome"  # the target as a number, or as its index in `Target.classes`
WARNING = "_sf_warning"  # what could not be read in a row to score

AlertKind = Literal[
    "cardinality", "outliers", "duplicate_columns", "duplicate_rows", "leakage", "missing",
    "constant", "imbalance", "drift", "reading", "letter_case", "fairness", "filter", "quality",
    "expectation", "maturity", "decay",
]  # fmt: skip


class Alert(BaseModel):
    """A finding. The message gives the evidence and the remedy."""

    kind: AlertKind
    columns: list[str]
    message: str


class ColumnFormat(BaseModel):
    """How a column's cells become values. Learnt once, and stored with the model."""

    kind: Kind
    twin: str | None = None  # the column's header, where another differs from it only in case
    missing: list[str] = []  # the values that stand for a blank
    decimal: Literal[".", ","] | None = None  # None: no cell showed it, and a point is assumed
    # The cells had no percent sign. `counts_percent`: by their size, 10% would have been 10.
    is_bare: bool = False
    counts_percent: bool = False
    # Of durations, which are read in seconds: what the 3 of 3:45 counts.
    duration: Literal["hours", "minutes"] | None = None
    date_patterns: list[str] = []  # strptime patterns; ISO 8601 is always read
    date_words: dict[str, str] = {}  # what each word is to the patterns: "Mar" for "märz"
    is_days: bool = False  # a date stands for a day, so a zone does not move it to another
    zone: str = "UTC"  # on whose clock a time with an offset is read
    is_narrowed: bool = False  # labels have ordinary spaces and letters, unlike those of 0.1.0
    has_codes: bool = False  # some labels are numbers, so 7.0 is the label 7
    code_width: int = 0  # the digits of zero-padded codes, so 7 is the label 007
    spellings: dict[str, str] = {}  # from other ways to write a label, in lower case, to the label


class Target(BaseModel):
    column: str
    task: Task
    # In the training file's own spelling. For a binary target: [negative, positive].
    classes: list[str] = []


class Dataset(BaseModel):
    """The facts about a table that has been read."""

    rows_read: int
    rows_used: int
    rows_young: int = 0  # more have an outcome, but are too young for it to count
    fingerprint: str
    formats: dict[str, ColumnFormat]  # every column, the target too, in source order
    target: Target
    padded: dict[str, str] = {}  # a column's name as it is written, where that has stray spaces
    events: dict[str, dict[str, ColumnFormat]] = {}  # the formats of each related table
    alerts: list[Alert] = []
