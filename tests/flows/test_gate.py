"""The gate over several retrains. benchmarks/gate_trials.py runs whole lives."""

import numpy as np
import pandas as pd
import pytest
from background import PrefectApi, until
from gate_trials import Life, live
from life_tables import FAULTS, LIVES, orders

from stratafit.registry import aliases
from stratafit.registry.catalog import read_catalog
from stratafit.registry.pyfunc import ServedModel
from stratafit.spec.errors import ValidationError

pytestmark = pytest.mark.slow

QUICK = {"algorithm": "glm", "find_combinations": False, "family": "normal"}


def shop(batch, rows=200, factor=1):
    """A month of orders, or the year before them for batch 0. The noise is 5."""
    random = np.random.default_rng(batch)
    day = 335 + 30 * batch + random.integers(30, size=rows) if batch else np.arange(rows) % 365
    frame = pd.DataFrame({"date": np.datetime64("2023-01-01") + np.sort(day)})
    frame["region"] = random.choice(["north", "south", "east"], rows)
    frame["price"], frame["visits"] = random.uniform(5, 25, rows), random.normal(20, 4, rows)
    worth = 2 * frame.price + 2 * frame.visits + 10 * (frame.region == "east")
    return frame.assign(outcome=factor * random.normal(20 + worth, 5))


YEAR = shop(0, 1500)


def grown(*batches):
    return pd.concat([YEAR, *batches], ignore_index=True)


def level(life, factor=1):
    """Of the live predictions for a later month, over the truth."""
    rows = shop(9, 2000, factor)
    return ServedModel(life.champion).predict(rows).prediction.sum() / rows.outcome.sum()


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    life = Life(tmp_path_factory.mktemp("life"), QUICK | {"segment_by": "region"})
    assert life.retrain(YEAR).promoted
    return life


@pytest.fixture
def life(first):
    return first.fork()


@pytest.mark.parametrize("fault", FAULTS)
def test_no_fault_goes_live(life, fault):
    frame = grown(shop(1))
    spoilt, _ = FAULTS[fault](frame, frame.index >= len(YEAR), "price")
    assert not life.retrain(spoilt, maturity=0).bundle


@pytest.mark.parametrize(
    "fault", ["price / 10", pytest.param("0 * price", marks=pytest.mark.exhaustive)]
)
def test_a_driver_that_stays_broken_is_no_real_change(life, fault):
    broken = [shop(batch).eval(f"price = {fault}") for batch in (1, 2)]
    assert not life.retrain(grown(broken[0])).bundle
    assert not life.retrain(grown(*broken)).bundle
    assert life.retrain(grown(shop(1), shop(2))).promoted


def test_a_batch_that_is_exported_again_does_not_bear_itself_out(life):
    risen = shop(1, factor=1.3)
    assert not life.retrain(grown(risen)).bundle
    assert not life.retrain(grown(risen.assign(visits=risen.visits + risen.index % 2 / 100))).bundle


@pytest.mark.exhaustive
def test_swapped_labels_that_went_live_are_forgotten_when_mended(tmp_path):
    life, sound = Life(tmp_path, QUICK | {"family": "auto"}), grown(shop(1, 400), shop(2, 400))
    sound["outcome"] = sound.outcome > 95
    swapped = sound.assign(outcome=sound.outcome ^ (sound.index >= len(YEAR)))
    assert life.retrain(sound[: len(YEAR)]).promoted
    assert [bool(life.retrain(swapped[:rows]).bundle) for rows in (-400, None)] == [False, True]
    assert life.retrain(sound).promoted


def test_a_new_sure_sign_of_the_rarer_class_stops_a_retrain(tmp_path):
    life, rows = Life(tmp_path, QUICK | {"family": "auto"}), YEAR.eval("outcome = outcome > 100")
    assert life.retrain(rows).promoted
    refund = rows.price * rows.outcome * (rows.index % 2)
    assert "wherever 'refund' differs" in life.retrain(rows.assign(refund=refund)).reason


def test_a_real_change_needs_a_later_batch_and_is_undone_when_mended(life):
    risen = [shop(batch, factor=1.2) for batch in (1, 2, 3)]
    for _ in range(2):
        assert "jumped on the rows that are new to it" in life.retrain(grown(risen[0])).reason
    assert life.retrain(grown(*risen[:2])).verdict.change.factor == pytest.approx(1.2, abs=0.02)
    later = life.retrain(grown(*risen))
    assert later.promoted and not later.verdict.change
    assert later.verdict.against_baseline.challenger == pytest.approx(6, rel=0.1)
    assert level(life, 1.2) == pytest.approx(1, abs=0.015)
    assert life.retrain(grown(shop(1), shop(2), shop(3))).promoted
    assert level(life) == pytest.approx(1, abs=0.015)


@pytest.mark.exhaustive
def test_a_change_in_one_segment_or_in_an_effect_is_learnt(life):
    def east(rows):
        return rows.assign(outcome=rows.outcome * np.where(rows.region == "east", 2, 1))

    def turned(rows):
        return rows.assign(outcome=rows.outcome - 4 * (rows.price - 15))

    for change in (east, turned):
        own, batches, future = life.fork(), [change(shop(n)) for n in (1, 2)], change(shop(9))
        assert not own.retrain(grown(batches[0])).bundle
        assert own.retrain(grown(*batches)).promoted
        errors = ServedModel(own.champion).predict(future).prediction - future.outcome
        assert (errors**2).mean() ** 0.5 < 8


@pytest.mark.parametrize(
    "spoil",
    [lambda y: 10 * y, lambda y: y.to_numpy()[::-1], lambda y: y * (y.index % 3 > 0)],
    ids=["tenfold", "shuffled", "some zeroed"],
)
def test_a_fault_that_lasts_is_no_real_change(life, spoil):
    batches = [rows.assign(outcome=spoil(rows.outcome)) for rows in (shop(1), shop(2))]
    assert not any(life.retrain(grown(*batches[:count])).bundle for count in (1, 2))


@pytest.mark.exhaustive
def test_zeros_do_not_break_the_refit_of_a_gamma_champion(tmp_path):
    life = Life(tmp_path, QUICK | {"algorithm": "glassbox"})
    life.retrain(YEAR, family="gamma")
    batches = [shop(n, factor=np.arange(200) % 2) for n in (1, 2)]
    for count in (1, 2):
        assert "jumped" in life.retrain(grown(*batches[:count]), maturity=0).reason


def test_a_bad_batch_and_a_stray_that_stay_in_the_file_are_left_out(life):
    bad, sound = shop(1, factor=1.5), shop(2)
    assert not life.retrain(grown(bad)).bundle
    table = grown(bad, sound)
    table.loc[[7, len(table) - 7], "outcome"] = 999_999
    done = life.retrain(table)
    assert done.promoted and any("202 rows: left out" in alert.message for alert in done.alerts)
    assert level(life) == pytest.approx(1, abs=0.015)


def test_mended_data_replaces_a_bad_champion_at_once(life):
    life.champion = life.retrain(grown(shop(1, 400, factor=2)), accept_data=True).bundle
    assert life.retrain(grown(shop(1, 400), shop(2))).promoted
    assert level(life) == pytest.approx(1, abs=0.015)
    life.champion = life.retrain(grown(YEAR), accept_data=True).bundle
    assert life.retrain(grown(shop(1))).promoted


@pytest.mark.exhaustive
def test_a_small_change_is_learnt_without_any_date(tmp_path):
    life, batches = Life(tmp_path, QUICK), [shop(n, factor=1.045) for n in (1, 2)]
    assert all(life.retrain(grown(*batches[:n]).drop(columns="date")).promoted for n in range(3))
    assert level(life, 1.045) == pytest.approx(1, abs=0.01)


def test_decay_is_named_with_its_column(life):
    batch = shop(1, 1000)
    batch["visits"] += np.random.default_rng(0).normal(0, 2, 1000)
    done = life.retrain(grown(batch))
    assert [alert.columns for alert in done.alerts if alert.kind == "decay"] == [["visits"]]
    assert done.promoted and life.champion.manifest.best.mean == pytest.approx(25, rel=0.2)


def test_odd_last_days_and_a_mistyped_label_do_not_reach_the_future(tmp_path):
    table = grown(shop(1)).assign(outcome=lambda rows: np.where(rows.outcome > 95, "yes", "no"))
    life = Life(tmp_path, {"algorithm": "boosting", "find_combinations": False, "maturity": 0})
    life.retrain(table[: len(YEAR)])
    table.loc[len(table) - 15 :, "outcome"], table.loc[len(YEAR), "outcome"] = "no", "yse"
    assert life.retrain(table).promoted and life.champion.recipe.arrival == "date"
    future = shop(2, 3000)
    chance = ServedModel(life.champion).predict(future).probability_yes.mean()
    assert chance == pytest.approx((future.outcome > 95).mean(), abs=0.03)


def test_a_model_that_knows_no_more_than_the_segment_is_refused(tmp_path):
    table = YEAR.assign(outcome=YEAR.outcome - 2 * YEAR.price - 2 * YEAR.visits)
    reason = Life(tmp_path, QUICK).retrain(table, segment_by="region").reason
    assert "no better than the baseline, each segment's average" in reason


def test_renumbered_ids_make_the_champions_recipe_be_refitted(tmp_path):
    table = orders(1, binary=False)[:2000].assign(order=np.arange(2000))
    life = Life(tmp_path, {"id": "order"})
    life.retrain(table[:1800], algorithm="boosting")
    done = life.retrain(table.assign(order=table.order + 10_000), algorithm="glassbox")
    assert done.promoted and "refitted on the same rows" in done.reason


def test_a_recoded_and_scrambled_driver_is_held_to_the_record(tmp_path):
    table = orders(1, binary=False)[:2500]
    table["outcome"] += 20 * (table["product"] == "c")
    life = Life(tmp_path, {"gate": {"rolling_window": True}, **QUICK})
    life.retrain(table[:2300])
    done = life.retrain(table.assign(product=np.where(table.index % 2, "x1", "x2")))
    assert not done.promoted and "worse than its record" in done.reason


def test_a_changed_positive_class_is_still_compared_label_by_label(tmp_path):
    table, life = orders(2, binary=True), Life(tmp_path, {"algorithm": "glm"})
    classes = life.retrain(table[:2000]).bundle.target.classes
    assert life.retrain(table[:2600], positive="no").promoted
    assert life.champion.target.classes == classes[::-1]


def test_an_older_export_does_not_replace_the_champion(tmp_path):
    life = Life(tmp_path, {"time": "date", **QUICK})
    life.retrain(YEAR)
    assert "older export" in life.retrain(YEAR[:1200]).reason
    assert "older" not in life.retrain(YEAR[YEAR.index % 5 > 0]).reason


@pytest.mark.exhaustive
def test_one_store_of_twenty_may_boom_but_not_drop_to_nothing(tmp_path):
    random = np.random.default_rng(0)
    day, store = np.divmod(np.arange(6000), 20)
    promo = random.integers(2, size=6000)
    table = pd.DataFrame({"date": np.datetime64("2023-01-01") + day, "promo": promo})
    table["store"] = [f"S{number}" for number in store]
    table["outcome"] = 30 + 10 * store + 20 * promo + random.normal(0, 15, 6000)
    table["date"] += pd.to_timedelta(random.integers(86_400, size=6000), "s")
    life = Life(tmp_path, {"time": "date", "segment_by": "store", **QUICK})
    life.retrain(table[day < 270])
    closed, booming = (
        table.assign(outcome=table.outcome * np.where((store == 3) & (day >= 270), factor, 1))
        for factor in (0, 1.3)
    )
    assert "jumped on the new rows of the segment 'S3'" in life.fork().retrain(closed).reason
    assert life.retrain(booming).promoted


@pytest.mark.exhaustive
def test_the_registry_remembers_suspects_and_rollbacks(train, home, prefect_api):
    options = {"name": "risen", "target": "outcome", **QUICK}
    risen = [shop(batch, factor=1.2) for batch in (1, 2)]
    train(YEAR, **options)
    foreign = train(shop(5, 500, factor=3), **options)
    assert (foreign["version"], foreign["promoted"]) == (2, False)
    assert "shares no rows" in foreign["reason"]
    with pytest.raises(ValidationError, match="next batch"):
        train(grown(risen[0]), **options)
    assert train(grown(*risen), as_flow=True, **options)["promoted"]
    api = PrefectApi(prefect_api)
    (event,) = until(lambda: [e for e in api.events("risen") if "change" in e["event"]])
    assert event["payload"]["factor"] == pytest.approx(1.2, abs=0.02)

    aliases.rollback(home, "risen", "It was another currency.")
    held = train(grown(*risen, shop(3, 5, factor=1.2)), **options)
    assert "Version 3 was rolled back" in held["reason"]
    assert read_catalog(home, "risen").champion == 1
    assert train(grown(shop(1), shop(2)), **options)["promoted"]


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["orders", "churn-time"])
def test_a_life_of_30_retrains(name, tmp_path):
    found = live(LIVES[name](0), tmp_path)
    assert found["gate"] < 0.02 and found["live"] == 0 and found["stops"] < 3
