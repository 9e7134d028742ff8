"""What to do with a model, in plain words."""

from typing import Any

import numpy as np

from ..models.rows import Floats
from ..spec.results import Remedy, TrainResult
from ..spec.table import Target
from .drivers import change_text, output_name
from .names import Names
from .opening import Weakness, is_skilled
from .what_if import cut_offs
from .wording import cell_text, number, rough


def next_steps(
    result: TrainResult,
    weaknesses: list[Weakness],
    moves: list[str],
    remedies: list[Remedy],
    costs: dict[str, float] | None,
) -> list[str]:
    if not is_skilled(result):
        return [f"Do not act on it. Add rows, or columns that bear on {result.target}."]
    steps = [weakness.step for weakness in weaknesses if weakness.step]
    steps += [_use(result, costs), *moves]
    waiting = [remedy for remedy in remedies if remedy.recommended and not remedy.applied]
    return steps + [f"To improve it: {remedy.description}." for remedy in waiting[:1]]


def _use(result: TrainResult, costs: dict[str, float] | None) -> str:
    if result.task == "regression":
        return "Plan with each prediction's range, and not with the one number."
    used = next((step for step in cut_offs(result) if step["threshold"] == result.threshold), None)
    if not used:
        return "Trust a row's class where its chance is high, and have a person check the rest."
    text = "Act on the rows with the highest chance first."
    if not costs:
        return f"{text} Enter a value and a cost under “What if” to see how far that pays."
    everyone, rows = cut_offs(result)[0], result.metrics["observations"] or 0
    own, blanket = (
        costs["false_negative"] * step["found"]
        - costs["false_positive"] * (step["flagged"] - step["found"])
        for step in (used, everyone)
    )
    rival, gain = "on every row" if blanket > 0 else "on none", rows * (own - max(blanket, 0))
    return (
        f"Act on the {rough(used['flagged'])} of rows with a chance of {rough(result.threshold)} "
        f"or more. At your costs, that did {number(abs(gain))} "
        f"{'better' if gain >= 0 else 'worse'} in the test than acting {rival}."
    )


def lever_moves(
    moves: dict[str, dict[Any, Floats]], levers: list[str], target: Target, names: Names
) -> list[str]:
    """`moves` are those of the clear levers. Only the user knows which way is wanted, so both the
    setting that raises the prediction most and the one that lowers it most are told."""
    if levers and not moves:
        return ["Do not count on the levers: none of them has a clear effect in this data."]
    told = [
        _moves_text(names(column), {cell_text(v): mean for v, mean in means.items()}, target)
        for column, means in moves.items()
        if np.any([*means.values()])
    ]
    caution = "A lever need not be a cause, so try it on a few rows first."
    return [*told[:-1], *(f"{last} {caution}" for last in told[-1:])]


def _moves_text(lever: str, means: dict[str, Floats], target: Target) -> str:
    output = int(np.abs([*means.values()]).max(axis=0).argmax())
    changes = {value: float(mean[output]) for value, mean in means.items()}
    first = max(changes, key=lambda value: abs(changes[value]))
    other = min(changes, key=lambda value: changes[value] * changes[first])

    def effect(value: str, what: str) -> str:
        way = "raises" if changes[value] > 0 else "lowers"
        return f"{value} {way} {what} by about {change_text(target, abs(changes[value]))}"

    text = f"Changing {lever} to {effect(first, output_name(target, output))}"
    return (
        f"{text}; to {effect(other, 'it')}." if changes[other] * changes[first] < 0 else f"{text}."
    )
