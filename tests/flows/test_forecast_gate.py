"""A forecast over several retrains."""

import itertools

import numpy as np
import pytest
from series_tables import cut, scored, wape, weekly

from stratafit.flows.comparing import compare
from stratafit.registry import aliases

WEEKS = weekly(143)
NUMBER = WEEKS.week.rank(method="dense")
_names = itertools.count()


def until(week, factor=1):
    """From week 111 on, the units are `factor` times as many."""
    rows = WEEKS.assign(units=WEEKS.units * np.where(NUMBER > 110, factor, 1))
    return rows[week >= NUMBER].drop(columns="truth")


@pytest.fixture
def retrain(train, tmp_path):
    """Of a model whose first version knows 110 weeks."""
    options = {"name": f"weeks{next(_names)}", "target": "units", "time": "week"}

    def retrain(rows, **more):
        rows.to_parquet(tmp_path / "weeks.parquet", index=False)
        return train(tmp_path / "weeks.parquet", **options, algorithm="glassbox", **more)

    assert retrain(until(110))["promoted"]
    return retrain


def test_broken_weeks_stay_out_and_sound_ones_go_live(retrain):
    assert "add up to" in retrain(until(114, 1000))["reason"]
    assert retrain(until(114))["promoted"]


def test_a_worse_recipe_is_refused_at_the_same_origins(retrain):
    result = retrain(until(114), ignore="price")
    assert not result["promoted"] and "At the same origins" in result["reason"]
    duel = result["verdict"]["against_champion"]
    assert duel["low"] > 0.5
    assert compare(result["name"], "1", "2").comparison.change == pytest.approx(duel["change"])


@pytest.mark.exhaustive
@pytest.mark.parametrize("fault", ["zeros", "shuffled", "one store", "rewritten", "older", "lost"])
def test_no_fault_goes_live(retrain, fault):
    rows = until(114)
    is_new = rows.week > until(110).week.max()
    rows["units"] = {
        "zeros": rows.units.mask(is_new, 0),
        "shuffled": rows.units.mask(is_new, np.random.default_rng(0).permutation(rows.units)),
        "one store": rows.units.mask(is_new & (rows.store == "store 0"), rows.units * 100),
        "rewritten": rows.units * 2,
    }.get(fault, rows.units)
    if fault == "lost":
        rows = until(124).query("week < '2024-02-12' or store == 'store 0'")
    assert not retrain(until(105) if fault == "older" else rows)["promoted"]


@pytest.mark.exhaustive
def test_a_real_change_goes_live_by_itself_at_its_level(retrain, tmp_path):
    results = [retrain(until(week, 2)) for week in (117, 124, 130)]
    assert not results[0]["promoted"] and results[-1]["promoted"]
    (change,) = filter(None, (result["verdict"]["change"] for result in results))
    assert change["factor"] == pytest.approx(2, rel=0.1)
    future = cut(WEEKS, 13)[1]
    assert wape(scored(results[-1], future, tmp_path), 2 * future.truth) < 0.1


@pytest.mark.exhaustive
def test_a_rollback_holds(retrain, home):
    name = retrain(until(114))["name"]
    aliases.rollback(home, name, "Not trusted.")
    result = retrain(until(114), force=True)
    assert not result["promoted"] and "rolled back" in result["reason"]


@pytest.mark.exhaustive
def test_a_champion_keeps_its_kind_until_asked(retrain):
    assert not retrain(until(114), forecast="off")["promoted"]
    assert retrain(until(114), forecast="off", accept_data=True)["promoted"]
    assert retrain(until(118))["forecast"] is None
    asked = retrain(until(118), forecast="on")
    assert asked["forecast"] and asked["verdict"]["against_champion"]
