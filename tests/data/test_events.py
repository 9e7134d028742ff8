"""Summaries of events, against the same worked out row by row."""

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stratafit.data.events.columns import columns_sql
from stratafit.data.events.rhythm import Days, feed_fault, learn_rhythm
from stratafit.spec.events import DAY, EventColumn, EventTable
from stratafit.spec.table import ColumnFormat

START, WEEK = pd.Timestamp("2024-01-01"), 7 * DAY
KINDS = {"key": "category", "moment": "date", "owner": "category", "cut": "number"}
COLUMNS = {
    "count": {"statistic": "count", "window": WEEK},
    "ever": {"statistic": "count"},
    "occasions": {"statistic": "occasions", "window": WEEK},
    "total": {"statistic": "total", "window": 2 * WEEK, "amount": "cut"},
    "mean": {"statistic": "mean", "window": WEEK, "amount": "cut"},
    "calls": {"statistic": "count", "window": WEEK, "kind": ("owner", "it's a call")},
    "since call": {"statistic": "since_last", "kind": ("owner", "it's a call")},
    "since first": {"statistic": "since_first"},
    "pace": {"statistic": "pace", "window": WEEK},
    "overdue": {"statistic": "overdue"},
}
# Its names are those that the SQL uses for itself.
TABLE = EventTable(
    name="log",
    on={"place": "key"},
    time="moment",
    formats={name: ColumnFormat(kind=kind) for name, kind in KINDS.items()},
    has_clock=True,
    tick=DAY,
    columns=[EventColumn(name=name, **column) for name, column in COLUMNS.items()],
)


def times(rng, count):
    """So few that rows, events and the edges of windows often coincide."""
    return START + pd.to_timedelta(12 * rng.integers(60, size=count), "h")


def made_events(rng, count=80):
    return pd.DataFrame(
        {
            "key": rng.choice(["a", "b", "c", None], count),
            "moment": times(rng, count),
            "owner": rng.choice(["it's a call", "It's a CALL", "mail", None], count),
            "cut": np.where(rng.random(count) < 0.2, np.nan, rng.normal(size=count).round(3)),
        }
    )


def made_rows(rng, count=25):
    keys = rng.choice(["a", "b", "c", "new"], count)
    return pd.DataFrame({"_sf_row": range(count), "place": keys, "latest": times(rng, count)})


def derived(rows, events, table=TABLE):
    with duckdb.connect() as db:
        db.register("asked", pa.table(rows))
        db.register("log", pa.table(events))
        found = db.sql(columns_sql("asked", "latest", table, "log")).df()
    return found.set_index("_sf_row").sort_index()


def by_hand(row, events):
    own = events[(events["key"] == row.place) & (events["moment"] < row.latest)]
    age = (row.latest - own["moment"]) / pd.Timedelta(days=1)
    week, is_call = own[age <= 7], own["owner"].str.lower() == "it's a call"
    usual_gap = (age.max() - age.min()) / (age.nunique() - 1) if age.nunique() > 1 else np.nan
    return {
        "count": len(week),
        "ever": len(own),
        "occasions": week["moment"].nunique(),
        "total": own["cut"][age <= 14].sum(),
        "mean": week["cut"].mean(),
        "calls": (is_call & (age <= 7)).sum(),
        "since call": np.floor(age[is_call].min()),
        "since first": np.floor(age.max()),
        "pace": len(week) / (len(own) * min(7 / age.max(), 1)) if len(own) else np.nan,
        "overdue": age.min() / usual_gap,
    }


@settings(max_examples=6)
@given(seed=st.integers(0, 999))
def test_each_summary_is_of_the_events_strictly_before_the_row(seed):
    rng = np.random.default_rng(seed)
    rows, events = made_rows(rng), made_events(rng)
    expected = pd.DataFrame([by_hand(row, events) for row in rows.itertuples()])
    np.testing.assert_allclose(derived(rows, events), expected.astype(float), atol=1e-9)


@settings(max_examples=8)
@given(seed=st.integers(0, 999), has_clock=st.booleans())
def test_changing_later_events_or_other_rows_changes_nothing(seed, has_clock):
    rng, table = np.random.default_rng(seed), TABLE.model_copy(update={"has_clock": has_clock})
    rows, events, others = made_rows(rng), made_events(rng), made_events(rng, 200)
    now = rows["latest"][0]
    changed = pd.concat([others[others["moment"] >= now], events[events["moment"] < now][::-1]])
    earlier = rows[rows["latest"] <= now]
    before, after = derived(rows, events, table), derived(earlier, changed, table)
    pd.testing.assert_frame_equal(after, before.loc[after.index], check_exact=True)


def test_an_event_without_an_hour_counts_from_the_next_day():
    events = made_events(np.random.default_rng(0), 1).assign(key="a", moment=START)
    moments = START + pd.to_timedelta([15, 24], "h")
    rows = pd.DataFrame({"_sf_row": [0, 1], "place": "a", "latest": moments})
    found = derived(rows, events, TABLE.model_copy(update={"has_clock": False}))
    assert found["ever"].tolist() == [0, 1]


def days(chosen, each=50):
    return Days(np.array(chosen, float), np.broadcast_to(each, len(chosen)).astype(float))


WEEKDAYS = [day for day in range(400) if day % 7 < 5]
TRAINED = [day for day in WEEKDAYS if day < 300]


@pytest.mark.parametrize(
    ("events", "fault"),
    [
        (days(WEEKDAYS), None),
        (days(WEEKDAYS[::40], each=1), None),  # of one customer
        (days([day for day in WEEKDAYS if day < 380]), "stopped after 1971-01-15"),
        (days([*TRAINED, 399, 9000], each=[50] * len(TRAINED) + [1, 1]), "stopped"),
        (days([day for day in WEEKDAYS if not 370 < day < 399]), "stopped"),
        (days(WEEKDAYS, each=100), "doubled"),
        (days(WEEKDAYS[-30:]), "start on"),
        (days([]), "empty"),
    ],
)
def test_a_silent_feed_is_told_from_a_weekend(events, fault):
    table = TABLE.model_copy(update={"rhythm": learn_rhythm(days(TRAINED))})
    found = feed_fault(table, events, days([398]))
    assert fault in found if fault else found is None
