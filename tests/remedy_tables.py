"""Generated tables with one fault each, and some with none. Each gives (frame, settings)."""

import numpy as np
import pandas as pd


def _numbers(rng, rows, count):
    return pd.DataFrame({f"x{i}": rng.normal(size=rows).round(3) for i in range(count)})


def sound(seed=0, rows=1500):
    rng = np.random.default_rng(seed)
    frame = _numbers(rng, rows, 4).assign(region=rng.choice(list("NESW"), rows))
    signal = 20 + 3 * frame.x0 - 2 * frame.x1 + 2 * np.sin(2 * frame.x2) + 2 * (frame.region == "N")
    return frame.assign(y=signal + rng.normal(size=rows)), {}


def noise(seed=0, rows=1000):
    rng = np.random.default_rng(seed)
    frame = _numbers(rng, rows, 4)
    frame["region"], frame["shop"] = rng.choice(list("NESW"), rows), rng.integers(60, size=rows)
    frame["shop"] = "shop " + frame["shop"].astype(str)
    return frame.assign(
        y=rng.choice(["yes", "no"], rows) if seed % 2 else rng.normal(size=rows)
    ), {}


def outliers(seed=0, rows=3000):
    frame, _ = sound(seed, rows)
    wrong = np.random.default_rng(seed + 1).random(rows) < 0.02
    return frame.assign(y=frame.y * np.where(wrong, 10, 1)), {}


def segments(seed=0, rows=1500):
    """Every driver has its own slope in each product family."""
    rng = np.random.default_rng(seed)
    frame, family = _numbers(rng, rows, 6), rng.integers(5, size=rows)
    slopes = np.random.default_rng(0).normal(size=(5, 6))
    frame["y"] = (frame.to_numpy() * slopes[family]).sum(axis=1) + rng.normal(size=rows)
    frame["region"] = rng.choice(list("NESW"), rows)
    frame["sku"] = [
        f"sku {f}-{n}" for f, n in zip(family, rng.integers(30, size=rows), strict=True)
    ]
    return frame.assign(family=np.array(list("ABCDE"))[family]), {"algorithm": "forest"}


def useless(seed=0, rows=1000):
    """A gauge that tells much about the outcome, but whose sign flips now and then."""
    frame, _ = sound(seed, rows)
    day, error = np.arange(rows) // 5, np.random.default_rng(seed + 1).normal(size=rows)
    gauge = (frame.y - 20) * (-1) ** np.digitize(day, [64, 88, 112, 136]) + error
    frame = frame[["x0", "x1", "y"]].assign(gauge=gauge, day=day)
    return frame, {"time": "day", "algorithm": "forest"}


def steps(seed=0, rows=1000):
    rng = np.random.default_rng(seed)
    frame = _numbers(rng, rows, 2).assign(age=rng.integers(18, 80, rows))
    signal = frame.x0 + 4 * frame.age.between(33, 51)
    badly = {"age": {"buckets": {"edges": [45]}}}
    return frame.assign(y=signal + rng.normal(size=rows)), {"columns": badly, "algorithm": "glm"}


def crossed(seed=0, rows=1000):
    rng = np.random.default_rng(seed)
    frame = _numbers(rng, rows, 5)
    others = frame.sum(axis=1) / 2
    for name in ("channel", "region", "size", "colour"):
        frame[name] = rng.choice(list("ab"), rows)
    matched = (frame.channel == frame.region) ^ (frame["size"] == "a")
    won = rng.random(rows) < 1 / (1 + np.exp(1 - others - 3 * matched))
    settings = {"algorithm": "glm", "find_combinations": False}
    return frame.assign(y=np.where(won, "yes", "no")), settings


def wandering(seed=0, stores=25, weeks=60):
    """Each store's level is a random walk."""
    rng = np.random.default_rng(seed)
    frame = _numbers(rng, stores * weeks, 2)
    frame["store"] = np.repeat([f"store {n}" for n in range(stores)], weeks)
    frame["region"] = rng.choice(list("NESW"), len(frame))
    frame["week"] = np.tile(pd.date_range("2024-01-01", periods=weeks, freq="7D"), stores)
    level = rng.normal(size=(stores, weeks)).cumsum(axis=1).ravel()
    return frame.assign(y=level + frame.x0 + rng.normal(size=len(frame))), {
        "time": "week",
        "forecast": "off",
        "ahead": 1,
        "algorithm": "glm",
    }


def disguised(seed=0, rows=1000, column="x0"):
    frame, _ = sound(seed, rows)
    frame.loc[np.random.default_rng(seed + 1).random(rows) < 0.08, column] = -200
    return frame, {"algorithm": "glm"}
