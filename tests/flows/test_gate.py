"""The gate on whole retrains. benchmarks/gate_trials.py runs the same chains many more times."""

import numpy as np
import pytest
from gate_trials import attempt, chain, orders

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
