import numpy as np
import pytest

from stratafit.gate.baseline import best_guess
from stratafit.models.rows import Problem, Rows

SIZE = 4000
RANDOM = np.random.default_rng(0)
NOISE, DAY = RANDOM.normal(size=SIZE), np.arange(SIZE) // 10 * 1.0
STORE = RANDOM.integers(5, size=SIZE, dtype=np.int32)


def guess(y, loss="rmse", classes=0, **columns):
    rows = Rows(np.zeros((SIZE, 1)), y, segment=STORE, time=DAY, **columns)
    problem = Problem([], "binary" if classes else "regression", classes)
    return best_guess(loss, rows.take(slice(3200)), rows.take(slice(3200, None)), problem, rows)


@pytest.mark.parametrize(
    ("level", "name"),
    [
        (0, "the average"),
        (3 * STORE, "each segment's average"),
        (5 * (DAY > 250), "the recent average"),
        (3 * STORE * (DAY > 250), "each segment's recent average"),
    ],
)
def test_the_best_guess_knows_the_segment_and_the_recent_past(level, name):
    found, losses = guess(level + NOISE)
    assert found == name
    assert losses.mean() == pytest.approx(np.mean(NOISE[3200:] ** 2), rel=0.03)


def test_under_mae_it_is_each_segments_median():
    y = 3 * STORE + np.exp(NOISE)
    medians = np.array([np.median(y[:3200][STORE[:3200] == store]) for store in range(5)])
    name, losses = guess(y, "mae")
    assert name == "each segment's median"
    assert losses == pytest.approx(np.abs(y - medians[STORE])[3200:], abs=0.01)


def test_of_classes_it_is_each_segments_shares():
    name, losses = guess((STORE - 2 < NOISE) * 1.0, "log_loss", classes=2)
    assert name == "each segment's average" and losses.mean() < 0.4


def test_a_recent_guess_knows_only_the_outcomes_that_are_in():
    y = 5 * (DAY >= 320) + NOISE
    assert guess(y)[1].mean() < 8
    assert guess(y, known=DAY + 90)[1].mean() > 24
