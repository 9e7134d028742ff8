"""Copied rows and leaks that the champion's data did not have."""

import numpy as np
import pandas as pd
import pytest
from screened_tables import Table, sales

from stratafit.expectations.checks import Validation
from stratafit.expectations.contract.copies import copied_rows

OLD, NEW = sales(1000), sales(200, seed=1, first_day=300)
BOTH = pd.concat([OLD, NEW], ignore_index=True)
UNITS = np.random.default_rng(0).integers(1, 30, len(BOTH))
PAIRED = BOTH.assign(units=UNITS, each=(BOTH["y"] / UNITS).round(4))


def coarse(frame):
    return frame[["store", "channel"]].assign(y=(frame["y"] // 10))


def with_ids(frame):
    return frame.assign(order_id=np.arange(len(frame)) + 5000)


def retrain(before, after, folder, **settings):
    return Table(after, folder, Table(before, folder).crown(), **settings)


def has_copies(before, after, folder):
    table = retrain(before, after, folder)
    return copied_rows(table.labelled, table.champion.manifest, table.champion.prints).fails


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (OLD, pd.concat([BOTH, BOTH])),
        (OLD, pd.concat([BOTH, NEW])),
        (with_ids(OLD), with_ids(pd.concat([BOTH, BOTH]))),
        (with_ids(OLD), pd.concat([with_ids(BOTH), with_ids(BOTH).assign(channel="post")])),
        (coarse(OLD), coarse(pd.concat([BOTH, BOTH]))),
    ],
    ids=["all", "one batch", "numbered afresh", "two matches", "natural repeats"],
)
def test_a_doubled_join_stops(tmp_path, before, after):
    assert has_copies(before, after, tmp_path)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (OLD, pd.concat([BOTH, NEW[:15]])),
        (pd.concat([OLD, OLD[:150]]), pd.concat([BOTH, OLD[:150]])),
        (coarse(OLD), coarse(sales(3000))),
        (with_ids(OLD), pd.concat([with_ids(OLD), with_ids(sales(1000, 2, first_day=300))])),
    ],
    ids=["overlap", "accepted before", "natural repeats", "returning customers"],
)
def test_honest_growth_does_not(tmp_path, before, after):
    assert not has_copies(before, after, tmp_path)


@pytest.mark.parametrize(
    "after",
    [
        PAIRED,
        PAIRED.assign(each=PAIRED["each"].where(PAIRED.index >= len(OLD))),
        BOTH.assign(paid=BOTH["y"].where(BOTH.index >= len(OLD))),
    ],
    ids=["pair", "pair in the new rows", "column in the new rows"],
)
def test_a_new_leak_stops(tmp_path, after):
    stop = Validation.of(retrain(OLD, after, tmp_path).screen().checks).stop
    assert stop.startswith("New leakage suspect")


def test_a_pair_that_the_champion_had_or_that_is_kept_does_not(tmp_path):
    for before, settings in ((PAIRED[:1000], {}), (OLD, {"keep": ["each"]})):
        found = Validation.of(retrain(before, PAIRED, tmp_path, **settings).screen().checks)
        assert not found.stop and any("together" in alert.message for alert in found.alerts)
