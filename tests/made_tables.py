"""Small generated tables with known effects."""

import numpy as np
import pandas as pd


def sales(rows=1500, seed=0):
    """`units` has a noise of 2. More `rows` leave the earlier ones as they were."""
    random, size = np.random.default_rng(seed), max(rows, 6000)
    frame = pd.DataFrame(
        {
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(size) // 10, "D"),
            "store": random.choice(["A/B", "A_B", "a_b", "Côte d'Ivoire"], size),
            "price": random.uniform(5, 20, size).round(2),
            "visits": random.poisson(6, size),
            "promo": random.choice(["yes", "no"], size),
        }
    )
    slope = frame.store.map({"A/B": -3, "A_B": -1, "a_b": -2, "Côte d'Ivoire": 0})
    units = 80 + slope * frame.price + frame.visits + 6 * (frame.promo == "yes")
    return frame.assign(units=(units + random.normal(0, 2, size)).round(2))[:rows]


def hidden_triple(rows=10_000, columns=20, seed=0):
    """Only c3, c7 and c11 together move `y`, whose noise is 1: no one or two of them show it."""
    random = np.random.default_rng(seed)
    codes = random.integers(4, size=(rows, columns))
    frame = pd.DataFrame({f"c{i}": np.array(list("abcd"))[codes[:, i]] for i in range(columns)})
    effect = np.array([-1.5, -0.5, 0.5, 1.5])[codes[:, [3, 7, 11]].sum(axis=1) % 4]
    return frame.assign(y=effect + random.normal(size=rows))
