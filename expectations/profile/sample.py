"""The training rows on which the costly statistics are taken."""

from dataclasses import dataclass

from ...data.split import training_sample
from ...spec.config import Kind
from ...spec.table import OUTCOME
from ...sql.engine import render
from ...sql.table import Table

MAX_ROWS = 20_000
MIN_ROWS = 2_000
MAX_CELLS = 400_000


@dataclass(frozen=True)
class Sample:
    labelled: Table  # all rows
    rows: Table
    kinds: dict[str, Kind]

    def sql(self, columns: list[str], outcome: str = OUTCOME) -> str:
        return render(
            "profile/sample",
            columns={name: self.kinds[name] for name in columns},
            outcome=(outcome, self.kinds.get(outcome, "number")),
            source=self.rows,
        )


def draw_sample(labelled: Table, kinds: dict[str, Kind]) -> Sample:
    """The wider the table, the fewer rows."""
    rows = max(MIN_ROWS, min(MAX_ROWS, MAX_CELLS // len(kinds)))
    return Sample(labelled, training_sample(labelled, rows), kinds)
