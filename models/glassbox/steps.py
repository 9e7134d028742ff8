"""Sharp steps for what the smooth tables miss: boosted trees, three features to a branch.

They end up as tables like any other. The trees start from the smooth fit with its interactions
weakened and learn those again in their own way, so the two fits err differently.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..additive import Additive, Axis, add
from ..rows import Floats, Problem, Rows
from ..trees.boosting import BoostingParams
from ..trees.growing import Binned, Growth
from .term_search import clear_gain, weighted_losses
from .tree_tables import as_tables, by_columns, placed

KEPT = 0.5  # of the smooth interactions, in the trees' start
SHARES = (0.4, 0.6, 0.8, 1.0)  # that the trees' fit may get in the average of the two
LEAST_VALIDATION = 100  # rows
MARGIN = 1.0  # standard errors of gain on the validation rows
LEFT_OUT = 0.02  # of the trees' gain: what the many faintest tables add up to
PROBE_TREES, PROBE_SHARE, PROBE_MARGIN = 12, 0.05, 0.5
PILOT_TREES = 60
MOST_ROUNDS = 400
MOST_CELLS = 40_000
MOST_VALUES = 1_000_000  # in their tables, for all scores
SETTINGS: dict[str, Any] = {
    "num_leaves": 31,
    "learning_rate": 0.15,
    "feature_fraction": 0.7,
    "min_data_in_leaf": 5,
    "min_data_per_group": 10,
    "cat_smooth": 5,
}
PILOT = {"max_depth": 3, "num_leaves": 8, "learning_rate": 0.3}


@dataclass(frozen=True)
class Steps:
    axes: tuple[Axis, ...]
    boosting: BoostingParams
    share: float

    def suit(self, rows: Rows) -> bool:
        """On far fewer rows, such as one segment's, so many trees would learn the noise."""
        return len(rows) >= self.boosting.rows / 4

    @property
    def freedom(self) -> float:
        """At most, for each score: a split counts by how much of its value is taken."""
        splits = self.boosting.rounds * (SETTINGS["num_leaves"] - 1)
        return splits * SETTINGS["learning_rate"] * self.share

    @property
    def effort(self) -> float:
        """Of growing them again, against that of the smooth fit."""
        return self.boosting.rounds / 100


def search_steps(
    rows: Rows, validation: Rows, problem: Problem, smooth: Additive, axes: Sequence[Axis]
) -> tuple[Steps | None, Additive]:
    """The steps along `axes`, if they gain clearly on the validation rows, and the better model."""
    if not axes or len(validation) < LEAST_VALIDATION:
        return None, smooth
    alone = smooth.scores(validation.x)
    before = weighted_losses(alone, validation, problem)

    def gains(run: Growth, share: float) -> Floats:
        assert run.validation_scores is not None
        change = run.validation_scores - validation.plus_offset(alone)
        return before - weighted_losses(alone + share * change, validation, problem)

    # A few trees tell cheaply whether the smooth fit has left anything.
    probe = Growth(_binned(rows, problem, smooth, axes, validation), SETTINGS)
    probe.grow(math.ceil(PROBE_TREES / problem.n_scores))
    if not clear_gain(gains(probe, PROBE_SHARE), PROBE_MARGIN):
        return None, smooth
    data = _binned(rows, problem, _weakened(smooth, KEPT), axes, validation)
    settings = SETTINGS | {"interaction_constraints": _best_groups(data, axes)}
    run = Growth(data, settings)
    run.grow_while_gaining(int(MOST_ROUNDS / math.sqrt(problem.n_scores)), math.inf)
    if not clear_gain(gains(run, SHARES[0]), MARGIN):
        return None, smooth
    share = max(SHARES, key=lambda share: gains(run, share).mean())
    steps = Steps(tuple(axes), BoostingParams(settings, run.best_rounds, len(rows)), share)
    return steps, _averaged(smooth, run, steps, rows.x)


def with_steps(rows: Rows, problem: Problem, smooth: Additive, steps: Steps) -> Additive:
    data = _binned(rows, problem, _weakened(smooth, KEPT), steps.axes)
    run = Growth(data, steps.boosting.settings)
    run.grow(steps.boosting.rounds_for(len(rows)))
    return _averaged(smooth, run, steps, rows.x)


def _averaged(smooth: Additive, run: Growth, steps: Steps, x: Floats) -> Additive:
    tables = as_tables(run.trees, steps.axes, x, LEFT_OUT).scaled(run.data.unit * steps.share)
    return add([_weakened(smooth, 1 - steps.share * (1 - KEPT)), tables])


def _weakened(model: Additive, factor: float) -> Additive:
    terms = (replace(t, table=t.table * factor) if len(t.features) > 1 else t for t in model.terms)
    return replace(model, terms=tuple(terms))


def _binned(
    rows: Rows,
    problem: Problem,
    start: Additive,
    axes: Sequence[Axis],
    validation: Rows | None = None,
) -> Binned:
    def along_axes(rows: Rows) -> Rows:
        return replace(rows, x=placed(axes, rows.x), offset=rows.plus_offset(start.scores(rows.x)))

    problem = replace(problem, features=[problem.features[axis.feature] for axis in axes])
    return Binned(along_axes(rows), problem, validation=validation and along_axes(validation))


def _best_groups(data: Binned, axes: Sequence[Axis]) -> list[list[int]]:
    """The columns that shallow trees gain most by asking about together, while there is room."""
    n_scores = data.problem.n_scores
    pilot = Growth(data, SETTINGS | PILOT)
    pilot.grow(max(PILOT_TREES // n_scores, 10))
    groups = [[column] for column in range(len(axes))]
    room = MOST_VALUES / n_scores
    for columns in by_columns(pilot.trees):
        cells = math.prod(axes[column].size for column in columns)
        if cells <= min(room, MOST_CELLS):
            groups.append(list(map(int, columns)))
            room -= cells
    return groups
