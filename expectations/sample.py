"""The training rows on which the costly statistics are taken."""

from dataclasses import dataclass

from ..features.training_rows import training_sample
from ..spec.config import Kind
from ..spec.table import OUTCOME
from ..sql.engine import Connection, render

MAX_ROWS = 20_000
MIN_ROWS = 2_000
MAX_CELLS = 400_000


@dataclass(frozen=True)
class Sample:
    db: Connection
    kinds: dict[str, Kind]
    where: str

    def sql(self, columns: list[str], outcome: str = OUTCOME) -> str:
        return render(
            "profile/sample",
            columns={name: self.kinds[name] for name in columns},
            outcome=(outcome, self.kinds.get(outcome, "number")),
            where=self.where,
        )


def draw_sample(db: Connection, kinds: dict[str, Kind]) -> Sample:
    """The wider the table, the fewer rows."""
    rows = max(MIN_ROWS, min(MAX_ROWS, MAX_CELLS // len(kinds)))
    return Sample(db, kinds, training_sample(db, rows))
