"""One way to fit each algorithm: search against validation rows, or refit by the plan found."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from .additive import average
from .folds import random_parts, row_limit
from .glassbox.glm import fit_glm
from .glassbox.splines import fit_glassbox
from .model import Model
from .rows import Floats, Problem, Rows
from .trees.base_model import fit_start
from .trees.boosting import fit_boosting, search_boosting
from .trees.forest import ForestPlan, grow_forest

ADDITIVE_LEARNERS = {"glassbox": fit_glassbox, "glm": fit_glm}
# Beside other learners a forest seldom wins, and would take most of the time.
QUICK_FOREST, LONE_FOREST = ForestPlan(trees=20, rows=6_000), ForestPlan(trees=40, rows=40_000)


@dataclass(frozen=True)
class Learnt:
    model: Model
    plan: Any
    parameters: dict[str, Any]
    degrees_of_freedom: float | None = None
    # Where fitting gave them for free.
    training_scores: Floats | None = None
    validation_scores: Floats | None = None


def learn(
    algorithm: str,
    rows: Rows,
    problem: Problem,
    validation: Rows | None = None,
    plan: Any = None,
    seconds: float = math.inf,
) -> Learnt:
    """Without a `plan` it searches, which needs `validation`. Fits on all `rows`, trainable or not.

    A fit with no `validation` is one to be served, and a forest then gets twice the trees.
    """
    if algorithm in ADDITIVE_LEARNERS:
        return _learn_tables(algorithm, rows, problem, validation, plan)
    if algorithm == "forest":
        start, plan = fit_start(rows, problem), plan or QUICK_FOREST
        size = plan if validation is not None else replace(plan, trees=2 * plan.trees)
        forest, settings = grow_forest(rows, problem, rows.plus_offset(start.scores(rows.x)), size)
        return Learnt(Model(start, ((1.0, forest),)), plan, settings)
    if plan is None:
        assert validation is not None
        boosted = search_boosting(rows, problem, validation, seconds)
    else:
        boosted = fit_boosting(rows, problem, plan)
    plan = boosted.plan
    return Learnt(
        boosted.model,
        plan,
        plan.settings | {"rounds": plan.rounds, "linear_start": plan.linear_start},
        training_scores=boosted.training_scores,
        validation_scores=boosted.validation_scores,
    )


def _learn_tables(
    algorithm: str, rows: Rows, problem: Problem, validation: Rows | None, plan: Any
) -> Learnt:
    fit = ADDITIVE_LEARNERS[algorithm]
    if plan is None:
        fits = [fit(rows, problem, validation)]
    else:  # the solver needs about twice the matrix's memory, so millions of rows go in parts
        # A comprehension would hold one part while the next is copied.
        parts = random_parts(rows, 2 * row_limit(problem))
        fits = list(map(partial(fit, problem=problem, plan=plan), parts))
    model, first = Model(average([one.model for one in fits])), fits[0]
    return Learnt(model, first.plan, first.parameters, first.degrees_of_freedom)
