"""The training rows on which the costly statistics are taken."""

import uuid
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
    drawn = f"from {training_sample(labelled, rows)}"  # once: each drawing reads all rows
    return Sample(
        labelled, labelled.create("table", f"_sf_sample_{uuid.uuid4().hex}", drawn), kinds
    )
