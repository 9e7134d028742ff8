"""The sortable tables, as the page's script takes them."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

from ..spec.results import Figures
from .wording import METRICS, UNDEFINED, metric_text, number


class Column(TypedDict):
    label: str
    meaning: str
    numeric: bool


class Cell(TypedDict):
    text: str
    value: NotRequired[float | None]  # what a numeric column sorts by
    note: NotRequired[str]  # in small print below
    uncertain: NotRequired[bool]  # it rests on too little
    reason: NotRequired[str]  # why it is undefined


class SortableTable(TypedDict):
    columns: list[Column]
    rows: list[list[Cell]]


def column(label: str, meaning: str = "", numeric: bool = True) -> Column:
    return {"label": label, "meaning": meaning, "numeric": numeric}


def number_cell(value: float) -> Cell:
    return {"text": number(value), "value": value}


def metric_columns(metrics: Sequence[str]) -> list[Column]:
    return [column(METRICS[name].label, METRICS[name].meaning) for name in metrics]


def metric_cell(figures: Figures | None, metric: str) -> Cell:
    """An undefined figure says why."""
    if figures and (value := figures.metrics.get(metric)) is not None:
        return {"text": metric_text(metric, value), "value": value}
    reason = figures.undefined.get(metric) if figures else None
    return {"text": UNDEFINED, "value": None, "reason": reason or "not measured"}
