"""The glass box: smooth tables of one, two and three features, sharp where the data jumps."""

from collections.abc import Iterator

import numpy as np

from ..spec.features import LEVEL_CAP
from . import buckets, sides
from .additive import Axis
from .additive_fit import AdditiveFit, Plan, fit_additive
from .likelihood import Likelihood
from .rows import Floats, Problem, Rows
from .sides import Side
from .term_search import Menu

# (places, shapes) along an ordered feature, in a term of one, two and three features
GRIDS = ((256, 128), (48, 24), (16, 8))
MOST_CROSSED = 24
JUMP_SHARE = 0.5
PILOT_ROWS = 20_000
ROUNDS = 4
PER = 20


def fit_glassbox(
    rows: Rows, problem: Problem, validation: Rows | None = None, plan: Plan | None = None
) -> AdditiveFit:
    return fit_additive(rows, problem, validation, plan, _menu)


def _menu(rows: Rows, problem: Problem) -> Menu:
    axes = [
        Axis(i, edges=tuple(buckets.by_count(rows.x[:, i], GRIDS[0][0])))
        if feature.ordered
        else Axis(i, cap=len(feature.levels))
        for i, feature in enumerate(problem.features)
        if feature.kind != "combination"
    ]
    gains = _split_gains(rows.take(slice(None, None, -(-len(rows) // PILOT_ROWS))), problem, axes)
    ranks = np.argsort(np.argsort([-gain.sum() for gain in gains], kind="stable"))
    by_order: list[list[Side]] = [[], [], []]
    for axis, gain, rank in zip(axes, gains, ranks, strict=True):
        crossed = rank < MOST_CROSSED and not problem.features[axis.feature].monotone
        line = sides.straight(axis.feature, rows.x) if axis.edges else None
        for order, side in enumerate(_sides(axis, rows.x, gain)):
            if order and not crossed:
                break
            by_order[order] += [s for s in (side, line) if s and len(s.smoothness)]
    return Menu(*by_order, rounds=ROUNDS, terms_a_round=PER)


def _sides(axis: Axis, x: Floats, gains: Floats) -> Iterator[Side]:
    if axis.edges is None:
        yield sides.unordered(axis, x)
        capped = sides.unordered(Axis(axis.feature, cap=min(axis.cap, LEVEL_CAP)), x)
        yield from (capped, capped)
        return
    gains = gains[: len(axis.edges)]
    steps = (1 - JUMP_SHARE) / max(len(gains), 1) + JUMP_SHARE * gains / (gains.sum() or 1)
    for places, shapes in GRIDS:
        kept, merged = _coarsen(steps, places)
        coarse = Axis(axis.feature, edges=tuple(axis.edges[i] for i in kept))
        yield sides.ordered(coarse, x, merged, shapes)


def _coarsen(steps: Floats, places: int) -> tuple[np.ndarray, Floats]:
    if len(steps) < places:
        return np.arange(len(steps)), steps
    ends = np.cumsum(steps)
    kept = np.unique(ends.searchsorted((np.arange(places - 1) + 0.5) / (places - 1) * ends[-1]))
    nearest = ((kept[1:] + kept[:-1]) / 2).searchsorted(np.arange(len(steps)))
    return kept, np.bincount(nearest, steps)


def _split_gains(rows: Rows, problem: Problem, axes: list[Axis]) -> list[Floats]:
    import lightgbm

    gains = [np.zeros(axis.size) for axis in axes]
    places = np.array([axis.places(rows.x) for axis in axes], np.float32).T
    places[np.isnan(rows.x[:, [axis.feature for axis in axes]])] = np.nan
    objective = {"regression": "l2", "binary": "binary", "multiclass": "multiclass"}[problem.task]
    likelihood = Likelihood.of(rows, problem)
    label = likelihood.target[:, 0] if problem.task == "regression" else rows.y
    parameters = {
        "objective": objective,
        "num_class": problem.n_scores,
        "num_leaves": 8,
        "learning_rate": 0.2,
        "max_bin": 300,
        "min_data_in_bin": 1,
        "lambda_l2": 1,
        "verbosity": -1,
        "num_threads": 1,
        "force_col_wise": True,
        "feature_pre_filter": False,
    }
    unordered = [i for i, axis in enumerate(axes) if axis.edges is None]
    data = lightgbm.Dataset(
        places, label, weight=likelihood.weight[:, 0], categorical_feature=unordered
    )
    booster = lightgbm.train(parameters, data, max(2, 60 // problem.n_scores))
    nodes = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    while nodes:
        node = nodes.pop()
        if "split_feature" in node:
            gain = gains[node["split_feature"]]
            at = (
                min(max(node["threshold"], 0), len(gain) - 1)
                if node["decision_type"] == "<="
                else 0
            )
            gain[int(at)] += node["split_gain"] ** POWER
            nodes += [node["left_child"], node["right_child"]]
    return gains


POWER = 1
