from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from glassbox_tables import rmse, table
from hypothesis import given, settings
from hypothesis import strategies as st

from stratafit.models.additive import Axis
from stratafit.models.glassbox.fit import split
from stratafit.models.glassbox.splines import Glassbox
from stratafit.models.glassbox.tree_tables import as_tables, placed
from stratafit.models.learner import UNLIMITED
from stratafit.models.trees.booster import Booster

AXES = [Axis(0, edges=(-1, 0, 0.5, 1)), Axis(1, cap=6), Axis(2, edges=(0,)), Axis(3, cap=2)]


def grown(x, y, n_scores):
    options = {
        "objective": "multiclass" if n_scores > 1 else "l2",
        "num_class": n_scores,
        "interaction_constraints": [[0, 1, 2], [1, 2, 3]],
        "min_data_in_leaf": 3,
        "min_data_per_group": 3,
        "num_threads": 1,
        "verbosity": -1,
    }
    return lightgbm.train(options, lightgbm.Dataset(placed(AXES, x), y, categorical_feature=[1]), 8)


def mixed_columns(rng, rows=400):
    return np.column_stack(
        [
            rng.normal(size=rows),
            rng.integers(6, size=rows),
            rng.normal(size=rows),
            rng.integers(2, size=rows),
        ]
    )


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.sampled_from([1, 3]), st.sampled_from([0, 0.2]))
def test_tables_score_as_lightgbm_scores_its_trees(seed, n_scores, blanks):
    rng = np.random.default_rng(seed)
    x = mixed_columns(rng)
    x[rng.random(x.shape) < blanks] = np.nan
    trees = grown(x, rng.integers(3, size=len(x)), n_scores)
    tables = as_tables(Booster(trees.model_to_string(), n_scores), AXES, x)
    expected = trees.predict(placed(AXES, x), raw_score=True).reshape(len(x), -1)
    assert np.allclose(tables.scores(x), expected)
    assert max(len(term.features) for term in tables.terms) == 3


def test_an_unseen_level_or_blank_takes_no_step(rng):
    x = mixed_columns(rng)
    trees = grown(x, x[:, 0] * x[:, 1], 1)
    tables = as_tables(Booster(trees.model_to_string(), 1), AXES, x)
    x[:, 0], x[:, 1] = np.nan, 6
    effects = [effect for features, effect in tables.effects(x) if {0, 1} & set(features)]
    assert effects
    assert not np.any(effects)


def test_steps_find_sharp_corners_that_smooth_tables_blur(rng):
    x = rng.random((16_000, 6))
    truth = np.zeros(len(x))
    for _ in range(40):
        columns, low = rng.choice(6, 3, replace=False), rng.integers(4, size=3) / 4
        inside = (x[:, columns] > low) & (x[:, columns] < low + 0.5)
        truth += rng.normal() * inside.all(axis=1)
    rows, problem = table(np.floor(x * 8), rng.normal(truth, 0.05))
    training, later = rows.take(slice(4000)), slice(4000, None)
    params = Glassbox().search(*split(training, 0), problem, UNLIMITED).params
    sharp, smooth = (
        Glassbox().fit(training, problem, each) for each in (params, replace(params, steps=None))
    )
    errors = [rmse(fit.model.scores(rows.x[later]), truth[later]) for fit in (sharp, smooth)]
    assert errors[0] < 0.9 * errors[1]
    assert not sharp.model.ensembles
    assert max(len(features) for features in sharp.model.terms) == 3
    assert sharp.degrees_of_freedom > smooth.degrees_of_freedom


@pytest.mark.parametrize("constant", [False, True])
def test_a_smooth_outcome_gets_no_steps(constant, rng):
    x = rng.normal(size=(4000, 4))
    y = np.ones(len(x)) if constant else rng.normal(x[:, 0] + np.sin(x[:, 1]))
    rows, problem = table(x, y)
    assert Glassbox().search(*split(rows, 0), problem, UNLIMITED).params.steps is None


def test_a_rare_class_that_fills_some_levels_makes_no_class_impossible(rng):
    level = np.minimum(rng.geometric(0.05, 12_000), 120) - 1
    chances = rng.dirichlet([5, 2, 0.5, 0.2, 0.05, 0.05], 120)
    chances[60::6] = [0.05, 0.05, 0.025, 0.025, 0.05, 0.8]
    y = (rng.random((len(level), 1)) > chances[level].cumsum(axis=1)[:, :-1]).sum(axis=1)
    x = np.column_stack([level, rng.integers(5, size=(len(y), 2))])
    rows, problem = table(x, y, {0: 120, 1: 5, 2: 5}, task="multiclass", n_classes=6)
    model = Glassbox().search(*split(rows.take(slice(8000)), 0), problem, UNLIMITED).model
    assert problem.family.losses(model.scores(rows.x), rows.y).max() < 10
