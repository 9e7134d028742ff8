"""How well each column alone tells an outcome: its out-of-fold R² or AUC."""

from dataclasses import replace
from typing import Any

from ...data.split import training_sample
from ...spec.table import OUTCOME
from ...sql.engine import render
from .sample import Sample

LEAK = 0.995
SUSPECT = 0.9
NEAR_LEAK = 0.98
MIN_CLASS_ROWS = 8  # chance alone can set fewer apart
ALL_ROWS = 2**62


def target_strengths(sample: Sample, columns: list[str], classes: bool) -> dict[str, float]:
    """Strongest first. No column is left out on the word of a sample."""
    found = strengths(sample, columns, OUTCOME, classes)
    everything = replace(sample, rows=training_sample(sample.labelled, ALL_ROWS))
    if everything.rows != sample.rows:
        close = [name for name in columns if found[name] >= NEAR_LEAK]
        found |= strengths(everything, close, OUTCOME, classes)
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def strengths(sample: Sample, columns: list[str], outcome: str, classes: bool) -> dict[str, float]:
    if not columns:
        return {}
    by_place = {place: found for place, found, *_ in measure(sample, columns, outcome, classes)}
    no_skill = 0.5 if classes else 0.0
    return {name: by_place.get(place, no_skill) for place, name in enumerate(columns, start=1)}


def measure(sample: Sample, columns: list[str], outcome: str, classes: bool) -> list[Any]:
    query = render(
        "profile/strength_auc" if classes else "profile/strength_r2",
        sample=sample.sql(columns, outcome),
        ordered=[sample.kinds[name] in ("number", "date") for name in columns],
        leak=LEAK,
        min_rows=MIN_CLASS_ROWS,
    )
    return sample.rows.db.execute(query).fetchall()
