"""The numbers and sentences of the sections "Why it happened" and "Segments"."""

from typing import Any

import numpy as np

from ..advice.explain.groups import Contrast, Grouping, GroupStudy
from ..advice.explain.labels import date_text, is_date
from ..spec.config import Task
from ..spec.results import Segment, TrainResult
from ..spec.table import Target
from .drivers import output_labels, output_text
from .opening import main_metrics
from .tables import Cell, SortableTable, column, metric_cell, metric_columns, number_cell
from .wording import number, percent

MOST_BARS = 10
MOST_DOUBTS = 40
DOUBT_ROWS = 10  # smaller groups would top the list by chance
SURE_ROWS = 30  # a segment's figures are uncertain on fewer holdout rows
SURE_CASES = 5  # or on fewer of either of two classes


def group_charts(result: TrainResult, study: GroupStudy, target: Target) -> dict[str, Any]:
    return {
        "groupings": [
            {
                "name": grouping.name,
                "groups": [
                    _group(study, grouping, place, target) for place in range(len(grouping.labels))
                ],
            }
            for grouping in study.groupings
        ],
        "doubts": _doubts(study, target),
        "segments": _segments(result) if result.segments else None,
    }


def _group(study: GroupStudy, grouping: Grouping, place: int, target: Target) -> dict[str, Any]:
    overall, actual = grouping.overall[place], grouping.actual[place]
    shares = grouping.shares[place]
    steps = sorted(zip(study.drivers, shares.tolist(), strict=False), key=lambda s: -abs(s[1]))
    label, output = grouping.labels[place], output_labels(target)[grouping.output[place]]
    what = f"the share with {output} is" if target.classes else f"{output} averages"
    summary = (
        f"Where {grouping.name} is {label} ({grouping.rows[place]:,.0f} rows), {what} "
        f"{output_text(target, actual)}, against {output_text(target, overall)} overall."
    )
    if steps and steps[0][1]:
        summary += f" What pushes it {'up' if steps[0][1] > 0 else 'down'} most is {steps[0][0]}."
    if abs(shares[-1]) > 1e-9 * np.abs(shares).sum():
        steps.append(("Other columns", shares[-1]))
    return {
        "label": label,
        "output": output,
        "overall": overall,
        "actual": actual,
        "steps": [*steps, ("Not explained", actual - overall - shares.sum())],
        "summary": summary,
        "differences": {
            "columns": [column(name, numeric=False) for name in ("Driver", "Group", "Others")],
            "rows": [_difference(contrast, place) for contrast in grouping.contrasts],
        },
    }


def _difference(contrast: Contrast, place: int) -> list[Cell]:
    feature, values = contrast.feature, (contrast.inside[place], contrast.outside[place])
    if contrast.levels is not None:
        note, texts = f"is {feature.levels[contrast.levels[place]]}", [percent(v) for v in values]
    else:
        write = (lambda days: date_text(days // 1)) if is_date(feature) else number
        note, texts = "on average", ["all blank" if np.isnan(v) else write(v) for v in values]
    return [{"text": feature.name, "note": note}, {"text": texts[0]}, {"text": texts[1]}]


def _doubts(study: GroupStudy, target: Target) -> SortableTable:
    places = [(g, int(p)) for g in study.groupings for p in np.flatnonzero(g.rows >= DOUBT_ROWS)]
    places.sort(key=lambda pair: -pair[0].doubt[pair[1]])
    doubt, error = (
        ("Doubt", "Classed wrongly") if target.classes else ("Interval width", "Average miss")
    )

    def cell(value: float) -> Cell:
        return {"text": output_text(target, value), "value": value}

    return {
        "columns": [column("Group", numeric=False), column("Rows"), column(doubt), column(error)],
        "rows": [
            [
                {"text": f"{grouping.name} is {grouping.labels[place]}"},
                number_cell(grouping.rows[place]),
                cell(grouping.doubt[place]),
                cell(grouping.error[place]),
            ]
            for grouping, place in places[:MOST_DOUBTS]
        ],
    }


def _segments(result: TrainResult) -> dict[str, Any]:
    segments, metrics = sorted(result.segments, key=lambda s: -s.rows), main_metrics(result)
    table: SortableTable = {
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
    largest = [
        {"label": s.value, "rows": s.rows, "model": s.model, "gain": s.gain}
        for s in segments[:MOST_BARS]
    ]
    return {"table": table, "largest": largest}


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
