import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from screened_tables import Table, sales, typed_batch

from stratafit.expectations.contract.drift import measure_drift

TRAINING, BATCH = sales(6000, stores=20), sales(4000, seed=1, stores=20)


@pytest.fixture(scope="module")
def champion(tmp_path_factory):
    return Table(TRAINING, tmp_path_factory.mktemp("drift"), segment_by="store").crown()


def drift(champion, batch):
    return measure_drift(typed_batch(batch, champion.folder), champion.manifest, champion.folder)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(1, 10_000), st.integers(1, 3000))
def test_an_honest_later_sample_raises_nothing(champion, seed, rows):
    assert drift(champion, sales(rows, seed, stores=20, first_day=400)).alerts == []


def test_psi_follows_its_definition(champion):
    batch = BATCH.eval("change = change + 0.8")
    edges = [-np.inf, *TRAINING["change"].quantile(np.arange(1, 10) / 10), np.inf]
    shares = np.histogram(batch["change"], edges)[0] / len(batch)
    found = drift(champion, batch)
    assert found.columns[0].psi == pytest.approx(sum((shares - 0.1) * np.log(shares / 0.1)), 0.05)
    assert [(alert.kind, alert.columns) for alert in found.alerts] == [("drift", ["change"])]


@pytest.mark.parametrize(
    ("column", "value", "evidence"),
    [("price", np.nan, "25% blank"), ("channel", "kiosk", "25% unseen"), ("refund", 40, "PSI")],
)
def test_blanks_unseen_values_and_fewer_zeros(champion, column, value, evidence):
    batch = BATCH.copy()
    batch.loc[:999, column] = value
    (alert,) = drift(champion, batch).alerts
    assert alert.columns == [column]
    assert evidence in alert.message


def test_drift_in_one_segment(champion):
    batch = BATCH.copy()
    batch.loc[batch["store"] == "store 7", "price"] *= 3
    found = drift(champion, batch)
    assert [(one.column, one.segment) for one in found.segments] == [("price", "store 7")]
    assert "'store 7'" in found.alerts[0].message
    assert not any(one.drifted for one in found.columns)
