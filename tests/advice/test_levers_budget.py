import itertools

import duckdb
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.sparse import eye, kron, vstack

from stratafit.advice.levers.budget import Offers, best_plan, plan_within


@pytest.fixture(scope="module")
def db():
    with duckdb.connect() as connection:
        yield connection


def offers_of(gains, costs):
    return Offers(*(np.pad(np.array(a, float), ((0, 0), (1, 0))) for a in (gains, costs)))


option = st.tuples(st.integers(0, 9), st.integers(-2, 6))


@settings(max_examples=40)
@given(st.lists(st.tuples(option, option, option), min_size=1, max_size=5), st.integers(0, 15))
def test_a_plan_fits_and_is_within_one_action_of_the_best(db, rows, budget):
    offers, every = offers_of(*np.moveaxis(np.array(rows), 2, 0)), np.arange(len(rows))
    plan = plan_within(db, [offers], len(rows), budget)
    picks = np.array(list(itertools.product(range(4), repeat=len(rows))))
    fits = offers.costs[every, picks].clip(0).sum(axis=1) <= budget
    best = offers.gains[every, picks].sum(axis=1)[fits].max()
    assert plan.gains.tolist() == offers.gains[every, plan.actions].tolist()
    assert plan.spent == offers.costs[every, plan.actions].clip(0).sum() <= budget
    assert max(best / 2, best - offers.gains.max()) <= plan.gains.sum() <= best


@pytest.mark.parametrize("budget", [50, 1000, 1e6])
def test_many_rows_in_batches_reach_the_linear_programmes_bound(db, budget):
    rng = np.random.default_rng(0)
    costs = rng.lognormal(size=(1000, 4))
    gains = (np.sqrt(costs) * rng.normal(1, 1, costs.shape)).clip(0)
    batches = [offers_of(gains[part], costs[part]) for part in (slice(300), slice(300, None))]
    limits = vstack([kron(eye(1000), np.ones((1, 4))), costs.reshape(1, -1)])
    bound = -linprog(-gains.ravel(), limits, [*[1] * 1000, budget]).fun
    plan = plan_within(db, batches, 1000, budget)
    assert plan.spent <= budget
    assert plan.gains.sum() >= 0.995 * bound
    np.testing.assert_array_equal(best_plan(batches, 1000).gains, gains.max(axis=1))


def test_a_small_efficient_action_does_not_shut_out_a_large_one(db):
    plan = plan_within(db, [offers_of([[2], [100]], [[1], [100]])], 2, 100)
    assert plan.actions.tolist() == [0, 1]


def test_savings_are_not_spent_again(db):
    plan = plan_within(db, [offers_of([[1], [9]], [[-5], [5]])], 2, 0)
    assert (plan.actions.tolist(), plan.spent) == ([1, 0], 0)
