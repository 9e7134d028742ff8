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
]  # fmt: skip


class Alert(BaseModel):
    """A finding. The message gives the evidence and the remedy."""

    kind: AlertKind
    columns: list[str]
    message: str


class ColumnFormat(BaseModel):
    """How a column's cells become values. Learnt once, and stored with the model."""

    kind: Kind


class Target(BaseModel):
    column: str
    task: Task
    # In the training file's own spelling. For a binary target: [negative, positive].
    classes: list[str] = []


class Dataset(BaseModel):
    """The facts about the tables `raw` and `typed`."""

    rows_read: int
    rows_used: int
    fingerprint: str
    formats: dict[str, ColumnFormat]  # every column of `typed`, the target too, in source order
    target: Target
    alerts: list[Alert] = []
