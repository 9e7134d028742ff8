"""Weekly sales with a known level, season and price effect, and what users do with a forecast."""

import numpy as np
import pandas as pd

from stratafit.flows.scoring import score
from stratafit.spec.config import Job

ELASTICITY = -1.5


def weekly(weeks=130, stores=3, items=4, seed=0):
    """`truth` is the mean of `units`. The first weeks are the same for any number of weeks."""
    week, store, item = np.indices((weeks, stores, items)).reshape(3, -1)
    usual = 2.0 + item
    price = usual * np.random.default_rng(seed).choice([0.8, 0.9, 1, 1, 1], len(week))
    truth = 100 * (1 + store) * (1 + item) * (price / usual) ** ELASTICITY
    truth *= 1 + 0.3 * np.sin(2 * np.pi * week / 52.18)
    return pd.DataFrame(
        {
            "store": [f"store {one}" for one in store],
            "item": [f"item {one}" for one in item],
            "week": pd.Timestamp("2022-01-03") + pd.to_timedelta(7 * week, "D"),
            "price": price.round(2),
            "units": np.random.default_rng(seed + 1).normal(truth, 0.05 * truth).round(),
            "truth": truth,
        }
    )


def cut(frame, periods, time="week"):
    """The past, without the truth; and the last periods."""
    is_past = frame[time] < frame[time].drop_duplicates().nlargest(periods).min()
    return frame[is_past].drop(columns="truth"), frame[~is_past].reset_index(drop=True)


def scored(result, frame, folder, **job):
    rows = frame.drop(columns=[result["target"], "truth"], errors="ignore")
    rows.to_parquet(folder / "rows.parquet", index=False)
    job = Job(data=folder / "rows.parquet", output=folder / "scored.parquet", **job)
    score(result["name"], job)
    return pd.read_parquet(job.output)


def wape(found, actual):
    return np.abs(found["prediction"] - actual).sum() / actual.sum()


def messages(result):
    return " ".join(alert["message"] for alert in result["alerts"])
