"""Where the outcome jumps or bends: the cuts of small trees on what straight lines leave."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..additive import Axis
from ..rows import Floats, Problem, Rows
from . import bases
from .design import Block
from .ridge import Ridge

TREES = 60
CHANCE_GAIN = 5.0  # a chi-square that the best cut reaches on mere noise


def cut_strengths(rows: Rows, problem: Problem, axes: Sequence[Axis]) -> list[Floats]:
    """For each axis, how strongly trees cut after each place. A category's is all in place 0."""
    import lightgbm

    strengths = [np.zeros(axis.size) for axis in axes]
    if not axes:
        return strengths
    lines = _fit_lines(rows, problem, axes)
    likelihood, scores = lines.likelihood, lines.scores
    places = np.array([bases.capped(axis).places(rows.x) for axis in axes], np.float32).T
    places[np.isnan(rows.x[:, [axis.feature for axis in axes]])] = np.nan
    data = lightgbm.Dataset(
        places,
        problem.family.labels(likelihood.y),
        weight=likelihood.weight.ravel(),
        init_score=likelihood.predicting_y(scores).ravel(order="F"),
        categorical_feature=[i for i, axis in enumerate(axes) if axis.edges is None],
    )
    settings = problem.family.objective | {
        "num_class": problem.n_scores,
        "num_leaves": 8,
        "learning_rate": 0.2,
        "lambda_l2": 1,
        "max_bin": 300,
        "min_data_in_bin": 1,
        "feature_pre_filter": False,
        "force_col_wise": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    booster = lightgbm.train(settings, data, max(2, TREES // problem.n_scores))
    noise = 1.0
    if problem.family.has_dispersion:
        scores = scores + np.reshape(
            booster.predict(places, raw_score=True, num_threads=1), (-1, 1)
        )
        noise = max(likelihood.dispersion(scores) / len(scores), 1e-6)
    for tree in booster.dump_model()["tree_info"]:
        for cut in _cuts(tree["tree_structure"]):
            strength = strengths[cut["split_feature"]]
            place = cut["threshold"] if cut["decision_type"] == "<=" else 0
            excess = max(cut["split_gain"] / noise - CHANCE_GAIN, 0)
            strength[int(min(max(place, 0), len(strength) - 1))] += np.sqrt(excess)
    return strengths


def _fit_lines(rows: Rows, problem: Problem, axes: Sequence[Axis]) -> Ridge:
    """Without these, trees would report every steady slope as a staircase of jumps."""
    ridge = Ridge(rows, problem)
    plain = [(bases.straight(axis, rows.x) or [bases.unordered(axis, rows.x)])[0] for axis in axes]
    ridge.include([Block((basis,), size=0.2) for basis in plain if len(basis.smoothness)])
    ridge.converge()
    return ridge


def _cuts(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if "split_feature" in node:
        yield node
        yield from _cuts(node["left_child"])
        yield from _cuts(node["right_child"])
