import subprocess
import sys
from dataclasses import replace
from functools import cache

import lightgbm
import numpy as np
import pandas as pd
import pytest
from model_rows import SEED, encode, train

from stratafit.models.predictor import SEGMENT, TIME, Predictor
from stratafit.models.trees.booster import Booster
from stratafit.models.trees.nodes import sum_of_trees
from stratafit.spec.config import ALGORITHMS

CASES = [
    *((algorithm, "regression") for algorithm in ALGORITHMS),
    ("glm", "binary"),
    ("blend", "binary"),
    ("glassbox", "multiclass"),
    ("forest", "multiclass"),
    ("boosting", "multiclass"),
]


@cache
def trained(algorithm, task):
    """With a trend, a correction, and one segment routed to a model of its own."""
    rng, count = np.random.default_rng(SEED), 900
    store, time = rng.integers(8, size=count), np.arange(count, dtype=float)
    a, b = rng.normal(size=(2, count))
    y = (
        a * (store - 3)
        + np.abs(b) * 2
        + rng.normal(size=count)
        + time / 100 * (task == "regression")
    )
    if task != "regression":
        y = np.digitize(y, [1.5] if task == "binary" else [0, 3])
    b[::10] = np.nan
    frame = pd.DataFrame({"a": a, "b": b, "store": store.astype(str)})
    run = train(encode(frame, y, task, "store", time=time), algorithm=algorithm)
    served = run.served()
    rows = replace(run.holdout, segment=np.where(np.arange(180) < 5, -1, run.holdout.segment))
    return replace(served, own=served.own | {2: run.holdout_model.model}), rows


@pytest.mark.parametrize("case", CASES)
@pytest.mark.one_in(2)
def test_contributions_add_up_to_what_is_served(case):
    predictor, rows = trained(*case)

    explanation = predictor.explain(rows)

    served = predictor.predict(rows)
    if case[1] == "regression":
        expected = served.values
    elif case[1] == "binary":
        expected = np.log(served.probabilities[:, 1] / served.probabilities[:, 0])
    else:
        expected = served.scores.max(axis=1)
    total = explanation.baseline + explanation.contributions.sum(axis=1)
    np.testing.assert_allclose(total, expected, atol=1e-9)
    assert predictor.explain(rows.take(slice(0))).terms == explanation.terms


@pytest.mark.parametrize("case", CASES)
def test_a_stored_predictor_scores_a_row_alone_as_in_a_batch(case, tmp_path):
    predictor, rows = trained(*case)
    predictor.save(tmp_path)
    loaded, batch = Predictor.load(tmp_path), predictor.predict(rows)

    for place in (slice(0), *(slice(row, row + 1) for row in range(0, 180, 9))):
        for name, values in vars(loaded.predict(rows.take(place))).items():
            if (expected := getattr(batch, name)) is not None:
                np.testing.assert_array_equal(values, expected[place])


def test_the_trend_and_the_segment_are_terms_and_a_forest_has_a_spread():
    predictor, rows = trained("forest", "regression")
    assert {(TIME,), (SEGMENT, 0)} <= set(predictor.terms)
    assert (predictor.predict(rows).spread > 0).mean() > 0.6  # an average has no trees


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_the_spread_is_that_of_single_trees_on_the_scale_of_the_prediction(task):
    predictor, rows = trained("forest", task)
    predictor = replace(predictor, own={}, never_negative=False)
    ((weight, forest),), served = predictor.model.ensembles, predictor.predict(rows)
    found = []
    for root in forest.trees.roots:
        tree = replace(forest, trees=replace(forest.trees, roots=np.array([root])))
        model = replace(predictor.model, ensembles=((weight, tree),))
        alone = replace(predictor, model=model).predict(rows)
        chosen = (np.arange(len(rows)), served.values.astype(int))
        found.append(alone.values if task == "regression" else alone.probabilities[chosen])
    np.testing.assert_allclose(served.spread, np.std(found, axis=0), atol=1e-6)


@pytest.mark.parametrize("algorithm", ["glassbox", "forest", "boosting"])
def test_scoring_a_few_rows_loads_no_heavy_library(algorithm, tmp_path):
    predictor, rows = trained(algorithm, "regression")
    predictor.save(tmp_path)
    np.save(tmp_path / "x.npy", rows.x)
    script = """
import sys, pathlib, numpy
from stratafit.models.predictor import Predictor, Rows
folder = pathlib.Path(sys.argv[1])
scores = Predictor.load(folder).scores(Rows(numpy.load(folder / "x.npy")))
numpy.save(folder / "scores.npy", scores)
assert not {"lightgbm", "sklearn", "scipy", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    expected = predictor.scores(replace(rows, segment=None, time=None))
    np.testing.assert_array_equal(np.load(tmp_path / "scores.npy"), expected)


@pytest.mark.parametrize("min_rows", [5, 5000])  # the second allows no split
def test_walking_a_boosters_text_agrees_with_lightgbm(min_rows):
    rng = np.random.default_rng(SEED)
    x = np.column_stack([rng.normal(size=(2000, 2)), rng.integers(90, size=2000)])
    y = x[:, 0] * x[:, 1] + rng.normal(size=90)[x[:, 2].astype(int)]
    x[::7, 0] = x[::11, 2] = np.nan
    settings = {"verbosity": -1, "num_threads": 1, "min_data_in_leaf": min_rows}
    grown = lightgbm.train(settings, lightgbm.Dataset(x, y, categorical_feature=[2]), 30)
    x[::5, 1], x[::13, 2] = np.nan, 500  # blanks and levels that training never had

    trees = Booster(grown.model_to_string(), 1).trees

    walked = sum_of_trees(trees.values[trees.leaves(x)])[:, 0]
    np.testing.assert_array_equal(walked, grown.predict(x, num_threads=1))
