from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from glassbox_tables import pure_triple, rmse, table
from sklearn.linear_model import LogisticRegression
from sklearn.linear_model import Ridge as ReferenceRidge

from stratafit.models.additive import Axis
from stratafit.models.glassbox.bases import separate
from stratafit.models.glassbox.design import Block
from stratafit.models.glassbox.fit import AdditiveParams, split
from stratafit.models.glassbox.glm import Glm
from stratafit.models.glassbox.splines import Glassbox
from stratafit.models.learner import Allowance
from stratafit.spec.features import Feature


def fit_with(learner, rows, problem, validation=None, params=None):
    if params is None:
        training, validation = (rows, validation) if validation else split(rows, problem.seed)
        params = learner.search(training, validation, problem, Allowance()).params
    return learner.fit(rows, problem, params)


fit_glassbox, fit_glm = partial(fit_with, Glassbox()), partial(fit_with, Glm())
pytestmark = pytest.mark.filterwarnings("error")
both = pytest.mark.parametrize("fit", [fit_glassbox, fit_glm], ids=["glassbox", "glm"])


def test_params_are_fitted_as_scikit_learns_ridge(rng):
    x = rng.integers(20, size=(400, 1))
    y = rng.normal(size=20)[x[:, 0]] + rng.normal(size=400)
    params = AdditiveParams((Block((separate(Axis(0, cap=20), 20),), size=0.1),), noise=1.0)
    rows, problem = table(x, y, {0: 20})
    fitted = fit_glm(rows, problem, params=params)
    one_hot = np.eye(20)[x[:, 0]]
    reference = ReferenceRidge(alpha=10).fit(one_hot, y).predict(one_hot)
    assert rmse(fitted.model.scores(rows.x), reference) < 0.01
    design = np.column_stack([one_hot, np.ones(400)])
    hat = design @ np.linalg.solve(design.T @ design + np.diag([10] * 20 + [0]), design.T)
    assert np.trace(hat) <= fitted.degrees_of_freedom <= np.trace(hat) + 1


@both
def test_a_linear_outcome_is_fitted_closely(fit, rng):
    x = rng.normal(size=(3000, 5))
    truth = x @ [3, -2, 1, 0.5, 0]
    rows, problem = table(x, truth + rng.normal(size=3000))
    assert rmse(fit(rows, problem).model.scores(rows.x), truth) < 0.15


@both
@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_match_logistic_regression_where_that_is_true(fit, n_classes, rng):
    x = rng.normal(size=(4000, 3))
    y = (x @ rng.normal(size=(3, n_classes)) + rng.gumbel(size=(4000, n_classes))).argmax(axis=1)
    task = "binary" if n_classes == 2 else "multiclass"
    rows, problem = table(x, y, task=task, n_classes=n_classes)
    ours = problem.family.probabilities(fit(rows, problem).model.scores(rows.x))
    assert np.abs(ours - LogisticRegression().fit(x, y).predict_proba(x)).mean() < 0.025


@both
def test_a_combination_column_is_used_and_its_unseen_cell_has_no_effect(fit):
    x, y = pure_triple(20_000, 20)
    rows, problem = table(np.column_stack([x, x[:, [2, 7, 11]] @ [16, 4, 1]]), y)
    _, base = table(x, y, dict.fromkeys(range(20), 4))
    cells = Feature(name="cell", kind="combination", levels=["?"] * 64, parts=["c2", "c7", "c11"])
    problem = replace(problem, features=[*base.features, cells])
    model = fit(rows.take(slice(10_000)), problem).model
    assert rmse(model.scores(rows.x[10_000:]), y[10_000:]) < 1.05
    assert not dict(model.additive.effects(np.full((1, 21), np.nan)))[(20,)].any()


def test_a_thousand_stores_get_their_levels_and_slopes(rng):
    store, price = rng.integers(1000, size=30_000), rng.normal(size=30_000)
    truth = rng.normal(0, 3, 1000)[store] + rng.normal(size=1000)[store] * price
    rows, problem = table(np.column_stack([store, price]), rng.normal(truth), {0: 1000})
    model = fit_glassbox(rows, problem).model
    assert rmse(model.scores(rows.x), truth) < 0.3
    assert abs(model.scores(np.array([[1000, 0], [np.nan, 0]])) - truth.mean()).max() < 0.3


def test_a_refit_learns_a_level_that_its_search_never_saw(rng):
    x = rng.integers(4, size=(2000, 1))
    rows, problem = table(x, rng.normal(3 * x[:, 0]), {0: 4})
    params = fit_glassbox(rows.take(x[:, 0] < 3), problem).params
    assert rmse(fit_glassbox(rows, problem, params=params).model.scores(rows.x), 3 * x[:, 0]) < 0.15


@both
@pytest.mark.parametrize("direction", [1, -1])
def test_a_refit_learns_a_shift_on_dates_that_its_search_never_saw(fit, direction, rng):
    day, other = np.arange(4000) // 5, rng.normal(size=4000)
    truth = other + 4 * (day >= 720)
    rows, problem = table(np.column_stack([direction * day, other]), rng.normal(truth))
    params = fit(rows.take(day < 540), problem, rows.take((day >= 540) & (day < 640))).params
    model = fit(rows, problem, params=params).model
    assert rmse(model.scores(rows.x), truth) < 0.25
    assert model.scores(np.array([[direction * 900.0, 0]])).item() == pytest.approx(4, abs=0.5)


@pytest.mark.slow
def test_a_wide_table_keeps_the_few_columns_that_matter(rng):
    x = rng.normal(size=(4000, 160))
    truth = x[:, 150:].sum(axis=1) + x[:, 150] * x[:, 151]
    fitted = fit_glassbox(*table(x, rng.normal(truth)))
    assert rmse(fitted.model.scores(x), truth) < 0.25


def test_many_faint_pairs_are_learnt_together(rng):
    x = rng.normal(size=(2500, 10))
    faint = np.einsum(
        "ni,ij,nj->n", np.tanh(x), np.triu(rng.choice([-1, 1], (10, 10)), 1), np.tanh(x)
    )
    faint *= 0.6 / faint.std()
    truth = x.sum(axis=1) + faint
    rows, problem = table(x, rng.normal(truth, 0.7))
    fitted = fit_glassbox(rows.take(slice(800)), problem)
    assert rmse(fitted.model.scores(rows.x[800:]), truth[800:]) < 0.5


def test_a_code_for_unknown_is_not_read_as_a_low_value(rng):
    x = rng.normal(size=(10_000, 1))
    y = rng.normal(3 * x[:, 0])
    x[:8] = -999
    model = fit_glassbox(*table(x, y)).model
    assert abs(model.scores(x[:1]).item()) < 3
    assert model.scores(np.array([[-3.0]])).item() == pytest.approx(-9, abs=1)


@both
@pytest.mark.parametrize("direction", [1, -1])
def test_the_whole_model_is_monotone(fit, direction, rng):
    x = rng.normal(size=(2000, 2))
    rows, problem = table(x, direction * x[:, 0] + 2 * np.sin(3 * x[:, 0]) + x.prod(axis=1))
    problem.features[0].monotone = direction
    model = fit(rows, problem).model
    for other in (-2, 0, 2):
        curve = model.scores(np.column_stack([np.linspace(-4, 4, 200), np.full(200, other)]))
        assert np.diff(direction * curve[:, 0]).min() >= 0
        assert np.ptp(curve) > 1


@both
def test_weights_decide_between_conflicting_rows(fit, rng):
    x, sign = rng.normal(size=(2000, 1)), rng.choice([1, -1], 2000)
    rows, problem = table(x, sign * x[:, 0])
    model = fit(replace(rows, weight=np.where(sign > 0, 9e6, 1e6)), problem).model
    assert rmse(model.scores(rows.x), 0.8 * x[:, 0]) < 0.1


@both
@pytest.mark.parametrize("n", [1, 10, 300])
@pytest.mark.parametrize(
    ("task", "n_classes"), [("regression", 0), ("binary", 2), ("multiclass", 5)]
)
@pytest.mark.parametrize("constant", [True, False])
def test_awkward_tables_give_finite_scores(fit, n, task, n_classes, constant, rng):
    spike = np.where(np.arange(n) == 0, 1e30, rng.normal(size=n))
    x = np.column_stack([spike, rng.normal(size=n) * 1e30, np.full((n, 2), np.nan), np.ones(n)])
    y = np.zeros(n) if constant else np.arange(n) == n - 1
    rows, problem = table(x, y, {3: 0}, task, n_classes)
    assert np.isfinite(fit(rows, problem).model.scores(np.vstack([x, -x, np.ones(5)]))).all()
