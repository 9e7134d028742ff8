"""One way to fit each algorithm: search against validation rows, or refit by the plan found."""

import math
from dataclasses import dataclass
from typing import Any

from .boosting import fit_boosting, search_boosting
from .forest import grow_forest
from .glassbox import fit_glassbox
from .glm import fit_glm
from .model import Model
from .rows import Floats, Problem, Rows
from .tree_start import fit_start

ADDITIVE_LEARNERS = {"glassbox": fit_glassbox, "glm": fit_glm}
TRIAL_TREES, SERVED_TREES = 24, 60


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

    A fit with no `validation` is one to be served.
    """
    if algorithm in ADDITIVE_LEARNERS:
        fit = ADDITIVE_LEARNERS[algorithm](
            rows, problem, validation if plan is None else None, plan
        )
        return Learnt(Model(fit.model), fit.plan, fit.parameters, fit.degrees_of_freedom)
    start = fit_start(rows, problem)
    if algorithm == "forest":
        n_trees = SERVED_TREES if validation is None else TRIAL_TREES
        forest, settings = grow_forest(rows, problem, start.scores(rows.x), n_trees)
        return Learnt(Model(start, ((1.0, forest),)), settings, settings)
    if plan is None:
        assert validation is not None
        boosted = search_boosting(rows, problem, start, validation, seconds)
    else:
        boosted = fit_boosting(rows, problem, start, plan)
    return Learnt(
        boosted.model,
        boosted.plan,
        boosted.plan.settings | {"rounds": boosted.plan.rounds},
        training_scores=boosted.training_scores,
        validation_scores=boosted.validation_scores,
    )
