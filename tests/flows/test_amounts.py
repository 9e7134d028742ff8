"""Skewed amounts and counts, from the file to the scored rows, against their known truth."""

from functools import cache

import duckdb
import numpy as np
import pandas as pd
import pytest
from amount_tables import amounts, branches
from made_tables import sales
from model_rows import SEED
from sklearn.metrics import mean_tweedie_deviance

from stratafit.bundle.export import export_sql
from stratafit.flows.monitoring import monitor
from stratafit.flows.simulating import simulate
from stratafit.registry.pyfunc import ServedModel
from stratafit.registry.stored import load_bundle
from stratafit.spec.config import ALGORITHMS, Source
from stratafit.spec.errors import InputError
from stratafit.spec.home import Home

POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}


@cache
def trained(train, kind, algorithm="glassbox"):
    exposure = None if kind == "gamma" else "years"
    frame = amounts(kind, 4000, SEED)[0]
    return train(frame, target="y", algorithm=algorithm, exposure=exposure, find_combinations=False)


def scored(result, frame, explain=False):
    bundle = load_bundle(Home(), result["name"], result["version"])
    return ServedModel(bundle).predict(frame, {"explain": explain})


def messages(result):
    return " ".join(alert["message"] for alert in result["alerts"])


@pytest.mark.parametrize("kind", POWERS)
def test_the_family_is_found_and_its_figures_are_those_of_scikit_learn(train, kind):
    result = trained(train, kind)
    assert (result["family"], result["metric"], result["promoted"]) == (kind, "deviance", True)
    with duckdb.connect(result["warehouse"], read_only=True) as db:
        held = db.sql("from predictions").df()
    expected = mean_tweedie_deviance(held.actual, held.prediction, power=POWERS[kind])
    assert result["metrics"]["deviance"] == pytest.approx(expected)
    assert result["verdict"]["against_baseline"]["challenger"] == pytest.approx(expected**0.5)


def test_effects_that_add_keep_the_normal_family(train):
    result = train(sales(seed=SEED), target="units", algorithm="glm")
    assert (result["family"], result["metric"]) == ("normal", "r2")
    assert "effects that add" in result["family_reason"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("kind", ["poisson", pytest.param("gamma", marks=pytest.mark.slow)])
@pytest.mark.one_in(3)
def test_every_algorithm_is_near_the_truth_and_explains_it(train, kind, algorithm):
    frame, truth = amounts(kind, 5000, SEED + 100)
    found = scored(trained(train, kind, algorithm), frame, explain=True)
    assert np.abs(np.log(found.prediction / truth)).mean() < (
        0.2 if algorithm == "forest" else 0.12
    )
    assert found.prediction.sum() == pytest.approx(truth.sum(), rel=0.05)
    parts = found.filter(like="contribution_").sum(axis=1)
    np.testing.assert_allclose(found.baseline + parts, found.prediction, rtol=1e-9)
    stated = found.reason_1.str.extract(r"^(?:Raises|Lowers) y by ([\d.]+): ")[0].astype(float)
    largest = found.filter(like="contribution_").abs().max(axis=1)
    assert np.isclose(stated, largest, rtol=0.01).mean() > 0.99


@pytest.mark.parametrize("kind", POWERS)
def test_intervals_cover_and_lean_as_the_outcome_does(train, kind):
    frame = amounts(kind, 20_000, SEED + 100)[0]
    found = scored(trained(train, kind), frame)
    below, above = (frame.y < found.prediction_low).mean(), (frame.y > found.prediction_high).mean()
    assert below + above == pytest.approx(0.1, abs=0.03)
    assert (found.prediction > 0).all()
    if kind == "gamma":
        assert (below, above) == pytest.approx((0.05, 0.05), abs=0.02)
        assert (found.prediction_low > 0).all()
        assert (found.prediction_high + found.prediction_low > 2 * found.prediction).all()


def test_the_prediction_is_in_proportion_to_the_exposure(train, tmp_path):
    result, frame = trained(train, "poisson"), amounts("poisson", 50, 1)[0]
    once, twice = (scored(result, frame.assign(years=frame.years * k)) for k in (1, 2))
    np.testing.assert_allclose(twice.prediction, 2 * once.prediction)
    odd = scored(result, frame[:2].assign(years=[0, None]), explain=True)
    assert odd.prediction[0] < 1e-20 < odd.prediction[1] and "no exposure" in odd.warning[1]
    frame.assign(years=1).to_csv(tmp_path / "rows.csv", index=False)
    found = simulate(result["name"], Source(data=tmp_path / "rows.csv"), ["years=2.5"])
    assert found.after == pytest.approx(2.5 * found.before)


@pytest.mark.exhaustive
def test_an_exposure_that_is_not_in_proportion_is_a_feature_too(train):
    frame, truth = amounts("gamma", 4000, SEED)
    frame.loc[:9, "years"] = 0
    result = train(frame, target="y", algorithm="glassbox", exposure="years")
    assert "feature too" in result["family_reason"] and "in 10 rows" in messages(result)
    assert np.abs(np.log(scored(result, frame[10:]).prediction / truth[10:])).mean() < 0.12


@pytest.mark.parametrize("kind", POWERS)
def test_the_exported_sql_agrees(train, kind):
    result, input = trained(train, kind), amounts(kind, 300, 1)[0]
    input.loc[0, "years"] = None
    exported = duckdb.sql(export_sql(load_bundle(Home(), result["name"]))).df()
    np.testing.assert_allclose(exported.prediction, scored(result, input).prediction, rtol=1e-9)


@pytest.mark.parametrize("unit", [1e-6, 1e9])
@pytest.mark.exhaustive
def test_the_unit_of_the_outcome_changes_nothing_else(train, unit):
    frame = amounts("gamma", 4000, SEED)[0]
    options = {"target": "y", "algorithm": "glassbox", "find_combinations": False}
    found = scored(train(frame.assign(y=frame.y * unit), **options), frame)
    expected = scored(trained(train, "gamma"), frame)
    np.testing.assert_allclose(found.prediction / unit, expected.prediction, rtol=0.01)


def test_growth_by_a_share_carries_on(train):
    frame, truth = amounts("gamma", 4400, SEED)
    growth = np.exp(np.arange(4400) / 2000)
    frame = frame.assign(day=np.arange(4400) // 10, y=frame.y * growth)
    result = train(frame[:4000], target="y", time="day", algorithm="glm")
    later = scored(result, frame[4000:]).prediction
    assert later.sum() == pytest.approx((truth * growth)[4000:].sum(), rel=0.08)


def test_mae_says_how_much_of_the_total_it_misses(train):
    frame = amounts("gamma", 3000, SEED)[0]
    frame["y"] *= np.random.default_rng(SEED).lognormal(0, 1, 3000)
    result = train(frame, target="y", algorithm="glm", metric="mae")
    assert f"add up to {1 + result['metrics']['bias']:.0%} of the true total" in messages(result)
    found = scored(result, frame).prediction
    assert (frame.y > found).mean() == pytest.approx(0.5, abs=0.06) and found.min() > 0


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ("y = y - 1", {"family": "poisson"}, "needs outcomes of 0 or more"),
        ("y = y - 1", {"exposure": "years"}, "needs outcomes of 0 or more"),
        ("y = y", {"family": "gamma"}, "has zeros"),
        ("y = y > 1", {"family": "gamma"}, "for a number"),
        ("y = y", {"exposure": "plan"}, "must be a number"),
        ("y = y", {"exposure": "years", "family": "normal"}, "needs the family"),
        ("y = y", {"segment_models": "own"}, "needs `segment_by`"),
    ],
)
def test_what_cannot_work_is_refused(train, change, options, message):
    with pytest.raises(InputError, match=message):
        train(amounts("poisson", 300, 0)[0].eval(change), target="y", **options)


def test_a_champion_whose_effects_add_is_met_on_the_new_family_s_loss(train):
    frame, options = amounts("gamma", 3000, SEED)[0], {"target": "y", "algorithm": "glm"}
    name = train(frame[:2500], family="normal", **options)["name"]
    verdict = train(frame, name=name, **options)["verdict"]
    assert verdict["promote"] and verdict["against_champion"]["loss"] == "root_gamma_deviance"


@pytest.mark.exhaustive
def test_a_few_refunds_do_not_make_effects_add(train):
    frame, truth = amounts("gamma", 3000, SEED)
    name = train(frame[:2500], target="y", algorithm="glm", segment_by="region")["name"]
    frame.loc[2500::100, "y"] = -25
    result = train(frame, target="y", name=name, segment_by="region")
    assert result["family"] == "tweedie" and "negative in 5 rows" in result["family_reason"]
    assert all(line["metrics"]["deviance"] > 0 for line in result["leaderboard"])
    assert np.abs(np.log(scored(result, frame).prediction / truth)).mean() < 0.12


def test_rows_without_exposure_are_not_judged(train, tmp_path):
    known, new = (amounts("poisson", rows, SEED + rows)[0] for rows in (2000, 500))
    new.loc[:40, "years"] = 0
    options = {"target": "y", "exposure": "years", "algorithm": "glm", "segment_by": "region"}
    name = train(known, **options)["name"]
    new.to_csv(tmp_path / "new.csv", index=False)
    alerts = monitor(name, Source(data=tmp_path / "new.csv")).alerts
    assert "quality" not in {alert.kind for alert in alerts}
    assert train(pd.concat([known, new]), name=name, **options)["promoted"]


def test_small_segments_are_served_as_well_as_large_ones(train):
    result = train(branches(4000, SEED)[0], target="y", segment_by="branch", algorithm="glm")
    frame, truth = branches(8000, SEED + 100)
    errors = pd.DataFrame(
        {"ours": frame.y - scored(result, frame).prediction, "least": frame.y - truth}
    )
    spread = np.sqrt((errors**2).groupby(frame.branch).mean())
    assert (spread.ours / spread.least).max() < 1.2


def test_own_models_can_be_asked_for(train):
    frame = amounts("gamma", 1200, SEED)[0]
    frame.loc[:5, "region"] = "tiny"
    result = train(frame, target="y", segment_by="region", algorithm="glm", segment_models="own")
    models = {segment["value"]: segment["model"] for segment in result["segments"]}
    assert [models[region] for region in ("north", "south", "west")] == ["own"] * 3
    assert scored(result, frame).prediction.sum() == pytest.approx(frame.y.sum(), rel=0.02)


def test_a_segment_in_which_nothing_is_found_is_named(train):
    random = np.random.default_rng(SEED)
    frame = pd.DataFrame(
        {"term": random.choice(["month", "years"], 3000), "x": random.normal(size=3000)}
    )
    chance = np.where(frame.term == "years", 0.04, 1 / (1 + np.exp(-frame.x)))
    frame["y"] = np.where(random.random(3000) < chance, "yes", "no")
    assert "Recall is 0 in 'years'" in messages(
        train(frame, target="y", segment_by="term", algorithm="glm")
    )
