"""The numbers and sentences of the importance and dependence charts."""

from datetime import datetime
from typing import Any

import numpy as np

from ..advice.explain.dependence import Dependence
from ..advice.explain.drivers import Drivers
from ..bundle.figures import cell_text, significant
from ..features.recipe import Text
from ..spec.features import Phrase
from ..spec.table import Target
from .names import Names
from .wording import cell_value, number, percent

FEWEST_BARS, MOST_BARS = 5, 20
MOST_CURVES = 80
MOST_CLASSES = 6
TOLD_DRIVERS = 3
SLIGHT = 0.02  # of the widest swing: such a curve is flat, and has no direction to tell
STEADY = 0.8  # of a curve's swing lies between its ends, where it has one direction


def driver_charts(
    drivers: Drivers, target: Target, levers: list[str], names: Names
) -> dict[str, Any]:
    return {
        "importance": [
            {
                "column": names(e.column),
                "share": e.share,
                "clear": e.is_clear,
                "lever": e.column in levers,
            }
            for place, e in enumerate(drivers.effects)
            if place < (MOST_BARS if e.matters else FEWEST_BARS) or e.column in levers
        ],
        "dependences": [
            _dependence(dependence, target, names(dependence.column))
            | {"lever": dependence.column in levers}
            for dependence in drivers.dependences
        ],
    }


def output_labels(target: Target) -> list[str]:
    """The names of what `advice.explain.probe.expected` gives."""
    classes = target.classes[int(target.task == "binary") :]
    return [f"{target.column} = {label}" for label in classes] or [target.column]


def output_text(target: Target, value: float) -> str:
    return percent(value) if target.classes else number(value)


def output_name(target: Target, output: int) -> str:
    label = output_labels(target)[output]
    return f"the chance of {label}" if target.classes else f"the predicted {label}"


def change_text(target: Target, change: float) -> str:
    return f"{100 * change:.1f} percentage points" if target.classes else number(change)


def directions(
    drivers: Drivers, texts: list[Text], target: Target, names: Names
) -> list[tuple[str, str]]:
    """The clearest drivers, each with the way in which it moves the prediction."""
    swings = [(one, np.ptp(one.means[:, one.output])) for one in drivers.dependences]
    least = SLIGHT * max((swing for _, swing in swings), default=0)
    told = {one.column: _direction(one, target) for one, swing in swings if swing > least}
    told |= {text.column: _mention(text.phrases[0], target) for text in texts if text.phrases}
    clear = [one.column for one in drivers.effects if one.is_clear and one.column in told]
    return [(names(column), told[column]) for column in clear[:TOLD_DRIVERS]]


def _mention(phrase: Phrase, target: Target) -> str:
    label = phrase.label or "".join(target.classes[1:2])
    what = f"the share with {target.column} = {label}" if label else f"the average {target.column}"
    own, usual = (output_text(target, value) for value in (phrase.outcome, phrase.usual))
    return f"in rows that mention “{phrase.text}”, {what} is {own}, against {usual} overall."


def _direction(dependence: Dependence, target: Target) -> str:
    means, what = dependence.means[:, dependence.output], output_name(target, dependence.output)
    word = "at" if dependence.ordered else "for"

    def point(place: Any) -> str:
        return f"{output_text(target, means[place])} {word} {value_text(dependence.values[place])}"

    rise = means[-1] - means[0]
    if dependence.ordered and abs(rise) >= STEADY * np.ptp(means):
        more = "later" if isinstance(dependence.values[0], datetime) else "higher"
        way = "higher" if rise > 0 else "lower"
        return f"the {more} it is, the {way} {what}: {point(0)}, and {point(-1)}."
    return f"{what} runs from {point(means.argmin())} up to {point(means.argmax())}."


def _dependence(dependence: Dependence, target: Target, name: str) -> dict[str, Any]:
    labels, means = output_labels(target), dependence.means
    moved = np.argsort(-np.ptp(means, axis=0), kind="stable")[:MOST_CLASSES]
    members = [dependence.clusters == k for k in range(dependence.clusters.max() + 1)]
    return {
        "column": name,
        "ordered": dependence.ordered,
        "values": [cell_text(v) if isinstance(v, datetime) else v for v in dependence.values],
        "output": labels[dependence.output],
        "average": {"label": "Average", "values": means[:, dependence.output]},
        "classes": [{"label": labels[output], "values": means[:, output]} for output in moved],
        "clusters": [
            {
                "label": f"Cluster {place}: {member.mean():.0%} of rows",
                "values": dependence.curves[member].mean(axis=0),
                "curves": significant(dependence.curves[:MOST_CURVES][member[:MOST_CURVES]]),
            }
            for place, member in enumerate(members, 1)
        ],
        "summary": _summary(dependence, target, name),
        "left_out": dependence.left_out,
        "clustering": (
            f"The rows respond to {name} in {len(members)} different ways, so the "
            "average does not tell the whole story."
            if len(members) > 1
            else f"The rows respond to {name} in much the same way."
        ),
    }


def _summary(dependence: Dependence, target: Target, name: str) -> str:
    means, what = dependence.means[:, dependence.output], output_name(target, dependence.output)
    low, high = (output_text(target, value) for value in (means.min(), means.max()))
    if low == high:
        return f"Changing {name} leaves {what} at {low} on average."
    at_low, at_high = (value_text(dependence.values[i]) for i in (means.argmin(), means.argmax()))
    return (
        f"Of the values shown, {what} is lowest ({low}) when {name} is {at_low}, "
        f"and highest ({high}) when it is {at_high}."
    )


def value_text(value: Any) -> str:
    return cell_value(value) if isinstance(value, float) else cell_text(value)
