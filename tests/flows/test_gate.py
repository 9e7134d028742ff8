"""The gate on whole retrains. benchmarks/gate_trials.py runs the same chains many more times."""

import numpy as np
import pandas as pd
import pytest
from gate_trials import attempt, chain, orders

pytestmark = pytest.mark.slow

QUICK = {"algorithm": "glm"}


@pytest.mark.parametrize(("binary", "time"), [(False, None), (True, "date")])
def test_growth_is_promoted_and_no_fault_is(binary, time):
    outcomes = list(chain(0, binary, steps=1, time=time, **QUICK))
    assert len(outcomes) >= 7
    for kind, promoted, reason in outcomes:
        assert promoted == (kind == "honest growth"), (kind, reason)


def test_renumbered_ids_make_the_champions_recipe_be_refitted(tmp_path):
    table = orders(1, binary=False)[:2000].assign(order=np.arange(2000))
    champion, _ = attempt(table[:1800], None, tmp_path, id="order", algorithm="boosting")
    renumbered = table.assign(order=table.order + 10_000)
    promoted, reason = attempt(renumbered, champion, tmp_path, id="order", algorithm="glassbox")
    assert promoted
    assert "refitted on the same rows" in reason


def test_a_recoded_and_scrambled_driver_is_held_to_the_record(tmp_path):
    table = orders(1, binary=False)[:2500]
    table["outcome"] += 20 * (table["product"] == "c")
    window = {"gate": {"rolling_window": True}, **QUICK}
    champion, _ = attempt(table[:2300], None, tmp_path, **window)
    spoilt = table.assign(product=np.where(table.index % 2, "x1", "x2"))
    promoted, reason = attempt(spoilt, champion, tmp_path, **window)
    assert not promoted
    assert "worse than its record" in reason


def test_a_changed_positive_class_is_still_compared_label_by_label(tmp_path):
    table = orders(2, binary=True)
    champion, _ = attempt(table[:2000], None, tmp_path, **QUICK)
    promoted, reason = attempt(table[:2600], champion, tmp_path, positive="no", **QUICK)
    assert promoted, reason
    assert promoted.target.classes == champion.target.classes[::-1]


def test_an_older_export_does_not_replace_the_champion(tmp_path):
    table = orders(3, binary=False)[:2500]
    champion, _ = attempt(table, None, tmp_path, time="date", **QUICK)
    promoted, reason = attempt(table[:2000], champion, tmp_path, time="date", **QUICK)
    assert not promoted
    assert "older export" in reason
    without_west = table[table.region != "west"]
    assert "older" not in attempt(without_west, champion, tmp_path, time="date", **QUICK)[1]


@pytest.mark.parametrize(("factor", "stops"), [(0, True), (1.3, False)])
def test_one_store_of_twenty_may_boom_but_not_drop_to_nothing(tmp_path, factor, stops):
    random = np.random.default_rng(0)
    day, store = np.divmod(np.arange(6000), 20)
    promo = random.integers(2, size=6000)
    table = pd.DataFrame({"date": np.datetime64("2023-01-01") + day, "promo": promo})
    table["store"] = [f"S{number}" for number in store]
    table["outcome"] = 30 + 10 * store + 20 * promo + random.normal(0, 15, 6000)
    options = {"time": "date", "segment_by": "store", **QUICK}
    champion, _ = attempt(table[day < 270], None, tmp_path, **options)
    table.loc[(store == 3) & (day >= 270), "outcome"] *= factor
    promoted, reason = attempt(table, champion, tmp_path, **options)
    assert ("jumped on the new rows of the segment 'S3'" in reason) == stops == (not promoted)
