import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from model_rows import SEED, encode, train

from stratafit.spec.config import ALGORITHMS


def table(count, seed=0):
    rng = np.random.default_rng(10 * SEED + seed)
    frame = pd.DataFrame(rng.normal(size=(count, 3)), columns=list("abc"))
    return frame.assign(kind=rng.choice(list("pqrs"), count)), rng


def test_an_additive_truth_goes_to_an_explainable_model_and_all_are_listed():
    # With so many rows the glass box errs so little that no blend can gain the 0.3% of a tie.
    frame, rng = table(8000)
    y = np.sin(2 * frame.a) + frame.b + rng.normal(size=8000)

    evaluation = train(encode(frame, y)).evaluation()

    assert (evaluation.algorithm, evaluation.metric) == ("glassbox", "r2")
    assert [line.algorithm for line in evaluation.leaderboard] == [*ALGORITHMS, "baseline"]
    assert evaluation.metrics["rmse"] < 1.1 < 1.4 < evaluation.baseline.metrics["rmse"]
    assert len(evaluation.folds) == 5
    assert sum(fold.metrics["observations"] for fold in evaluation.folds) == 6400
    assert 5 < 6400 - evaluation.training.metrics["residual_df"] < 100


@pytest.mark.parametrize("seed", range(3))
def test_f1_noise_does_not_make_worse_probabilities_win(seed):
    frame, rng = table(1200, seed)
    y = frame.a + frame.b + rng.logistic(size=1200) > 1
    run = train(encode(frame, y, "binary"), algorithm=["glm", "forest"])
    assert run.holdout_model.algorithm == "glm"
    assert 0.2 < run.holdout_model.threshold < 0.5


def test_a_forests_probabilities_are_calibrated():
    frame, rng = table(5000)
    y = frame.a + rng.logistic(size=5000) > 1
    run = train(encode(frame, y, "binary"), algorithm="forest")
    chance = run.holdout_model.predict(run.holdout).probabilities[:, 1]
    for part in np.array_split(chance.argsort(), 3):
        assert chance[part].mean() == pytest.approx(run.holdout.y[part].mean(), abs=0.06)


@pytest.mark.parametrize("algorithm", ["forest", "boosting"])
def test_trees_use_a_combination_and_fall_back_to_its_parts(algorithm):
    rng = np.random.default_rng(SEED)
    codes = rng.integers(4, size=(5000, 10))
    cell = np.where(codes[:, :3].sum(axis=1) % 4 < 2, 1, -1)
    noise = rng.normal(size=5000)
    y = cell + 3 * codes[:, 0] + noise
    frame = pd.DataFrame(codes.astype(str), columns=[f"c{i}" for i in range(10)])

    run = train(encode(frame, y, combination=["c0", "c1", "c2"]), algorithm=algorithm)

    assert run.rmse() < 1.05 * noise[4000:].std()
    run.holdout.x[:, -1] = np.nan
    assert run.rmse() < 1.5  # the noise and the three-way effect alone


@pytest.mark.parametrize("algorithm", ["glm", "boosting"])
def test_a_trend_continues_into_the_future(algorithm):
    rng, week = np.random.default_rng(SEED), np.arange(1500) // 10 * 1.0
    y = 0.5 * week + 10 * np.sin(week / 52 * 2 * np.pi) + rng.normal(size=1500)
    frame = pd.DataFrame({"week": week, "season": week % 52, "year": week // 52})
    assert train(encode(frame, y, time=week), algorithm=algorithm).rmse() < 3


@pytest.mark.parametrize("algorithm", ["glassbox", "boosting"])
def test_the_served_model_follows_a_level_that_shifted_in_the_holdout(algorithm):
    frame, rng = table(3000)
    week = np.arange(3000) // 10 * 1.0
    # With straight effects alone, boosting's search ends after too few rounds to learn a shift.
    truth = 2 * np.sin(2 * frame.a) + 0.03 * week + 5 * (week >= 240)
    run = train(encode(frame.assign(week=week), rng.normal(truth), time=week), algorithm=algorithm)
    assert abs((run.served().predict(run.rows).values - truth)[-150:].mean()) < 0.5


def test_no_trend_is_kept_after_a_step_that_is_long_past():
    frame, rng = table(1500)
    week = np.arange(1500) // 10 * 1.0
    y = frame.a + 10 * (week > 20) + rng.normal(size=1500)
    assert (
        train(encode(frame.assign(week=week), y, time=week), algorithm="glm").holdout_model.trend
        is None
    )


@pytest.mark.parametrize("algorithm", ["glassbox", "boosting"])
def test_the_absolute_error_aims_at_the_median(algorithm):
    frame, rng = table(3000)
    y = 3 * frame.a + rng.normal(size=3000) + (rng.random(3000) < 0.05) * rng.gamma(1, 500, 3000)
    run = train(encode(frame, y), algorithm=algorithm, metric="mae")
    assert np.abs(run.holdout_model.predict(run.holdout).values - 3 * frame.a[2400:]).mean() < 0.45


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("task", ["regression", "binary"])
@pytest.mark.one_in(3)
def test_a_monotone_constraint_holds_in_what_is_served(algorithm, task):
    frame, rng = table(800)
    y = np.where(frame.kind == "p", -2, 2) * frame.a + np.sin(4 * frame.a) + rng.normal(size=800)
    encoded = encode(frame, y if task == "regression" else y > 0, task, "kind", monotone={"a": 1})
    run = train(encoded, algorithm=algorithm)

    swept = run.holdout.take(np.repeat(np.arange(30), 40))
    swept.x[:, 0] = np.tile(np.linspace(-4, 4, 40), 30)
    steps = np.diff(run.served().scores(swept).reshape(30, 40))
    assert steps.min() > -1e-6 and steps.max() > 0


@pytest.mark.parametrize("algorithm", ["glm", "forest", "boosting"])
def test_weights_and_filters_decide_what_is_learnt(algorithm):
    frame, _ = table(6000)
    side = np.arange(6000) % 3
    encoded = encode(
        frame,
        np.array([0.0, 10, 1000])[side],
        weight=np.array([9e-4, 1e-4, 1e-4])[side],
        trainable=side < 2,
    )
    run = train(encoded, algorithm=algorithm)
    unseen = run.rows.take(side == 2)
    assert run.served().predict(unseen).values.mean() == pytest.approx(1, abs=0.6)  # unweighted: 5


@pytest.mark.parametrize(
    ("task", "y"),
    [
        ("regression", np.arange(10.0) ** 2),
        ("regression", [1] * 9 + [2]),
        ("binary", [0] * 9 + [1]),
        ("multiclass", [0, 1, 0, 1, 0, 1, 0, 2, 1, 3]),
    ],
)
def test_ten_rows_with_lone_and_unseen_classes_train(task, y):
    run = train(encode(table(10)[0], y, task, "kind"))
    assert run.evaluation().metrics["observations"] == 2
    assert np.isfinite(run.served().explain(run.rows).contributions).all()


def test_results_do_not_depend_on_threads_or_workers():
    def on_workers(function, jobs):
        function, jobs = pickle.loads(pickle.dumps((function, jobs)))
        return pickle.loads(pickle.dumps([function(job) for job in jobs]))

    frame, rng = table(1000)
    y = frame.a * frame.b * (frame.kind < "r") + rng.normal(size=1000)
    rows, problem = encode(frame, y, segment="kind")
    here = train((rows, problem), algorithm="blend")
    there = train((rows, replace(problem, n_jobs=2)), algorithm="blend", spread=on_workers)
    np.testing.assert_allclose(here.holdout_model.scores(rows), there.holdout_model.scores(rows))


def test_a_spent_time_budget_still_gives_a_model():
    frame, rng = table(1000)
    run = train(encode(frame, frame.a + rng.normal(size=1000)), time_budget=1e-3)
    assert len(run.evaluation().folds) == 1
    assert run.rmse() < 1.2
