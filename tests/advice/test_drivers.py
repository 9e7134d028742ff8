import numpy as np
import pandas as pd
import pytest
from explained_models import SCRIPT, claims, grades, markup, sales, stores_table
from hypothesis import given, settings
from hypothesis import strategies as st

from stratafit.advice.explain.dependence import cluster_shapes
from stratafit.advice.explain.drivers import study_drivers
from stratafit.advice.explain.probe import Probe, expected
from stratafit.advice.explain.shapley import column_shares


def dependence_of(model, column):
    return next(found for found in model.drivers.dependences if found.column == column)


def grouping_of(model, name):
    return next(found for found in model.drivers.groups.groupings if found.columns == [name])


@pytest.mark.exhaustive
def test_importance_matches_the_true_effects_in_a_wide_table(train):
    model = sales(train)
    frame, importance = model.frame, model.drivers.importance
    # Shuffling a column adds twice the variance of what it contributes.
    true = {
        "price": 9 * frame.price.var(),
        "channel": 9 * (frame.offer**2).mean() / 4,
        "offer": 9 * frame.offer.var() / 2,
    }
    assert list(importance)[:3] == list(true)
    for column, variance in true.items():
        assert importance[column] == pytest.approx(variance / sum(true.values()), abs=0.04)
    assert importance.keys() == model.bundle.recipe.inputs.keys()
    assert sum(importance.values()) == pytest.approx(1)
    assert model.drivers.unmeasured


def test_an_idle_lever_is_measured_named_and_swept(train):
    model = sales(train)
    assert "noise7" in model.drivers.without_effect
    assert not {"price", "offer", "channel"} & set(model.drivers.without_effect)
    assert np.ptp(dependence_of(model, "noise7").means) < 0.5


def test_the_manifest_keeps_the_importance(train):
    assert next(iter(sales(train).bundle.manifest.importance)) == "price"


def test_the_curves_have_the_true_slopes_and_split_where_the_effect_does(train):
    model = sales(train)
    price, offer = dependence_of(model, "price"), dependence_of(model, "offer")
    seen = [3 <= value <= 10 for value in price.values]  # the prices that every region has
    slope = np.polyfit(np.compress(seen, price.values), price.means[seen, 0], 1)[0]
    assert slope == pytest.approx(-3, abs=0.15)
    assert not cluster_shapes(price.curves[:, seen]).any()
    slopes = [
        np.polyfit(offer.values, offer.curves[offer.clusters == k].mean(0), 1)[0] for k in (0, 1)
    ]
    assert offer.clusters.max() == 1
    assert sorted(slopes) == pytest.approx([0, 3], abs=0.3)


def test_an_expression_follows_the_column_that_is_set(train):
    model = grades(train)
    few = model.frame.head(40)
    drivers = study_drivers(model.db, model.bundle, model.typed(few))
    hours = next(found for found in drivers.dependences if found.column == "hours")
    by_hand = [model.predict(few.assign(hours=h)).probabilities.mean(axis=0) for h in hours.values]
    np.testing.assert_allclose(hours.means, by_hand)
    top = model.result.classes.index(SCRIPT)
    assert hours.means[0, top] > hours.means[-1, top] + 0.5


def test_the_waterfall_blames_the_price_for_the_north(train):
    model = sales(train)
    regions, drivers = grouping_of(model, "region"), model.drivers.groups.drivers
    north = regions.labels.index("North")
    # Its prices are 3 above the others', so 2 above the average, at -3 each.
    assert regions.shares[north, drivers.index("price")] == pytest.approx(-6, abs=1)
    gap = regions.actual[north] - regions.overall[north]
    assert regions.shares[north].sum() == pytest.approx(gap, abs=0.3)
    price = regions.contrasts[drivers.index("price")]
    assert price.inside[north] - price.outside[north] == pytest.approx(3, abs=0.5)
    assert regions.doubt.argmax() == regions.error.argmax() == north


def test_groups_agree_with_pandas(train):
    model = grades(train)
    hours = grouping_of(model, "hours")
    edge = float(hours.labels[0].removeprefix("under "))
    inside, label = model.frame.hours < edge, model.result.classes[hours.output[0]]
    assert hours.rows[0] == inside.sum()
    assert hours.actual[0] == pytest.approx((model.frame.grade[inside] == label).mean())
    assert hours.overall[0] == pytest.approx((model.frame.grade == label).mean())
    marks = hours.contrasts[model.drivers.groups.drivers.index("marks")]
    assert marks.outside[0] == pytest.approx(model.frame.marks[~inside].mean())


@pytest.mark.parametrize("trained", [sales, markup, grades])
def test_the_shares_add_up_to_the_prediction(train, trained):
    model = trained(train)
    few = model.frame.head(50)
    predicted, columns = expected(model.predict(few)), model.drivers.groups.drivers[:2]
    shares = column_shares(Probe(model.db, model.bundle), model.typed(few), columns, predicted)
    np.testing.assert_allclose(shares.sum(axis=1), predicted - predicted.mean(axis=0), atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_each_segment_has_its_own_drivers_however_small_its_numbers(train, seed):
    options = {"target": "sales", "segment_by": "kind", "algorithm": "glassbox"}
    segments = {s["value"]: s for s in train(stores_table(3000, seed), **options)["segments"]}
    large, kiosk, stall = (segments[kind] for kind in ("large", "kiosk", "stall"))
    assert list(large["drivers"]) == ["price", "rain", "noise"]
    assert large["drivers"]["price"] == pytest.approx(4 / 4.25, abs=0.04)
    assert kiosk["drivers"]["rain"] > 0.95
    assert kiosk["clear_drivers"][0] == "rain"
    assert (stall["drivers"], stall["drivers_note"]) == ({}, "too few holdout rows to tell")


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["glassbox", "boosting"])
def test_a_combination_gains_only_what_its_columns_do_all_together(train, algorithm):
    random, rows = np.random.default_rng(0), 6000
    signs = pd.DataFrame(random.choice([-1, 1], (rows, 5)), columns=[*"abcde"])
    slope = random.normal(size=rows)
    # The first triple explains as much as the noise does. The second has only a slope and a pair.
    y = signs.a * signs.b * signs.c + 5 * slope + 2 * signs.d * signs.e + random.normal(size=rows)
    frame = signs.map({-1: "low", 1: "high"}.get).assign(slope=slope, y=y)
    wanted = [["a", "b", "c"], ["d", "e", "slope"]]
    result = train(frame, target="y", algorithm=algorithm, combinations=wanted)
    assert [one["columns"] for one in result["combination_gains"]] == result["combinations"]
    real, idle = result["combination_gains"][:2]
    assert real["low"] < real["gain"] < real["high"]
    assert real["gain"] == pytest.approx(0.5, abs=0.08)
    assert idle["gain"] == pytest.approx(0, abs=0.02)


@pytest.mark.slow
def test_the_probe_honours_the_exposure(train):
    model = claims(train)
    years = dependence_of(model, "years")
    rates = years.means[:, 0] / years.values
    np.testing.assert_allclose(rates, rates[0])
    assert rates[0] == pytest.approx(model.frame.claims.sum() / model.frame.years.sum(), rel=0.15)
    areas, drivers = grouping_of(model, "area"), model.drivers.groups.drivers
    assert np.abs(areas.shares[:, drivers.index("years")]).max() < 0.1
    np.testing.assert_allclose(areas.shares.sum(1), areas.actual - areas.overall, atol=0.1)
    assert [list(segment.drivers) for segment in model.result.segments] == [["age"], ["age"]]


def test_the_study_is_repeatable(train):
    model = markup(train)
    again = study_drivers(model.db, model.bundle, model.typed(model.frame))
    assert again.effects == model.drivers.effects


@pytest.mark.parametrize("rows", [1, 2, 7])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_tiny_holdout_with_a_blank_column_is_studied(train, rows):
    model = markup(train)
    few = model.frame.head(rows).assign(**{SCRIPT: np.nan})
    drivers = study_drivers(model.db, model.bundle, model.typed(few))
    assert drivers.importance[SCRIPT] == 0
    assert all(0 <= share <= 1 for share in drivers.importance.values())


@settings(max_examples=20)
@given(st.integers(10, 45), st.floats(0.01, 1e4), st.integers(0, 99))
def test_curves_cluster_by_shape_and_not_by_height(falling, scale, seed):
    heights = np.random.default_rng(seed).normal(size=(100, 1)) * 10
    is_falling = np.arange(100) < falling
    curves = scale * (heights + np.where(is_falling, -1, 1)[:, None] * np.linspace(0, 1, 5))
    assert (cluster_shapes(curves) == is_falling).all()
    assert not cluster_shapes(curves[~is_falling]).any()
