import numpy as np
import pandas as pd
import pytest
from shop_orders import orders

from stratafit.flows.monitoring import monitor
from stratafit.flows.scoring import score
from stratafit.spec.config import Job, Source
from stratafit.spec.errors import InputError


@pytest.fixture(scope="module")
def name(train):
    return train(orders(1500), target="sales", segment_by="region", algorithm="glm")["name"]


@pytest.fixture
def watch(name, tmp_path):
    def run(table):
        table.to_csv(tmp_path / "batch.csv", index=False)
        return monitor(name, Source(data=tmp_path / "batch.csv"))

    return run


def test_an_ordinary_batch_raises_no_alert_although_one_segment_is_noisier(watch, name, tmp_path):
    found = watch(orders(900, seed=1))
    score(name, Job(data=tmp_path / "batch.csv", output=tmp_path / "scored.csv"))
    scored = pd.read_csv(tmp_path / "scored.csv")
    squared = (scored.sales - scored.prediction) ** 2

    assert found.alerts == []
    assert found.accuracy.overall.error == pytest.approx(np.sqrt(squared.mean()))
    assert found.accuracy.segments["west"].record > 2 * found.accuracy.segments["north"].record


def test_drift_is_found_without_outcomes(cli, name, tmp_path):
    batch = orders(600, seed=2).drop(columns="sales")
    batch.loc[batch.region == "south", "price"] += 4
    batch.to_csv(tmp_path / "batch.csv", index=False)
    found = cli("monitor", name, tmp_path / "batch.csv", "--json").json

    assert [(alert["kind"], alert["columns"]) for alert in found["alerts"]] == [
        ("drift", ["price"])
    ]
    assert [(one["column"], one["segment"]) for one in found["segments"]] == [("price", "south")]
    assert found["accuracy"] is None


def test_an_error_that_jumps_in_one_quiet_segment_is_named(watch):
    batch = orders(900, seed=3)
    batch.loc[batch.region == "north", "sales"] += 2.5
    (alert,) = watch(batch).alerts
    assert alert.kind == "quality" and "'north'" in alert.message


def test_training_rows_are_counted_and_do_not_hide_bad_new_ones(watch):
    new = orders(40, seed=4).eval("sales = sales + 12").eval("price = price + 0.0001")
    found = watch(pd.concat([orders(1500), new]))

    assert (found.accuracy.rows_trained_on, found.accuracy.new_rows.rows) == (1500, 40)
    assert [alert.kind for alert in found.alerts] == ["quality"]


def test_open_outcomes_are_left_out(watch):
    batch = orders(100, seed=5)
    assert (
        watch(batch.assign(sales=batch.sales.where(batch.index < 30))).accuracy.overall.rows == 30
    )
    assert watch(batch.assign(sales=None)).accuracy is None


def test_an_empty_batch_is_refused(watch):
    with pytest.raises(InputError, match="no rows"):
        watch(orders().head(0))


def test_classes_that_have_changed_places_raise_an_alert(train, cli, tmp_path):
    def labelled(table, high, low):
        return table.assign(sales=np.where(table.sales > 52, high, low))

    name = train(labelled(orders(), "high", "low"), target="sales", algorithm="glm")["name"]
    labelled(orders(300, seed=6), "low", "high").to_csv(tmp_path / "batch.csv", index=False)
    assert "The error has jumped: log loss" in cli("monitor", name, tmp_path / "batch.csv").stdout
