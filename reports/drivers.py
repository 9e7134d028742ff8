"""The numbers and sentences of the importance and dependence charts."""

from datetime import datetime
from typing import Any

import numpy as np

from ..advice.explain.dependence import Dependence
from ..advice.explain.drivers import Drivers
from ..spec.table import Target
from .wording import cell_value, number, percent

FEWEST_BARS, MOST_BARS = 5, 20
MOST_CURVES = 80
MOST_CLASSES = 6


def driver_charts(drivers: Drivers, target: Target, levers: list[str]) -> dict[str, Any]:
    return {
        "importance": [
            {"column": e.column, "share": e.share, "clear": e.is_clear, "lever": e.column in levers}
            for place, e in enumerate(drivers.effects)
            if place < (MOST_BARS if e.matters else FEWEST_BARS) or e.column in levers
        ],
        "dependences": [
            _dependence(dependence, target) | {"lever": dependence.column in levers}
            for dependence in drivers.dependences
        ],
    }


def output_labels(target: Target) -> list[str]:
    """The names of what `advice.explain.probe.expected` gives."""
    classes = target.classes[int(target.task == "binary") :]
    return [f"{target.column} = {label}" for label in classes] or [target.column]


def output_text(target: Target, value: float) -> str:
    return percent(value) if target.classes else number(value)


def _dependence(dependence: Dependence, target: Target) -> dict[str, Any]:
    labels, means = output_labels(target), dependence.means
    moved = np.argsort(-np.ptp(means, axis=0), kind="stable")[:MOST_CLASSES]
    members = [dependence.clusters == k for k in range(dependence.clusters.max() + 1)]
    return {
        "column": dependence.column,
        "ordered": dependence.ordered,
        "values": [str(v) if isinstance(v, datetime) else v for v in dependence.values],
        "output": labels[dependence.output],
        "average": {"label": "Average", "values": means[:, dependence.output]},
        "classes": [{"label": labels[output], "values": means[:, output]} for output in moved],
        "clusters": [
            {
                "label": f"Cluster {place}: {member.mean():.0%} of rows",
                "values": dependence.curves[member].mean(axis=0),
                "curves": dependence.curves[:MOST_CURVES][member[:MOST_CURVES]],
            }
            for place, member in enumerate(members, 1)
        ],
        "summary": _summary(dependence, target),
        "clustering": (
            f"The rows respond to {dependence.column} in {len(members)} different ways, so the "
            "average does not tell the whole story."
            if len(members) > 1
            else f"The rows respond to {dependence.column} in much the same way."
        ),
    }


def _summary(dependence: Dependence, target: Target) -> str:
    means = dependence.means[:, dependence.output]
    label = output_labels(target)[dependence.output]
    what = f"the chance of {label}" if target.classes else f"the predicted {label}"
    low, high = (output_text(target, value) for value in (means.min(), means.max()))
    if low == high:
        return f"Changing {dependence.column} leaves {what} at {low} on average."
    at_low, at_high = (_value_text(dependence.values[i]) for i in (means.argmin(), means.argmax()))
    return (
        f"Of the values shown, {what} is lowest ({low}) when {dependence.column} is {at_low}, "
        f"and highest ({high}) when it is {at_high}."
    )


def _value_text(value: Any) -> str:
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return cell_value(value) if isinstance(value, float) else str(value)
