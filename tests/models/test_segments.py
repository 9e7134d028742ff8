from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from model_rows import SEED, encode, train


def stores(count, n_stores, seed=0):
    rng = np.random.default_rng(10 * SEED + seed)
    store = rng.integers(n_stores, size=count)
    frame = pd.DataFrame(rng.normal(size=(count, 3)), columns=["price", "b", "c"])
    return frame.assign(store=store.astype(str)), store, rng


def test_many_small_segments_are_pooled_and_it_pays():
    frame, store, rng = stores(10_000, 100)
    level, response = rng.normal(size=(2, 100))
    y = 3 * level[store] + response[store] * frame.price + frame.b + rng.normal(size=10_000)
    rows, problem = encode(frame.drop(columns="store"), y)

    run = train((replace(rows, segment=store.astype(np.int32)), problem), algorithm="glm")

    segments = run.evaluation().segments
    assert sum(segment.model == "pooled" for segment in segments) > 90
    assert sum(segment.rows for segment in segments) == 10_000
    assert np.mean([segment.gain for segment in segments]) > 0.5
    assert run.rmse() < 1.05


def test_segments_that_do_not_differ_keep_the_global_model():
    frame, _, rng = stores(4000, 8)
    run = train(
        encode(frame, frame.price + rng.normal(size=4000), segment="store"), algorithm="glm"
    )
    assert {choice.model for choice in run.selection.segments} == {"global"}
    assert run.selection.segments[0].losses.keys() == {"global", "pooled", "own"}
    assert run.holdout_model.correction is None


def test_a_segment_with_another_law_gets_its_own_model():
    frame, store, rng = stores(4000, 4)
    y = np.where(store == 0, 3 * frame.price * frame.b, frame.c) + rng.normal(size=4000)
    rows, problem = encode(frame.drop(columns="store"), y)

    run = train((replace(rows, segment=store.astype(np.int32)), problem), algorithm="glm")

    assert run.selection.segments[0].model == "own"
    assert not run.served().own[0].ensembles
    assert run.rmse() < 1.3  # the global model has 1.7


def test_small_one_class_blank_and_unseen_segments_use_the_global_model():
    frame, store, rng = stores(6000, 30)
    store[:10], store[10:200], store[200:300], store[-50:] = 30, 31, -1, 32
    y = rng.normal(0, 2, 33)[store] + frame.price + rng.logistic(size=6000) > 0
    rows, problem = encode(frame.drop(columns="store"), y & (store != 31), "binary")
    run = train((replace(rows, segment=store.astype(np.int32)), problem), algorithm="glm")

    segments, served = run.evaluation().segments, run.served()

    assert [segment.model for segment in segments[30:]] == ["global"] * 3
    assert sum(segment.model == "pooled" for segment in segments) > 25
    assert segments[31].training.undefined["auc"] == "the rows hold one class only"
    fallen_back = run.rows.take((store < 0) | (store >= 30))
    np.testing.assert_array_equal(served.scores(fallen_back), served.model.scores(fallen_back.x))


@pytest.mark.parametrize("seed", range(2))
def test_intervals_cover_each_segment_when_the_noise_differs_tenfold(seed):
    frame, store, rng = stores(45_000, 4, seed)
    noise = np.array([1, 2, 5, 10])[store] * rng.normal(size=45_000)
    noise[store == 1] = rng.standard_t(3, (store == 1).sum())
    rows, problem = encode(frame, 5 * frame.price + noise, segment="store")
    run = train((rows.take(slice(5000)), problem), algorithm="glm")

    predictions = run.holdout_model.predict(rows)

    covered = (predictions.low <= rows.y) & (rows.y <= predictions.high)
    assert [covered[store == s].mean() for s in range(4)] == pytest.approx([0.9] * 4, abs=0.03)


def test_intervals_widen_where_the_errors_do():
    frame, _, rng = stores(5000, 1)
    usual = np.exp(frame.price.clip(-2, 2))
    run = train(encode(frame, usual * rng.normal(1, 0.2, 5000)), algorithm="boosting")
    predictions = run.holdout_model.predict(run.holdout)
    covered = (predictions.low <= run.holdout.y) & (run.holdout.y <= predictions.high)
    for part in np.array_split(predictions.values.argsort(), 3):
        assert covered[part].mean() == pytest.approx(0.9, abs=0.05)
