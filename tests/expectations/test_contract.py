import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from screened_tables import Table, sales

OLD, NEW = sales(2000), sales(200, seed=1, first_day=300)
GROWN = pd.concat([OLD, NEW], ignore_index=True)
SCOPES = {
    "everywhere": GROWN.index >= 0,
    "new rows": GROWN.index >= len(OLD),
    "segment": GROWN["store"] == "store 3",
    "new rows of a segment": (GROWN.index >= len(OLD)) & (GROWN["store"] == "store 3"),
}


@pytest.fixture(scope="module")
def champion(tmp_path_factory):
    return Table(OLD, tmp_path_factory.mktemp("first"), segment_by="store").crown()


@pytest.fixture
def breach(champion, tmp_path):
    return lambda frame, **options: Table(frame, tmp_path, champion, **options).breach()


@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize(
    ("column", "factor", "cause"),
    [("y", 100, "unit"), ("price", 1000, "unit"), ("change", 0.01, "unit"), ("price", np.nan, "")],
)
def test_a_changed_unit_or_blanks_stop(breach, scope, column, factor, cause):
    frame = GROWN.copy()
    frame.loc[SCOPES[scope], column] *= factor
    stop = breach(frame)
    assert repr(column) in stop
    assert cause in stop
    assert "--accept-data" in stop


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (GROWN.drop(columns="price"), "'price', which the data has lost"),
        (GROWN.drop(columns="store"), "'store', which the data has lost"),
        (GROWN.assign(visits=GROWN["channel"]), "from number to category"),
        (GROWN.assign(y=GROWN["y"] > 120), "The target has changed"),
        (GROWN.assign(channel=GROWN["channel"].where(GROWN.index % 2 == 0)), "blank in 50%"),
        (GROWN.eval("refund = refund * 100"), "times larger"),
        (GROWN.eval("price = price * 1000").assign(store=GROWN["store"] + "!"), "unit"),
        (OLD[:1300], "65% of the champion's"),
    ],
)
def test_other_breaches(breach, frame, cause):
    assert cause in breach(frame)


@pytest.mark.parametrize("scope", ["everywhere", "segment"])
@pytest.mark.parametrize(("column", "placeholder"), [("price", 0), ("channel", "UNKNOWN")])
def test_a_main_driver_overwritten_with_a_placeholder_stops(tmp_path, scope, column, placeholder):
    champion = Table(OLD, tmp_path, segment_by="store").crown(price=0.6, channel=0.4)
    assert Table(GROWN, tmp_path, champion).breach() is None
    frame = GROWN.copy()
    frame.loc[SCOPES[scope], column] = placeholder
    assert f"{column!r} seems overwritten" in Table(frame, tmp_path, champion).breach()


def test_changed_classes_stop_but_another_positive_does_not(tmp_path):
    frame = OLD.assign(y=np.where(OLD["y"] > 120, "won", "lost"))
    champion = Table(frame, tmp_path, positive="won").crown()
    assert Table(frame, tmp_path, champion, positive="lost").breach() is None
    assert "'gone'" in Table(frame.replace("lost", "gone"), tmp_path, champion).breach()


@pytest.mark.parametrize(
    "new",
    [
        NEW[:0],
        NEW[:3],
        sales(9000, seed=2, first_day=300),
        NEW.eval("y = y * 4\nprice = price / 3"),
        NEW.assign(y=np.nan),
        NEW.assign(channel="kiosk"),
        NEW.assign(change=0.004),
        NEW.assign(store="flagship", visits=np.nan).eval("y = y * 50"),
    ],
    ids=["same", "few", "growth", "season", "open", "category", "one reading", "segment"],
)
def test_honest_new_rows_pass(breach, new):
    assert breach(pd.concat([OLD, new])) is None


def test_the_users_own_changes_pass(breach):
    assert breach(GROWN[GROWN["store"] != "store 0"]) is None
    assert breach(OLD[:500], gate={"rolling_window": True}) is None
    assert breach(GROWN.eval("price = price * 1000"), ignore="price") is None
    assert breach(GROWN, columns={"visits": {"type": "category"}, "refund": {"missing": 0}}) is None


def test_a_growing_counter_passes(tmp_path):
    frame = sales(8000).assign(total=np.arange(8000) * 2.5)
    champion = Table(frame[:200], tmp_path).crown()
    assert Table(frame, tmp_path, champion).breach() is None


@pytest.fixture(scope="module")
def many_segments(tmp_path_factory):
    frame = sales(12_000, stores=1000)
    return frame, Table(frame, tmp_path_factory.mktemp("many"), segment_by="store").crown()


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.integers(1, 10_000), st.integers(1, 8000))
def test_many_small_segments_pass(many_segments, tmp_path_factory, seed, rows):
    old, champion = many_segments
    frame = pd.concat([old, sales(rows, seed, stores=1000)])
    assert Table(frame, tmp_path_factory.mktemp("grown"), champion).breach() is None
    assert len(json.dumps(champion.manifest.contract)) < 2000
