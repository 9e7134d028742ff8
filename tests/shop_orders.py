"""A small table of orders with a known answer, for the tests of running unattended."""

import numpy as np
import pandas as pd


def orders(rows=600, seed=0):
    """Sales in the west are far noisier than elsewhere."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "region": rng.choice(["north", "south", "west"], rows),
            "channel": rng.choice(["web", "shop"], rows),
            "price": rng.uniform(1, 9, rows).round(3),
            "visits": rng.integers(0, 40, rows),
        }
    )
    noise = rng.normal(size=rows) * np.where(table.region == "west", 4, 1)
    sales = 60 - 4 * table.price + 0.5 * table.visits + 5 * (table.channel == "web") + noise
    return table.assign(sales=sales.round(2))
