import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_rows import encode, train

from stratafit.models.family import NUMBER_FAMILIES
from stratafit.models.rows import Problem, Rows
from stratafit.models.selection.level import fit_level, with_backtested_level

DAY = np.arange(4000) // 10 * 1.0
NUMBER, YES_OR_NO = Problem([], "regression"), Problem([], "binary", 2)


def carried(y, problem):
    """The level of a date long after the last."""
    rows = Rows(np.zeros((len(y), 0)), y * 1.0, time=DAY)
    scores = rows.plus_offset(problem.family.best_constant(rows))
    level = fit_level(rows, scores, problem)
    return level and problem.family.mean(scores[:1] + level.scores(np.array([[999.0, 0]])))[0]


@settings(max_examples=20)
@given(st.integers(0, 10_000))
def test_noise_and_a_few_odd_last_days_are_not_carried_forward(seed):
    churned = (np.random.default_rng(seed).random(4000) < 0.35) & (DAY < 397)
    assert carried(churned, YES_OR_NO) is None


@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_level_that_has_moved_is_carried_forward_in_every_family(factor):
    random, mean = np.random.default_rng(0), np.where(DAY < 350, 1, factor)
    counts = Problem([], "regression", distribution=NUMBER_FAMILIES["poisson"])
    assert carried(random.normal(mean, 0.3), NUMBER) == pytest.approx(factor, rel=0.07)
    assert carried(random.poisson(20 * mean), counts) == pytest.approx(20 * factor, rel=0.07)
    chance = 0.4 * factor
    assert carried(random.random(4000) < 0.4 * mean, YES_OR_NO) == pytest.approx(chance, abs=0.06)
    classes = np.where(random.random(4000) < 0.4 * mean, 2, random.integers(2, size=4000))
    assert carried(classes, Problem([], "multiclass", 3))[2] == pytest.approx(chance, abs=0.06)


def test_the_holdout_model_learns_a_level_only_after_it_has_shown():
    random = np.random.default_rng(0)
    a = random.normal(size=4000)
    truth = 2 * a + 5 * (DAY >= 340)
    frame = pd.DataFrame({"a": a, "day": DAY})
    run = train(encode(frame, random.normal(truth), time=DAY), algorithm="glm")
    model = with_backtested_level(
        run.holdout_model, run.training, run.holdout, run.rows, run.problem
    )
    misses = (truth[3200:] - model.predict(run.holdout).values).reshape(8, -1).mean(axis=1)
    assert misses[[0, 1, 2]] == pytest.approx([0, 0, 5], abs=0.3)
    assert misses[5:] == pytest.approx(0, abs=0.4)
