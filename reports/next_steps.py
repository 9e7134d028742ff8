"""What to do with a model, in plain words."""

import numpy as np

from ..advice.explain.moves import Move
from ..spec.results import Remedy, TrainResult
from ..spec.table import Target
from .drivers import change_text, output_name, value_text
from .findings import NEARLY_ALL
from .names import Names
from .opening import Weakness, is_skilled
from .what_if import cut_offs
from .wording import number, rough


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
    moves: dict[str, list[Move]], are_idle: bool, target: Target, names: Names
) -> list[str]:
    """`moves` are those of the clear levers. Only the user knows which way is wanted, so both the
    setting that raises the prediction most and the one that lowers it most are told."""
    if are_idle:
        return ["Do not count on the levers: none of them has a clear effect in this data."]
    told = [
        _moves_text(names(column), own, target)
        for column, own in moves.items()
        if np.any([move.change for move in own])
    ]
    caution = "A lever need not be a cause, so try it on a few rows first."
    return [*told[:-1], *(f"{last} {caution}" for last in told[-1:])]


def _moves_text(lever: str, moves: list[Move], target: Target) -> str:
    """The moves that do most in all, so that a large effect on a few odd rows does not lead."""
    totals = np.array([move.share * move.change for move in moves])
    first, output = map(int, np.unravel_index(np.abs(totals).argmax(), totals.shape))
    along = totals[:, output] * totals[first, output]

    def effect(move: Move, what: str) -> str:
        change = float(move.change[output])
        where = f" (in {rough(move.share)} of rows)" if move.share < NEARLY_ALL else ""
        return (
            f"to {value_text(move.value)}{where} "
            f"{'raises' if change > 0 else 'lowers'} {what} by {change_text(target, abs(change))}"
        )

    effects = [effect(moves[first], output_name(target, output))]
    if along.min() < 0:
        effects.append(effect(moves[along.argmin()], "it"))
    return f"Changing {lever} {'; '.join(effects)}."
