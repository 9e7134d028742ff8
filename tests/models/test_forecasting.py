"""The forecaster on arrays: what it may know, what it finds, and how it comes apart."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stratafit.models.forecasting.backtest import PREFERRED, backtested
from stratafit.models.forecasting.edges import reached_periods, unfinished_share
from stratafit.models.forecasting.forecaster import fit_forecaster
from stratafit.models.forecasting.inference import infer_calendar
from stratafit.models.forecasting.panel import Cells, Panel
from stratafit.models.forecasting.rules import RULES, by_rule


def days(dates):
    return (pd.DatetimeIndex(dates) - pd.Timestamp(0)).total_seconds().to_numpy() / 86_400


def panel_of(y, step, planned=None, multiplies=True):
    times = days(pd.date_range("2018-01-01", periods=len(y), freq=step))
    planned = np.zeros((*y.shape, 0)) if planned is None else planned
    likes = np.zeros((y.shape[1], 0), np.intp)
    calendar = infer_calendar(times, True, "date")
    return Panel(y * 1.0, planned.astype(np.float32), likes, calendar, multiplies)


def coming(panel, ahead, planned=None):
    step, series = np.indices((ahead, panel.series)).reshape(2, -1)
    planned = np.zeros((len(step), panel.inputs)) if planned is None else planned
    return Cells(series, np.full(len(step), panel.periods), panel.periods + step, planned)


def monthly(seed, periods=60, series=8):
    random = np.random.default_rng(seed)
    promoted = random.random((periods, series, 1)) < 0.2
    season = 1 + 0.4 * np.sin(np.arange(periods) * np.pi / 6)[:, None]
    mean = random.uniform(20, 500, series) * season * (1 + 0.5 * promoted[:, :, 0])
    y = np.where(random.random(mean.shape) < 0.05, np.nan, random.poisson(mean))
    return panel_of(y, "MS", promoted)


@pytest.mark.parametrize(
    ("step", "name"),
    [
        *[("h", "hour"), ("D", "day"), ("B", "day"), ("W-THU", "week"), ("2W", "fortnight")],
        *[("MS", "month"), ("ME", "month"), ("BME", "month"), ("QE", "quarter"), ("YE", "year")],
    ],
)
@given(start=st.integers(0, 3000), holes=st.sets(st.integers(1, 38), max_size=4))
@settings(max_examples=15)
def test_a_calendar_goes_on_as_pandas_does(step, name, start, holes):
    first = pd.Timestamp("2010-01-01") + pd.Timedelta(days=start)
    times = days(pd.date_range(first, periods=52, freq=step))
    calendar = infer_calendar(np.delete(times[:40], list(holes)), True, "date")
    periods = calendar.periods(times)
    assert calendar.name == name
    every = np.arange(periods[-1] + 1)
    assert periods.tolist() == every[calendar.is_open(every)].tolist()
    np.testing.assert_allclose(calendar.times(periods), times, atol=2 if step == "BME" else 1e-6)


def test_fiscal_months_of_four_four_and_five_weeks_go_on():
    times = days(["2019-02-02"])[0] + 7 * np.cumsum([4, 4, 5] * 16)
    calendar = infer_calendar(times[:36], True, "date")
    assert calendar.periods(times).tolist() == list(range(48))
    assert calendar.times(np.arange(36, 48)).tolist() == times[36:].tolist()


def test_the_times_of_single_events_keep_no_calendar():
    times = 19_000 + np.cumsum(np.random.default_rng(0).exponential(9, 200))
    assert infer_calendar(times, True, "date") is None


def test_the_rules_of_thumb_are_those_of_a_spreadsheet():
    y = np.random.default_rng(0).integers(1, 99, (40, 3))
    panel = panel_of(y, "MS")
    found = {rule: by_rule(rule, panel, coming(panel, 14), 14).reshape(14, 3) for rule in RULES}
    assert (found["last_value"] == y[-1]).all()
    assert (found["same_season"] == np.vstack([y[-12:], y[-12:-10]])).all()
    assert any(np.allclose(found["recent_mean"], y[-count:].mean(axis=0)) for count in range(3, 25))


@given(seed=st.integers(0, 99))
@settings(max_examples=2)
def test_a_backtest_sees_nothing_from_its_origin_on(seed):
    panel = monthly(seed)
    tested = backtested(panel, 6, PREFERRED, "rmsse", 0).later
    origin = np.random.default_rng(seed).choice(tested.cells.origin)
    y = panel.y.copy()
    y[origin:] = 3 * y[origin:] + 7
    again = backtested(replace(panel, y=y), 6, PREFERRED, "rmsse", 0).later
    is_before = tested.cells.origin <= origin
    for name, forecast in tested.forecasts.items():
        np.testing.assert_array_equal(forecast[:, is_before], again.forecasts[name][:, is_before])


@pytest.mark.parametrize("algorithm", [*PREFERRED, "same_season"])
@pytest.mark.parametrize("multiplies", [True, False])
def test_the_parts_add_up_and_a_cell_is_the_same_alone(algorithm, multiplies):
    panel = replace(monthly(0), multiplies=multiplies)
    fitted = fit_forecaster(panel, 6, [algorithm], 0)
    cells = coming(panel, 9, np.arange(72)[:, None] % 3 // 2 * 1.0)
    middle, low, high = fitted.forecast(cells)
    np.testing.assert_allclose(fitted.parts(cells, [np.array([0])]).sum(axis=1), middle, rtol=1e-6)
    assert (low <= middle).all() and (middle <= high).all()
    assert fitted.forecast(cells.take(slice(40, 41)))[0] == pytest.approx(middle[40], rel=1e-6)


def test_the_intervals_of_random_walks_widen_and_hold():
    y = 1000 + np.random.default_rng(0).normal(0, 10, (112, 150)).cumsum(axis=0)
    panel = panel_of(y[:100], "MS")
    served = backtested(panel, 12, ["glassbox"], "rmsse", 0).served
    middle, low, high = served.forecast(coming(panel, 12)).reshape(3, 12, -1)
    widths = (high - low).mean(axis=1)
    assert (np.diff(widths) > 0).all() and widths[-1] > 2 * widths[0]
    assert ((low <= y[100:]) & (y[100:] <= high)).mean() == pytest.approx(0.9, abs=0.04)
    assert np.std(middle - y[100:]) < 1.03 * np.std(y[99] - y[100:])


def test_a_straight_trend_carries_on_far_beyond_what_was_tested():
    truth = np.arange(300)[:, None] * np.array([0.3, 0.1, -0.2])
    panel = panel_of(np.random.default_rng(0).normal(truth[:200]), "D", multiplies=False)
    found = fit_forecaster(panel, 28, ["glassbox"], 0).forecast(coming(panel, 100))[0]
    np.testing.assert_allclose(found[-3:], truth[-1], atol=5)


def test_a_rule_of_thumb_that_nothing_beats_is_served():
    y = np.tile(np.random.default_rng(0).integers(1, 99, (12, 5)), (5, 1))
    assert backtested(panel_of(y, "MS"), 6, PREFERRED, "rmsse", 0).served.algorithm == "same_season"


@pytest.mark.parametrize("weeks", [4, 40])
def test_a_changed_weekly_pattern_is_followed(weeks):
    y = np.random.default_rng(weeks).poisson(300, (700, 4))
    y[706 - 7 * weeks :: 7] = 0
    panel = panel_of(y, "D")
    found = fit_forecaster(panel, 14, ["blend"], 0).forecast(coming(panel, 7))[0].reshape(7, -1)
    assert found[6].max() < 3
    np.testing.assert_allclose(found[:6], 300, rtol=0.12)


@pytest.mark.parametrize(
    ("zeros", "recurs"),
    [
        (np.r_[:104], False),
        (np.r_[:126], False),
        (np.r_[80:84], False),
        (np.r_[28:32, 80:84], True),
    ],
)
def test_only_zeros_that_recur_are_a_season(zeros, recurs):
    y = np.random.default_rng(0).poisson(400, (130, 6))
    y[zeros, 0] = 0
    panel = panel_of(y, "W")
    found = fit_forecaster(panel, 8, ["blend"], 0).forecast(coming(panel, 8))[0][::6]
    assert found[3] < 100 if recurs else found == pytest.approx(400, rel=0.1)


@pytest.mark.parametrize(
    ("tail", "left_out"),
    [([10, 9], 0), ([3] * 10, 0), ([10, 1], 1), ([0] * 50 + [1], 51), ([0, 0, 10], 0)],
)
def test_only_rows_far_ahead_or_nearly_alone_are_left_out(tail, left_out):
    assert reached_periods(np.array([10] * 60 + tail)) == 60 + len(tail) - left_out


@pytest.mark.parametrize("kind", ["mostly zero", "skewed"])
def test_the_total_of_lumpy_series_is_right(kind):
    random = np.random.default_rng(0)
    means = random.uniform(0.02, 0.2, 100)
    y = random.poisson(means, (120, 100))
    panel = panel_of(y if kind == "mostly zero" else means * random.gamma(0.5, 2, y.shape), "W")
    middle, low, _ = fit_forecaster(panel, 8, ["blend"], 0).forecast(coming(panel, 8))
    assert middle.mean() == pytest.approx(means.mean(), rel=0.1) and low.min() >= 0


@given(seed=st.integers(0, 99), share=st.sampled_from([0.2, 0.5]), multiplies=st.booleans())
@settings(max_examples=10)
def test_only_an_unfinished_period_is_taken_for_one(seed, share, multiplies):
    panel = replace(monthly(seed, 49 + seed % 12), multiplies=multiplies)
    assert unfinished_share(panel) is None
    panel.y[-1] *= share
    assert unfinished_share(panel) == pytest.approx(share, rel=0.2)
