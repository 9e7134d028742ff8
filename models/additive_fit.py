"""From rows to a fitted additive model: what the glass box and the GLM have in common."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .additive import Additive, Axis, Located
from .design import Block
from .likelihood import Likelihood
from .ridge import Ridge
from .rows import Problem, Rows
from .sides import separate
from .term_search import Menu, fit_singles, grow, settle

SEARCH_ROWS = 50_000


@dataclass(frozen=True)
class Plan:
    """The terms and their penalties. It holds no fitted effect, so it suits any rows."""

    blocks: tuple[Block, ...]
    noise: float


@dataclass(frozen=True)
class AdditiveFit:
    model: Additive
    plan: Plan
    parameters: dict[str, int | float]
    degrees_of_freedom: float


def fit_additive(
    rows: Rows,
    problem: Problem,
    validation: Rows | None,
    plan: Plan | None,
    make_menu: Callable[[Rows, Problem], Menu],
) -> AdditiveFit:
    if plan is None:
        sample = rows.take(slice(None, None, -(-len(rows) // SEARCH_ROWS)))
        plan = _search(sample, problem, validation, make_menu(sample, problem))
    ridge = Ridge(Located(rows.x), Likelihood.of(rows, problem), plan.noise)
    ridge.include(plan.blocks)
    for _ in range(8):
        if ridge.step(30 if problem.task == "regression" else 12) < 1 + len(rows) * 5e-4:
            break
    return AdditiveFit(ridge.model(), plan, {"terms": len(plan.blocks)}, ridge.degrees_of_freedom)


def _search(rows: Rows, problem: Problem, validation: Rows | None, menu: Menu) -> Plan:
    ridge = Ridge(Located(rows.x), Likelihood.of(rows, problem))
    fit_singles(ridge, menu.singles)
    required = [
        Block((separate(Axis(i, cap=len(f.levels)), len(f.levels)),))
        for i, f in enumerate(problem.features)
        if f.kind == "combination" and f.levels
    ]
    if required:
        ridge.include(required)
        settle(ridge, required)
    for _ in grow(ridge, menu, required):
        pass
    return Plan(tuple(ridge.blocks), ridge.noise)
