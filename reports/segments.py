"""The segments' table, and the segments that differ most."""

from typing import Any

from ..advice.explain.groups import GroupStudy
from ..spec.config import Task
from ..spec.results import Segment, TrainResult
from ..spec.table import Target
from .drivers import output_labels
from .groups import SURE_ROWS, most_different
from .opening import main_metrics
from .tables import Cell, SortableTable, column, metric_cell, metric_columns, number_cell
from .wording import percent

MOST_BARS = 10
SURE_CASES = 5  # a segment's figures are uncertain on fewer of either of two classes


def segment_charts(
    result: TrainResult, study: GroupStudy, columns: list[str], target: Target
) -> dict[str, Any] | None:
    """`columns` make the segments."""
    if not result.segments:
        return None
    segments = sorted(result.segments, key=lambda segment: (-segment.gain, -segment.rows))
    return {
        "table": _table(result, segments),
        "gaps": _gaps(study, columns, target),
        "gains": [
            {"label": segment.value, "model": segment.model, "gain": segment.gain}
            for segment in segments[:MOST_BARS]
            if segment.gain
        ],
    }


def _gaps(study: GroupStudy, columns: list[str], target: Target) -> list[dict[str, Any]]:
    found = next((one for one in study.groupings if one.columns == columns), None)
    if not found:
        return []
    gaps, outputs = found.actual - found.overall, output_labels(target)
    chosen = most_different(found)[:MOST_BARS]
    return [
        {"label": found.labels[at], "output": outputs[found.output[at]], "gap": gaps[at]}
        for at in sorted(chosen, key=lambda at: -gaps[at])
    ]


def _table(result: TrainResult, segments: list[Segment]) -> SortableTable:
    metrics = main_metrics(result)
    return {
        "columns": [
            column("Segment", numeric=False),
            column("Served by", numeric=False),
            column("All rows", "The segment's training and holdout rows together."),
            column("Gain", "The share of the global model's loss that this choice saves."),
            column("Holdout rows", "The rows on which the figures to the right were measured."),
            *metric_columns(metrics),
        ],
        "rows": [
            [
                {"text": segment.value},
                {"text": segment.model.capitalize(), "note": segment.reason},
                number_cell(segment.rows),
                {"text": percent(segment.gain), "value": segment.gain},
                *_holdout_cells(segment, metrics, result.task),
            ]
            for segment in segments
        ],
    }


def _holdout_cells(segment: Segment, metrics: list[str], task: Task) -> list[Cell]:
    """The count of the segment's holdout rows, and the figures that rest on them."""
    rows = segment.metrics.get("observations") or 0
    cells = [number_cell(rows), *(metric_cell(segment, name) for name in metrics)]
    if rows and (lack := _lack(segment, rows, task)):
        cells[0]["note"] = f"uncertain: {lack}"
        for cell in cells[1:]:
            cell["uncertain"] = cell["value"] is not None
    return cells


def _lack(segment: Segment, rows: float, task: Task) -> str | None:
    if rows < SURE_ROWS:
        return "few rows"
    if task == "binary" and segment.confusion:
        for name, counts in zip(("negatives", "positives"), segment.confusion, strict=True):
            if sum(counts) < SURE_CASES:
                return f"under {SURE_CASES} {name}"
    return None
