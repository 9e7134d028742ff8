"""What to do with a model, in plain words."""

import numpy as np

from ..advice.explain.drivers import Drivers
from ..advice.explain.examples import Examples
from ..advice.explain.probe import expected
from ..spec.results import Remedy, TrainResult
from ..spec.table import Target
from .drivers import change_text, output_name
from .names import Names
from .opening import Weakness, is_skilled
from .wording import cell_text

NAMED_LEVERS = 2
FEWEST_ROWS = 5  # that a move changes, for its average to be told
_USES = {
    "regression": "Plan with each prediction's range, and not with the one number.",
    "binary": "Act on the rows with the highest chance first. Enter a value and a cost under "
    "“What if” to see how far down the list it pays.",
    "multiclass": "Trust a row's class where its chance is high, and have a person check the rest.",
}


def next_steps(
    result: TrainResult, weaknesses: list[Weakness], moves: list[str], remedies: list[Remedy]
) -> list[str]:
    if not is_skilled(result):
        return [f"Do not act on it. Add rows, or columns that bear on {result.target}."]
    steps = [weakness.step for weakness in weaknesses if weakness.step] + moves
    if result.classes or not steps:
        steps.append(_USES[result.task])
    waiting = [remedy for remedy in remedies if remedy.recommended and not remedy.applied]
    return steps + [f"To improve it: {remedy.description}." for remedy in waiting[:1]]


def lever_moves(
    examples: Examples, drivers: Drivers, levers: list[str], target: Target, names: Names
) -> list[str]:
    """For the strongest levers, the setting that raises the prediction most and the one that
    lowers it most: only the user knows which is wanted. Rows count where like rows had it."""
    shape, rows = (len(examples.settings), len(examples.table)), examples.overall
    outputs = expected(examples.predictions).reshape(*shape, -1)[:, rows]
    changes, supported = outputs - outputs[0], examples.supported.reshape(shape)[:, rows]
    clear = [e.column for e in drivers.effects if e.is_clear and e.column in levers]
    sentences = []
    for column in [column for column in clear if column in examples.levers]:
        own, means = examples.table[column].take(rows).to_pylist(), {}
        for value in examples.levers[column]:
            place = examples.settings.index({column: value})
            counted = supported[place] & np.array([cell != value for cell in own])
            if counted.sum() >= FEWEST_ROWS:
                means[cell_text(value)] = changes[place, counted].mean(axis=0)
        if means and np.any([*means.values()]):
            sentences.append(_moves_text(names(column), means, target))
    if sentences:
        return [
            *sentences[:NAMED_LEVERS],
            "These need not be causes: try a change on a few rows first.",
        ]
    if levers and not clear:
        return ["Do not count on the levers: none of them has a clear effect in this data."]
    return []


def _moves_text(lever: str, means: dict[str, np.ndarray], target: Target) -> str:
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
