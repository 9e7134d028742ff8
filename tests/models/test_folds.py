import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_rows import SEED

from stratafit.models.folds import make_folds, sample
from stratafit.models.rows import Rows
from stratafit.spec.errors import ValidationError


def rows_of(count, **columns):
    return Rows(np.arange(count, dtype=float)[:, None], np.zeros(count), **columns)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 2**64 - 1), min_size=5, max_size=40, unique=True), st.integers(1, 4))
def test_each_row_is_validated_once_beside_the_rows_of_its_key(distinct, copies):
    key = np.tile(np.array(distinct, dtype=np.uint64), copies)
    trainable = np.arange(len(key)) > 0

    folds = make_folds(rows_of(len(key), key=key, trainable=trainable), "regression")

    assert (sum(fold.validation for fold in folds) == 1).all()
    for fold in folds:
        assert not set(key[fold.training]) & set(key[fold.validation])
        assert not fold.training[0]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(8, 50), st.integers(0, 2))
def test_time_folds_train_on_what_was_known_before_their_window(seed, stamps, delay):
    time = np.random.default_rng(10 * SEED + seed).integers(stamps, size=200).astype(float)
    time[:5] = np.nan

    folds = make_folds(rows_of(200, time=time, known=time + delay), "regression")

    assert time[folds[0].validation].max() == np.nanmax(time)
    for fold in folds:
        assert np.nanmax(time[fold.training]) + delay < time[fold.validation].min()
        assert (np.isin(time, time[fold.validation]) == fold.validation).all()
        assert fold.training[:5].all()


def test_a_rare_class_is_dealt_evenly():
    y = (np.arange(500) < 10) * 1.0
    folds = make_folds(Rows(np.zeros((500, 1)), y), "binary")
    assert [y[fold.validation].sum() for fold in folds] == [2] * 5


def test_filters_that_leave_nothing_are_refused():
    with pytest.raises(ValidationError, match="filters"):
        make_folds(rows_of(50, trainable=np.zeros(50, dtype=bool)), "regression")


def test_a_sample_is_the_same_in_any_row_order():
    rng = np.random.default_rng(SEED)
    rows = rows_of(1000, key=rng.integers(2**60, size=1000, dtype=np.uint64))
    chosen = sample(rows, 100)
    assert len(chosen) == 100
    assert set(chosen.key) == set(sample(rows.take(rng.permutation(1000)), 100).key)
