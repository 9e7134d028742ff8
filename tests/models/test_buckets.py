import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_rows import SEED

from stratafit.models import buckets

numbers = st.floats(-1e30, 1e30, allow_subnormal=False) | st.integers(0, 5).map(float)
columns = st.lists(numbers, min_size=1, max_size=60).map(np.array)


@given(columns, st.integers(2, 12))
def test_no_bucket_by_count_is_empty(values, count):
    edges = buckets.by_count(np.append(values, np.nan), count)
    sizes = np.bincount(np.digitize(values, edges), minlength=len(edges) + 1)
    assert len(sizes) <= count
    assert sizes.all()


@given(columns, st.integers(2, 12))
def test_edges_by_width_rise_within_the_range(values, count):
    edges = buckets.by_width(values, count)
    assert edges == sorted(set(edges))
    assert all(values.min() < edge <= values.max() for edge in edges)


def test_edges_are_round():
    assert buckets.by_width(np.array([0.13, 99.8]), 4) == [25, 50, 75]
    assert buckets.labels([0.1, 20, 1e6]) == [
        "under 0.1", "0.1 to 20", "20 to 1000000", "1000000 and over",
    ]  # fmt: skip


def test_a_frequent_value_leaves_the_other_buckets_even():
    values = np.append(np.zeros(900), np.arange(1.0, 101))
    sizes = np.bincount(np.digitize(values, buckets.by_count(values, 5)))
    assert list(sizes) == [900, 25, 25, 25, 25]


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-12, 0), (1, 1e10)])
def test_fitted_edges_find_the_steps_in_any_unit_and_none_in_noise(scale, offset):
    rng = np.random.default_rng(SEED)
    values, noise = rng.integers(100, size=3000).astype(float), rng.normal(size=(3000, 1))
    outcomes = noise + 3 * ((values >= 20) & (values < 70))[:, None]
    steps = buckets.by_outcome(values, outcomes * scale + offset, 10)
    assert {20, 70} <= set(steps) and len(steps) <= 6
    # The best of 99 cuts passes on noise about one time in twelve.
    noises = rng.normal(size=(40, 3000, 1)) * scale + offset
    assert sum(bool(buckets.by_outcome(values, one, 10)) for one in noises) <= 10
