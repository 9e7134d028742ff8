import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from stratafit.advice.levers.support import _given, _learn_reach
from stratafit.models.rows import Rows


def context(rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "region": rng.choice(["a", "b", "c", "tiny"], rows, p=[0.4, 0.3, 0.294, 0.006]),
            "customer": rng.integers(0, 2000, rows).astype(str),
            "size": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 365, rows), "D"),
        }
    )


def arrow(frame):
    kinds = [pa.string(), pa.string(), pa.float64(), pa.timestamp("us")]
    return pa.Table.from_pandas(frame, pa.schema(zip(frame.columns, kinds, strict=True)))


def held(chance):
    past, new = context(6000, 0), context(3000, 1)
    given = np.random.default_rng(2).random(len(past)) < chance(past)
    reach = _learn_reach(arrow(past), np.asarray(given), np.array([True]))
    return new, reach.holds(arrow(new), Rows(np.zeros((len(new), 0))))


@pytest.mark.parametrize(
    "never",
    [
        lambda rows: rows.region == "b",
        lambda rows: rows.region == "tiny",
        lambda rows: rows["size"] > 1,
        lambda rows: rows["size"].between(0, 0.5),
        lambda rows: rows["size"].isna(),
        lambda rows: rows.day > "2024-11-01",
        lambda rows: (rows.region == "a") & (rows["size"] < 0),
    ],
)
def test_where_a_setting_was_never_given_is_ruled_out_and_little_else(never):
    new, supported = held(lambda rows: 0.3 * ~never(rows))
    assert not supported[never(new)].any()
    assert supported[~never(new)].mean() > 0.98


@pytest.mark.parametrize(
    "chance", [lambda rows: 0.02, lambda rows: 0.05 + 0.9 / (1 + np.exp(rows["size"].fillna(0)))]
)
def test_a_rare_or_unevenly_given_setting_still_has_evidence(chance):
    assert held(chance)[1].mean() > 0.99


def test_a_dial_counts_near_values_and_a_switch_only_its_own():
    dial = pa.chunked_array([np.random.default_rng(0).uniform(0, 30, 2000)])
    assert [_given(dial, value, False).any() for value in (0.0, 12.3, 30.0, 31.0)] == [1, 1, 1, 0]
    switch = pa.chunked_array([np.repeat([0.0, 1, 100], 100)])
    assert [_given(switch, value, False).sum() for value in (0.0, 1.0, 50.0)] == [100, 100, 0]
