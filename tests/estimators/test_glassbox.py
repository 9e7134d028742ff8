import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from amount_tables import amounts
from glassbox_tables import pure_triple, rmse
from model_rows import SEED
from sklearn.utils.estimator_checks import parametrize_with_checks

from stratafit.models import GlassboxClassifier, GlassboxRegressor


@pytest.mark.slow
@pytest.mark.slow
@parametrize_with_checks([GlassboxRegressor(), GlassboxClassifier()])
@pytest.mark.exhaustive
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # without it, one check skips itself
    check(estimator)


@pytest.fixture(scope="module")
def raw():
    rng, n = np.random.default_rng(SEED), 3000
    frame = pd.DataFrame(
        {
            "text": rng.choice(np.array(["a", "NA", None]), n),
            "kind": pd.Categorical(rng.choice([1, 2, 3], n)),
            "flag": rng.random(n) < 0.5,
            "count": pd.array(rng.choice(np.array([1, 2, None]), n), dtype="Int64"),
            "day": pd.Timestamp("2024-01-01", tz="UTC")
            + pd.to_timedelta(rng.integers(700, size=n), "D"),
            "empty": np.nan,
        }
    )
    effects = [frame.text.isna(), frame.kind == 2, frame.flag, frame["count"].isna()]
    truth = np.sum([*effects, frame.day.dt.day_of_week == 5], axis=0, dtype=float)
    return frame, truth, rng.normal(truth, 0.3)


@pytest.mark.filterwarnings("error")
def test_raw_columns_are_read_and_contributions_add_up(raw):
    frame, truth, y = raw
    model = GlassboxRegressor().fit(frame, y)
    predicted = model.predict(frame)
    assert rmse(predicted, truth) < 0.06
    assert set(model.terms_[:5]) == {(name,) for name in frame.columns[:5]}
    assert np.allclose(model.contributions(frame).sum(axis=1) + model.intercept_, predicted)
    assert np.array_equal(model.predict(frame.astype({"kind": float})), predicted)
    assert np.array_equal(GlassboxRegressor(n_jobs=2).fit(frame, y).predict(frame), predicted)
    assert model.contributions(frame.assign(text="new"))["text"].abs().max() < 0.05


def test_each_class_has_its_own_contributions(raw):
    frame, _, y = raw
    model = GlassboxClassifier().fit(frame, pd.cut(y, 3, labels=["low", "mid", "high"]))
    by_class = model.contributions(frame).T.groupby(level=1).sum().T[model.classes_]
    assert np.allclose(by_class + model.intercept_, model.decision_function(frame))


@pytest.mark.slow
def test_a_pure_triple_is_found_and_named():
    x, y = pure_triple(15_000, 20)
    frame = pd.DataFrame(x).add_prefix("c").astype(str)
    model = GlassboxRegressor().fit(frame[:10_000], y[:10_000])
    assert model.terms_[0] == ("c2", "c7", "c11")
    assert rmse(model.predict(frame[10_000:]), y[10_000:]) < 1.05


def test_monotonic_columns_are_named_or_refused(raw):
    frame, _, y = raw
    model = GlassboxRegressor(monotonic_cst={"flag": -1}).fit(frame, y)
    assert (model.predict(frame.assign(flag=True)) <= model.predict(frame.assign(flag=False))).all()
    with pytest.raises(ValueError, match="'text' is not a number"):
        GlassboxRegressor(monotonic_cst={"text": 1}).fit(frame, y)


@pytest.mark.parametrize("constraint", [{"nothing": 1}, {"flag": 2}, [1, 0]])
def test_a_constraint_that_fits_no_column_is_refused(raw, constraint):
    frame, _, y = raw
    with pytest.raises(ValueError, match="monotonic_cst"):
        GlassboxRegressor(monotonic_cst=constraint).fit(frame, y)


def test_a_date_may_be_monotonic(raw):
    frame, _, y = raw
    days = frame[["day"]].sort_values("day")
    model = GlassboxRegressor(monotonic_cst={"day": 1}).fit(days, np.sort(y))
    assert np.diff(model.predict(days)).min() >= 0 and model.terms_ == [("day",)]


def test_any_column_names_are_taken_and_a_pickle_predicts_alike(raw):
    frame, _, y = raw
    odd = frame.set_axis(["y", "Y", 'a "b"; --', "_sf_outcome", "", "0"], axis=1)
    model = pickle.loads(pickle.dumps(GlassboxRegressor().fit(odd, y)))
    assert np.array_equal(model.predict(odd), GlassboxRegressor().fit(frame, y).predict(frame))
    assert set(model.terms_[:5]) == {(name,) for name in odd.columns[:5]}


def test_blank_and_infinite_columns_give_the_average():
    x = np.full((50, 2), [np.nan, np.inf])
    assert np.allclose(GlassboxRegressor().fit(x, np.arange(50)).predict(x), 24.5, atol=0.01)


def test_copies_of_rows_teach_nothing_more():
    rng = np.random.default_rng(SEED)
    x, y = rng.normal(size=(60, 2)), rng.normal(size=60)
    copied = GlassboxRegressor().fit(np.tile(x, (5, 1)), np.tile(y, 5))
    assert np.allclose(copied.predict(x), GlassboxRegressor().fit(x, y).predict(x))


def test_rows_that_recur_by_chance_all_count():
    rng = np.random.default_rng(SEED)
    x = rng.integers(2, size=(20_000, 1))
    y = rng.random(20_000) < 0.4 + 0.2 * x[:, 0]
    chances = GlassboxClassifier().fit(x, y).predict_proba([[0], [1]])[:, 1]
    assert np.allclose(chances, [0.4, 0.6], atol=0.03)


@pytest.mark.parametrize(("kind", "exposure"), [("poisson", "years"), ("gamma", None)])
def test_effects_multiply_where_the_family_says_so(kind, exposure):
    frame, truth = amounts(kind, 3000, SEED)
    y = frame.pop("y")
    model = GlassboxRegressor(family="auto", exposure=exposure).fit(frame, y)
    predicted = model.predict(frame)
    assert model.family_ == kind and np.abs(np.log(predicted / truth)).mean() < 0.08
    assert predicted.sum() == pytest.approx(y.sum())
    assert np.allclose(model.intercept_ + model.contributions(frame).sum(axis=1), np.log(predicted))
    if exposure:
        assert np.allclose(model.predict(frame.assign(years=2 * frame.years)), 2 * predicted)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "gamma"}, "has zeros"),
        ({"family": "normal", "exposure": "years"}, "needs the family"),
        ({"family": "poisson", "exposure": "days"}, "not a column"),
    ],
)
def test_a_family_that_cannot_work_is_refused(options, message):
    frame = amounts("poisson", 100, 0)[0]
    with pytest.raises(ValueError, match=message):
        GlassboxRegressor(**options).fit(frame.drop(columns="y"), frame.y)


def test_imports_stay_light():
    script = """
import sys, stratafit.models.additive
assert not {"sklearn", "scipy", "pandas"} & set(sys.modules)
from stratafit.models import GlassboxRegressor
assert not {"prefect", "mlflow"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
