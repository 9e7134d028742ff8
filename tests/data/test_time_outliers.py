import labelled_tables
import numpy as np
import pandas as pd
import pytest


def days(start, count, step="D"):
    return list(pd.date_range(start, periods=count, freq=step).strftime("%Y-%m-%d"))


DAYS = days("2021-01-01", 900)


def labelled(folder, times, **options):
    """The labelled rows with their sides, and the messages about outliers."""
    path = folder / "table.csv"
    pd.DataFrame({"t": times, "y": np.arange(len(times)) / 2}).to_csv(path, index=False)
    table = labelled_tables.labelled(path, time="t", **options)
    rows = table.rows.select().order("_sf_row").select("t, _sf_split").fetchall()
    assert table.dataset.rows_used == len(rows)
    return rows, [alert.message for alert in table.alerts if alert.kind == "outliers"]


@pytest.mark.parametrize(
    ("times", "strays"),
    [
        (DAYS, ["1900-01-01"]),
        (DAYS, ["2032-06-29"]),
        (DAYS, ["1900-01-01", "1970-01-01", "2203-06-29", "9999-12-31"]),
        (DAYS, ["9999-12-31"] * 60),
        (DAYS, days("2203-06-01", 14)),
        ([*days("2021-01-01", 36, "MS"), None], ["1900-01-01"]),
        (list(range(1990, 2024)) * 3, [9999]),
    ],
)
def test_stray_times_are_counted_and_leave_the_clean_rows(tmp_path, times, strays):
    rows, (message,) = labelled(tmp_path, times + strays)
    assert (rows, []) == labelled(tmp_path, times)
    assert f"in {len(strays)} row" in message
    assert str(strays[0]) in message


@pytest.mark.parametrize(
    "times",
    [
        days("2005-01-01", 60) + DAYS,
        days("1960-01-01", 300) + DAYS,
        days("2010-01-01", 8, "YS") + days("2024-01-01", 60) * 20,
        ["2017-03-01", *DAYS],
        ["2023-12-01", *days("2024-01-01", 3) * 100],
        ["2010-01-01"] * 40 + DAYS,
    ],
    ids=["gap", "old era", "thin history", "first customer", "short span", "earlier wave"],
)
def test_honest_times_stay(tmp_path, times):
    rows, messages = labelled(tmp_path, times)
    assert (len(rows), messages) == (len(times), [])


def test_keep_restores_a_far_time(tmp_path):
    assert len(labelled(tmp_path, [*DAYS, "1900-01-01"], keep="t")[0]) == 901
