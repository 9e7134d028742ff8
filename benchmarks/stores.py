"""Generated weekly sales by store. The noise is 5, so no model's RMSE can be lower."""

import numpy as np
import pandas as pd


def store_sales(rows: int, stores: int) -> pd.DataFrame:
    """Each store has its own level and price response; region, family and channel act together."""
    random = np.random.default_rng(0)
    sizes = {"store": stores, "region": 4, "family": 6, "channel": 3}
    codes = {name: random.integers(size, size=rows) for name, size in sizes.items()}
    frame = pd.DataFrame(
        {name: pd.Index([f"{name}{n}" for n in range(sizes[name])])[codes[name]] for name in sizes}
    )
    frame["price"] = random.gamma(6, 2, rows).round(2)
    frame["week"] = random.integers(1, 53, rows)
    frame["promo"] = (random.random(rows) < 0.2).astype(int)
    store, *triple = codes.values()
    units = random.normal(100, 15, stores)[store] + 12 * frame.promo + 8 * np.sin(frame.week / 8.3)
    units += (frame.price - 12) * random.normal(-1.5, 1, stores)[store]
    units += random.normal(0, 5, (4, 6, 3))[tuple(triple)] + random.normal(0, 5, rows)
    useless = {f"extra{number}": random.normal(size=rows).round(3) for number in range(5)}
    return frame.assign(**useless, units=units.round(2))
