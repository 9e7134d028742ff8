import math

import numpy as np
import pytest
from glassbox_tables import pure_triple, table
from model_rows import SEED

from stratafit.models.glassbox.combinations import find_combinations

FOUR_LEVELS = dict.fromkeys(range(20), 4)


def names(found):
    return [[part.feature for part in parts] for parts in found]


@pytest.mark.parametrize(
    ("task", "cuts"), [("regression", []), ("binary", [0]), ("multiclass", [-1, 1])]
)
def test_a_triple_without_lower_order_signal_is_found(task, cuts):
    x, y = pure_triple(10_000, 20)
    rows, problem = table(x, np.digitize(y, cuts) if cuts else y, FOUR_LEVELS, task, len(cuts) + 1)
    assert names(find_combinations(rows, problem, 100)) == [["c2", "c7", "c11"]]


@pytest.mark.parametrize("seed", range(3))
def test_a_shuffled_target_yields_none(seed):
    x, y = pure_triple(5_000, 20, seed)
    assert find_combinations(*table(x, np.roll(y, 1), FOUR_LEVELS), 100) == []


@pytest.mark.parametrize("correlation", [0, 1])
def test_smooth_pairs_yield_none(correlation):
    rng = np.random.default_rng(SEED)
    x = rng.normal(size=(10_000, 6)) + correlation * rng.normal(size=(10_000, 1))
    y = (
        x[:, 0] ** 2
        + 2 * x[:, 0] * x[:, 1]
        + np.sin(x[:, 2]) * x[:, 3]
        + rng.normal(0, 0.3, 10_000)
    )
    assert find_combinations(*table(x, y), 100) == []


def test_numbers_take_part_within_the_limit_on_cells():
    rng = np.random.default_rng(SEED)
    x = rng.normal(size=(5_000, 5))
    rows, problem = table(x, rng.normal(np.sign(x[:, :3]).prod(axis=1)))
    (parts,) = find_combinations(rows, problem, 40)
    assert names([parts]) == [["c0", "c1", "c2"]]
    assert math.prod(len(part.edges) + 1 for part in parts) <= 40
    problem.features[0].column = problem.features[1].column = "one date"
    assert find_combinations(rows, problem, 40) == []
