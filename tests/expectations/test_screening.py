import numpy as np
import pandas as pd
import pytest
from screened_tables import Table, sales
from sklearn.metrics import roc_auc_score

from stratafit.data.split import drawn


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_columns_without_use_are_left_out_with_a_reason(tmp_path):
    frame = sales(400).assign(
        key=[f"K-{index}" for index in range(400)],
        same="x",
        void=np.nan,
        flag=[1.0, np.nan] * 200,
        mass=np.linspace(1, 2, 400),
    )
    excluded = Table(frame, tmp_path, ignore="visits", weight="mass").screen().excluded
    assert excluded.keys() == {"key", "same", "void", "visits", "mass"}
    assert (excluded["same"], excluded["void"]) == ("constant", "empty")


def test_only_equal_columns_are_duplicates(tmp_path, rng):
    frame = sales(400)
    frame["shuffled"] = rng.permutation(frame["channel"])
    frame = frame.assign(copy=frame["price"], almost=frame["price"], route=frame["channel"])
    frame.loc[0, "almost"] += 1
    found = Table(frame, tmp_path, combinations=[["route", "store"]]).screen()
    assert found.excluded == {"copy": "a duplicate of 'price'", "channel": "a duplicate of 'route'"}
    assert [pair.columns for pair in found.collinear] == [["price", "almost"]]


def test_any_copy_of_a_skewed_target_is_a_leak(tmp_path, rng):
    y = rng.lognormal(3, 2, 1500)
    copies = {
        "cents": y * 100,
        "noisy": y + rng.normal(0, y.std() / 50, len(y)),
        "roughly": y * rng.normal(1, 0.01, len(y)),
        "logarithm": np.log(y),
        "inverse": 1 / y,
    }
    found = Table(sales(1500).assign(y=y, **copies), tmp_path).screen()
    assert found.excluded.keys() == copies.keys()


def test_strength_is_the_share_of_variance_and_many_levels_do_not_overfit(tmp_path, rng):
    line, curve = rng.normal(size=(2, 6000))
    frame = pd.DataFrame({"line": line, "curve": curve})
    frame["many"] = [f"level {index}" for index in rng.integers(1500, size=6000)]
    frame["y"] = 2 * line + 2 * np.abs(curve) + rng.normal(size=6000)
    strengths = Table(frame, tmp_path).screen().strengths
    assert list(strengths) == ["line", "curve", "many"]
    assert strengths["line"] == pytest.approx(4 / frame["y"].var(), abs=0.03)
    assert strengths["curve"] == pytest.approx(4 * np.abs(curve).var() / frame["y"].var(), abs=0.03)
    assert strengths["many"] < 0.01


def test_auc_agrees_with_scikit_learn_and_sees_blanks_and_thresholds(tmp_path, rng):
    score = rng.normal(size=4000)
    won = score > 2.2
    frame = sales(4000).assign(
        score=score,
        hint=won + rng.normal(size=4000),
        paid=np.where(won, rng.random(4000), np.nan),
        y=np.where(won, "won", "lost"),
    )
    table = Table(frame, tmp_path)
    found = table.screen()
    training = table.db.execute("select _sf_outcome, hint from labelled where _sf_split = 'train'")
    assert found.strengths["hint"] == pytest.approx(
        roc_auc_score(*training.fetchnumpy().values()), abs=0.01
    )
    assert found.excluded.keys() == {"score", "paid"}


def test_a_relabelled_multiclass_target_is_a_leak(tmp_path, rng):
    code = rng.integers(4, size=600)
    frame = sales(600).assign(code=code, y=np.array(list("abcd"))[code])
    assert Table(frame, tmp_path).screen().excluded.keys() == {"code"}


@pytest.mark.parametrize("role", ["keep", "levers", "time"])
def test_a_column_with_a_role_is_never_left_out(tmp_path, role):
    frame = sales(300).eval("copy = y * 2")
    found = Table(frame, tmp_path, **{role: "copy"}).screen()
    assert found.strengths["copy"] == 1
    assert not found.excluded


def test_a_leak_in_the_sample_is_confirmed_on_all_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("stratafit.expectations.profile.sample.MAX_ROWS", 100)
    monkeypatch.setattr("stratafit.expectations.profile.sample.MIN_ROWS", 100)
    table = Table(sales(2000).eval("copy = y"), tmp_path)
    table.db.execute(f"update labelled set copy = price where not {drawn(1900, 2000)}")
    assert "copy" not in table.screen().excluded


@pytest.mark.parametrize("formula", ["y = income - cost", "y = income * cost", "y = income > cost"])
def test_a_pair_that_gives_the_target_is_named(tmp_path, rng, formula):
    frame = sales(1500).assign(income=rng.gamma(4, 9, 1500), cost=rng.gamma(4, 9, 1500))
    table = Table(frame.eval(formula), tmp_path)
    leaks = [alert.columns for alert in table.validate().alerts if "together" in alert.message]
    assert leaks == [["income", "cost"]]
    assert not table.screen().excluded


def test_a_child_determines_its_parent_and_not_the_reverse(tmp_path):
    frame = sales(1000, stores=40)
    frame["region"] = "region " + frame["store"].str[-1]
    found = Table(frame, tmp_path).screen()
    assert [pair.columns for pair in found.determines] == [["store", "region"]]


def test_outliers_cannot_hide_behind_each_other(tmp_path):
    frame = sales(2000)
    frame.loc[:139, "y"] *= 10
    outliers = Table(frame, tmp_path).screen().outliers["y"]
    assert outliers.count == 140
    assert frame["y"][140:].max() < outliers.high < frame["y"][:140].min()


def test_disguised_blanks_are_not_counted_as_outliers(tmp_path, rng):
    def hidden(values, code):
        return np.where(rng.random(2000) < 0.04, code, values)

    frame = sales(2000).assign(
        sensor=hidden(rng.gamma(9, 120, 2000).round(), -200),
        age=hidden(rng.integers(18, 80, 2000), 999),
        rating=hidden(rng.integers(1, 6, 2000), 99),
        tier=rng.choice([9.99, 19.99, 29.99, 49.99, 99.99], 2000),
        offset=rng.integers(-1, 20, 2000),
    )
    found = Table(frame, tmp_path).screen()
    assert found.disguised == {"sensor": [-200], "age": [999], "rating": [99]}
    assert not any(outliers.count for outliers in found.outliers.values())


def test_awkward_names_and_huge_numbers(tmp_path):
    frame = sales(300).rename(columns={"price": "size", "change": 'a"b', "channel": "outcome"})
    frame = frame.rename(columns={"refund": "cells", "visits": "label", "store": "segment"})
    frame.loc[0, "size"] = 1e300
    table = Table(frame, tmp_path, sensitive=["outcome", "label"], segment_by="segment")
    assert table.screen().outliers["size"].count == 1
    table.champion = table.crown(size=0.5)
    assert table.breach() is None


@pytest.mark.parametrize(
    "change", ["delete from labelled", "update labelled set _sf_outcome = 1, y = 1"]
)
def test_nothing_to_learn_from_is_survived(tmp_path, change):
    table = Table(sales(100), tmp_path)
    table.db.execute(change)
    assert table.validate().stop.startswith(("Too few labelled rows", "The target 'y' has only"))


def test_a_pair_that_gives_the_target_in_most_rows_is_named(tmp_path, rng):
    frame = sales(600)
    total = frame.y * frame.price * np.where(rng.random(600) < 0.3, 10, 1)
    alerts = Table(frame.assign(total=total.round(2)), tmp_path).validate().alerts
    (leak,) = [alert for alert in alerts if alert.kind == "leakage"]
    assert leak.columns == ["price", "total"]
    assert "exactly" in leak.message


def test_a_column_that_gives_away_one_of_several_classes(tmp_path, rng):
    y = rng.choice(["renewed", "upgraded", "downgraded", "cancelled"], 1200)
    reason = rng.choice(["price", "moved"], 1200)
    frame = sales(1200).assign(
        y=y,
        reason=np.where(y == "cancelled", reason, None),
        next_bill=np.where(y == "cancelled", np.nan, rng.random(1200)),
        new_plan=np.where(np.isin(y, ["upgraded", "downgraded"]), reason, None),
        survey=np.where((y == "cancelled") & (rng.random(1200) < 0.9), reason, None),
        worded=np.where(y == "cancelled", reason, "none"),
        petal=rng.random(1200) + 2 * (y == "renewed"),
    )
    table = Table(frame, tmp_path)
    assert table.screen().excluded.keys() == {"reason", "next_bill", "new_plan"}
    leaks = {a.columns[0]: a.message for a in table.validate().alerts if a.kind == "leakage"}
    assert leaks.keys() == {"reason", "next_bill", "new_plan", "survey", "worded", "petal"}
    assert "filled where 'y' is 'cancelled'" in leaks["reason"]
    assert "the class 'renewed'" in leaks["petal"]
    assert "reason" not in Table(frame, tmp_path, keep="reason").screen().excluded
