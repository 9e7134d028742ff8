"""Which tables are series, and of what."""

import numpy as np
import pytest
from labelled_tables import labelled
from series import weekly_sales
from series_tables import weekly

from stratafit.data.series import with_layout
from stratafit.spec.errors import InputError

SALES = weekly(60).drop(columns="truth").rename(columns={"units": "y"})


@pytest.fixture
def read(tmp_path):
    def read(frame, has_champion=False, **settings):
        frame.to_csv(tmp_path / "sales.csv", index=False)
        rows = labelled(tmp_path / "sales.csv", **{"time": "week", **settings})
        return with_layout(rows, None, has_champion)

    return read


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%G-W%V", "%Y-%m-%dT00:00+02:00"])
def test_the_series_and_the_period_are_inferred(read, spelling):
    rows = SALES.assign(week=SALES.week.dt.strftime(spelling), region=SALES.store > "store 0")
    layout = read(rows.sample(frac=0.9, random_state=0)).layout
    assert (layout.columns, layout.calendar.name) == (["store", "item"], "week")
    assert layout.calendar.text(0) == "2022-01-03"


def test_a_single_series_needs_no_column(read):
    assert read(SALES[::12]).layout.columns == []


def test_single_events_are_not_series(read):
    events = SALES.sample(400, replace=True, random_state=0)
    events = events.assign(y=np.random.default_rng(0).normal(size=400))
    assert read(events).layout is None
    with pytest.raises(InputError, match=r"repeat another's.*--series"):
        read(events, forecast="on")


def test_a_flag_or_a_champion_of_rows_keeps_series_as_rows(read):
    assert read(SALES, forecast="off").layout is None
    assert read(SALES, has_champion=True).layout is None
    assert read(SALES, has_champion=True, forecast="on").layout


def test_a_setting_of_row_models_is_never_dropped_in_silence(read):
    rows = read(SALES, weight="price")
    assert rows.layout is None and "cannot use `weight`" in rows.alerts[-1].message
    with pytest.raises(InputError, match="cannot use `weight`"):
        read(SALES, weight="price", forecast="on")


def test_a_price_that_nearly_tells_the_products_apart_is_not_a_series(read):
    rows = weekly_sales(30).query("week < '2022-07-01'").rename(columns={"units": "y"})
    assert read(rows).layout.columns == ["store", "product"]
