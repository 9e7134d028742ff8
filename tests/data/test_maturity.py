import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from labelled_tables import labelled

from stratafit.data.maturity.fading import find_fade
from stratafit.data.maturity.young_rows import without_young_rows
from stratafit.spec.errors import InputError

RNG = np.random.default_rng(0)
AGE = RNG.integers(300, size=4000)
ROWS = pd.DataFrame(
    {"day": pd.Timestamp("2024-12-31") - pd.to_timedelta(AGE, "D"), "x": RNG.normal(size=4000)}
)
DRAW, DAYS = RNG.random(4000), np.ceil(RNG.gamma(3, 10, 4000))
DEALS = ROWS.assign(y=np.where(DAYS <= AGE, DAYS, np.nan))


def churn(chance):
    return ROWS.assign(y=np.where(chance > DRAW, "yes", "no"))


def matured(frame, folder, **options):
    frame.to_parquet(folder / "rows.parquet", index=False)
    found = without_young_rows(labelled(folder / "rows.parquet", **options))
    return found, [alert.message for alert in found.alerts if alert.kind == "maturity"]


@pytest.mark.parametrize(
    ("frame", "options", "truth"),
    [
        (churn(0.35 * (AGE >= 6)), {}, 0.35),
        (churn(0.35 * np.minimum(AGE / 60, 1)), {"time": "day"}, 0.35),
        (churn(1 - 0.6 * (AGE >= 20)), {}, 0.4),
        (ROWS.assign(y=DAYS * np.minimum(AGE / 45, 1)), {}, 30.5),
        (DEALS, {"time": "day"}, 30.5),
        (DEALS.dropna(), {}, 30.5),
    ],
    ids=["sudden", "gradual", "other class", "accruing", "open", "closed only"],
)
def test_young_rows_bias_neither_the_fit_nor_the_test(tmp_path, frame, options, truth):
    found, (message,) = matured(frame, tmp_path, **options)
    ((held,),) = found.rows.where("_sf_split = 'holdout'").select("avg(_sf_outcome)").fetchall()
    assert held == pytest.approx(truth, rel=0.12)
    assert found.dataset.rows_used + found.dataset.rows_young == frame["y"].count()
    assert f"{found.dataset.rows_young:,} labelled rows" in message


@pytest.mark.parametrize(
    "frame",
    [
        churn(np.where(AGE < 30, 0.2, 0.35)),
        churn(0.35 * (AGE % 100 >= 15)),
        ROWS.assign(y=DAYS * np.where(AGE < 30, 0.001, 1)),
        ROWS.assign(y=np.where(AGE < 30, np.nan, DAYS)),
        ROWS.assign(y=np.where(DRAW < 0.3, np.nan, DAYS)),
        churn(0.35 * (AGE >= 30)).rename(columns={"day": "last_login"}),
    ],
    ids=["real change", "season", "unit", "rows to score", "random blanks", "moving date"],
)
def test_other_tables_keep_every_row(tmp_path, frame):
    found, messages = matured(frame, tmp_path)
    assert (found.dataset.rows_used, messages) == (frame["y"].count(), [])


def test_slow_outcomes_that_are_like_the_quick_ones_cost_no_rows(tmp_path):
    frame = DEALS.assign(y=DEALS["y"] * 0 + AGE % 2)
    found, (message,) = matured(frame, tmp_path)
    assert found.dataset.rows_young == 0 and "They are kept" in message


@pytest.mark.parametrize("count", range(140, 160, 4))
def test_no_placeholder_is_left_behind(count):
    age = np.arange(5000) // 5
    amounts = np.random.default_rng(0).normal(100, 20, 5000) * (np.arange(5000) >= count)
    assert age[count - 1] < find_fade(age, amounts, np.ones(5000)).wait < 1.3 * age[count]


def test_the_wait_can_be_set(tmp_path):
    frame = churn(0.35 * (AGE >= 6))
    assert matured(frame, tmp_path, maturity=0)[0].dataset.rows_used == len(frame)
    assert matured(frame, tmp_path, maturity=30)[0].dataset.rows_young == (AGE < 30).sum()
    with pytest.raises(InputError, match="as old as"):
        matured(frame, tmp_path, maturity=900)
    with pytest.raises(InputError, match="name its date"):
        matured(frame.drop(columns="day"), tmp_path, maturity=30)


@settings(max_examples=40)
@given(st.integers(0, 999), st.integers(60, 3000), st.floats(0.01, 0.99), st.integers(1, 400))
def test_a_steady_rate_never_fades(seed, rows, rate, days):
    rng = np.random.default_rng(seed)
    age = rng.integers(days, size=rows).astype(float)
    assert find_fade(age - age.min(), (rng.random(rows) < rate).astype(float)) is None
