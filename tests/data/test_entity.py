import numpy as np
import pandas as pd
import pytest
from customer_tables import visits
from labelled_tables import labelled
from screened_tables import sales

VISITS = visits(150, 0)


def split(frame, folder, **settings):
    frame.to_parquet(folder / "rows.parquet", index=False)
    return labelled(folder / "rows.parquet", **settings)


@pytest.mark.parametrize(
    ("frame", "settings", "entity"),
    [
        (VISITS, {}, "customer"),
        (VISITS.assign(customer=VISITS.index // 6 * 7), {}, "customer"),
        (VISITS, {"id": "customer", "time": "month"}, "customer"),
        (VISITS, {"id": "customer"}, None),
        (VISITS.assign(y=VISITS["x"]), {}, None),
        (sales(1000), {}, None),
    ],
    ids=["text", "number", "id with time", "id", "outcomes differ", "few stores"],
)
def test_a_column_whose_rows_are_alike_names_the_entity(tmp_path, frame, settings, entity):
    found = split(frame, tmp_path, **settings).split
    assert (found.entity, found.is_blind) == (entity, False)


@pytest.mark.parametrize(
    ("frame", "settings"),
    [(VISITS, {"ignore": ["customer"]}), (VISITS.drop(columns="customer"), {})],
    ids=["ignored", "absent"],
)
def test_without_its_name_a_customer_stays_on_one_side(tmp_path, frame, settings):
    found = split(frame, tmp_path, **settings)
    sides = found.rows.select("income, _sf_split").df().groupby("income")["_sf_split"].nunique()
    assert sides.max() == 1
    assert any("figures are for new ones" in alert.message for alert in found.alerts)


def test_a_clock_time_beside_its_hour_and_minute_is_no_customer(tmp_path):
    random = np.random.default_rng(0)
    hour, minute = random.integers(6, 22, 2000), random.integers(0, 12, 2000) * 5
    frame = pd.DataFrame({"leaves": hour * 100 + minute, "hour": hour, "minute": minute})
    frame["x"] = random.normal(size=2000)
    frame["y"] = hour / 4 + frame["x"] + random.normal(size=2000)
    assert split(frame, tmp_path).split.entity is None
