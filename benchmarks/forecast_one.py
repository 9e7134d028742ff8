"""Forecast one panel on one thread: python forecast_one.py stratafit|peers PANEL

Prints the errors and the CPU seconds as JSON.
"""

import json
import os
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from panels import PANELS, History
from threadpoolctl import threadpool_limits


def stratafit(history: History) -> dict[str, float]:
    """The series are inferred. The time is that of the backtests, the fits and the forecast."""
    from stratafit.cli.flow_runs import load_libraries
    from stratafit.runtime.servers import keep_prefect_in_home

    keep_prefect_in_home()
    load_libraries()
    from stratafit.registry.pyfunc import ServedModel
    from stratafit.spec.config_file import load_config
    from stratafit.sql.engine import connect
    from stratafit.tasks import forecast, ingest, series, validate

    with tempfile.TemporaryDirectory() as name, connect(folder := Path(name)) as db:
        history.past.to_parquet(data := folder / "table.parquet")
        config = load_config(data=data, target="y", time="date", ahead=history.ahead)
        labelled = ingest.split(ingest.ingest(db, config, None), None)
        checked = series.validate_series(labelled, None, False, validate.NO_CHECKS)
        with threadpool_limits(1):
            start = time.process_time()
            trained = forecast.train_forecast(series.load_series(checked), folder)
            scored = ServedModel(trained.bundle).predict(history.future.drop(columns="y"))
            seconds = time.process_time() - start
    is_inside = history.future.y.between(scored.prediction_low, scored.prediction_high)
    rmsse = history.rmsse(scored.prediction.to_numpy())
    return {"rmsse": rmsse, "coverage": is_inside.mean(), "seconds": seconds}


def peers(history: History) -> dict[str, float]:
    """ETS, Theta and LightGBM on lags, and their average. None of them is backtested."""
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast, lag_transforms, target_transforms
    from statsforecast import StatsForecast, models

    warnings.simplefilter("ignore")
    past, plan, wanted = _without_gaps(history)
    season, ahead = history.season, history.ahead

    def statistical(*chosen: object) -> pd.DataFrame:
        runner = StatsForecast(list(chosen), history.frequency, fallback_model=models.Naive())
        return wanted.merge(runner.forecast(ahead, past[["unique_id", "ds", "y"]]), how="left")

    same_season = statistical(models.SeasonalNaive(season)).SeasonalNaive
    start, short = time.process_time(), season if season <= 24 else 1
    found = statistical(models.AutoETS(short), models.AutoTheta(short))
    means = [lag_transforms.RollingMean(size, 1) for size in (4, max(season, 12))]
    trees = MLForecast(
        [LGBMRegressor(n_estimators=300, learning_rate=0.05, n_jobs=1, verbose=-1)],
        history.frequency,
        lags=sorted({*range(1, 5), season, season + 1, 2 * season}),
        lag_transforms={1: [lag_transforms.ExpandingMean(), *means]},
        date_features=["month", "week", "dayofweek"],
        target_transforms=[target_transforms.LocalStandardScaler()],
    ).fit(past, static_features=[], dropna=False)
    found = found.merge(trees.predict(ahead, X_df=plan if plan.shape[1] > 2 else None), how="left")
    seconds = time.process_time() - start
    members = np.maximum(found[["AutoETS", "AutoTheta", "LGBMRegressor"]].to_numpy().T, 0)
    return {
        "same_season": history.rmsse(same_season.to_numpy()),
        "best": min(map(history.rmsse, members)),
        "rmsse": history.rmsse(members.mean(axis=0)),
        "seconds": seconds,
    }


def _without_gaps(history: History) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The past, the plan and the cells that are scored. A gap repeats the period before it."""

    def named(rows: pd.DataFrame) -> pd.DataFrame:
        ids = rows[history.keys].astype(str).agg("/".join, axis=1)
        return rows.drop(columns=history.keys).rename(columns={"date": "ds"}).assign(unique_id=ids)

    future = named(history.future).drop(columns="y")
    rows = pd.concat([named(history.past), future]).set_index(["unique_id", "ds"])
    dates = pd.date_range(history.past.date.min(), future.ds.max(), freq=history.frequency)
    grid = pd.MultiIndex.from_product([rows.index.unique(0), dates], names=rows.index.names)
    rows = rows.reindex(grid).groupby("unique_id").ffill().dropna(subset="y").reset_index()
    is_past = rows.ds < future.ds.min()
    return rows[is_past], rows[~is_past].drop(columns="y"), future[["unique_id", "ds"]]


if __name__ == "__main__":
    contender, panel = sys.argv[1:]
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(json.dumps({"stratafit": stratafit, "peers": peers}[contender](PANELS[panel]())))
