import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from screened_tables import Table, sales


def found(validation):
    return {(alert.kind, *alert.columns) for alert in validation.alerts}


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.integers(300, 3000), st.booleans())
def test_a_clean_table_raises_no_alert(tmp_path_factory, seed, rows, is_binary):
    rng = np.random.default_rng(seed + 1)
    frame = sales(rows, seed).assign(
        wealth=rng.lognormal(8, 2, rows),
        rare=rng.poisson(0.1, rows),
        wait=rng.exponential(5, rows),
        flag=(rng.random(rows) < 0.04).astype(int),
    )
    if is_binary:
        frame["y"] = frame["y"] > frame["y"].median()
    assert Table(frame, tmp_path_factory.mktemp("clean")).validate().alerts == []


@pytest.mark.parametrize("classes", [True, False])
def test_natural_repeats_are_not_duplicate_rows(tmp_path, classes):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.choice(list("pqr"), 3000) for name in "abc"})
    level = (frame["a"] == "p") + rng.normal(size=3000)
    frame["y"] = level > 0.3 if classes else level.round(2)
    assert Table(frame, tmp_path).validate().alerts == []


def test_each_fault_is_an_alert_and_none_stops(tmp_path, capfd):
    rng = np.random.default_rng(1)
    frame = sales(2000).assign(
        product=[f"product {index}" for index in rng.integers(300, size=2000)],
        gappy=np.where(rng.random(2000) < 0.4, np.nan, rng.random(2000)),
        same=1,
    )
    frame = frame.eval("copy = price\nleak = y * 3").assign(
        close=frame["y"] + rng.normal(0, 2, 2000)
    )
    frame.loc[0, "change"] = 500
    validation = Table(pd.concat([frame, frame[50:80]]), tmp_path).validate()
    assert found(validation) == {
        ("cardinality", "product"),
        ("missing", "gappy"),
        ("constant", "same"),
        ("duplicate_columns", "price", "copy"),
        ("leakage", "leak"),
        ("leakage", "close"),
        ("outliers", "change"),
        ("duplicate_rows",),
    }
    messages = " ".join(alert.message for alert in validation.alerts)
    other = pd.concat([frame, frame[50:80]])["product"].value_counts(normalize=True)[99:].sum()
    assert f'{other:.1%} of the rows fall in "other"' in messages
    assert "30 rows repeat" in messages
    assert validation.stop is None
    assert validation.suites["data"][1]["statistics"]["unsuccessful_expectations"] == 3
    json.dumps(validation.suites, allow_nan=False)
    assert capfd.readouterr() == ("", "")


def test_many_findings_of_one_rule_are_one_alert(tmp_path):
    constants = {f"constant {index}": index for index in range(60)}
    (alert,) = Table(sales(200).assign(**constants), tmp_path).validate().alerts
    assert alert.columns == list(constants)
    assert "and 56 more" in alert.message


def test_small_classes_are_named(tmp_path):
    frame = sales(1000).assign(y=["a"] * 968 + ["b"] * 30 + ["c"] * 2)
    alerts = Table(frame, tmp_path).validate().alerts
    assert [(alert.kind, alert.message[:13]) for alert in alerts] == [
        ("imbalance", "The class 'b'"),
        ("imbalance", "The class 'c'"),
    ]


def test_a_single_odd_label_makes_no_third_class(tmp_path):
    frame = sales(1000).assign(y=["a"] * 600 + ["b"] * 399 + ["c"])
    dataset = Table(frame, tmp_path).labelled.dataset
    assert dataset.target.task == "binary"
    assert dataset.alerts[-1].message.startswith("1 row with 'c' in 'y'")


def test_disparate_impact_and_proxies(tmp_path):
    rng = np.random.default_rng(1)
    is_woman = rng.random(3000) < 0.5
    frame = sales(3000).assign(
        sex=np.where(is_woman, "F", "M"),
        height=rng.normal(178 - 13 * is_woman, 7),
        y=rng.random(3000) < np.where(is_woman, 0.3, 0.5),
    )
    validation = Table(frame, tmp_path, sensitive=["sex", "channel"], ignore="sex").validate()
    assert found(validation) == {("fairness", "sex"), ("fairness", "height", "sex")}
    rates = frame.groupby("sex")["y"].mean()
    assert f"a ratio of {rates['F'] / rates['M']:.2f}" in validation.alerts[0].message


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"limits": {"min_rows": 500}}, "Too few labelled rows: 400"),
        ({"limits": {"max_levels": 4}}, "'store' has 5 levels"),
        ({"limits": {"max_features": 6}}, "7 features"),
        ({"limits": {"max_missing_share": 0.01}}, "'visits' is blank"),
        ({"limits": {"max_outlier_share": 0}}, "'change' has 1 outlier"),
        ({"id": "channel", "filters": "price < 0"}, "0 are left to train on"),
        ({"ignore": list(sales(1).columns[:-1])}, "No usable feature"),
    ],
)
def test_what_stops_a_run(tmp_path, options, cause):
    frame = sales(400)
    frame.loc[0, "change"] = 500
    assert cause in Table(frame, tmp_path, **options).validate().stop


def test_only_a_new_suspect_stops_a_retrain(tmp_path):
    def with_driver(noise):
        frame = sales(1500).eval("old_leak = y")
        return frame.assign(driver=frame["y"] + np.random.default_rng(1).normal(0, noise, 1500))

    first = Table(with_driver(3), tmp_path)
    champion, grown = first.crown(), with_driver(2.2)
    assert first.screen().strengths["driver"] < 0.9
    wobbling = Table(grown, tmp_path, champion).validate()
    assert ("leakage", "driver") in found(wobbling)
    assert wobbling.stop is None
    assert "'driver'" in Table(with_driver(0.1), tmp_path, champion).validate().stop
    renamed = grown.rename(columns={"driver": "novel"})
    assert "'novel'" in Table(renamed, tmp_path, champion).validate().stop
    assert Table(renamed, tmp_path, champion).validate(accept_data=True).stop is None
    assert Table(renamed, tmp_path, champion, keep="novel").validate().stop is None
