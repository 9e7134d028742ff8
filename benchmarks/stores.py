"""Generated weekly sales by store. The noise is 5, so no model's RMSE can be lower."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

CHUNK_ROWS = 1_000_000


def store_sales(rows: int, stores: int) -> pd.DataFrame:
    """Each store has its own level and price response; region, family and channel act together."""
    random = np.random.default_rng(0)
    return _sales(rows, stores, random, random)


def write_store_sales(path: Path, rows: int, stores: int) -> None:
    """A chunk at a time. A longer file begins with the whole chunks of a shorter one."""
    schema = pa.Schema.from_pandas(store_sales(1, stores), preserve_index=False)
    with pq.ParquetWriter(path, schema) as writer:
        for start in range(0, rows, CHUNK_ROWS):
            random, effects = np.random.default_rng(1 + start), np.random.default_rng(0)
            chunk = _sales(min(CHUNK_ROWS, rows - start), stores, random, effects)
            writer.write_table(pa.Table.from_pandas(chunk, schema))


def _sales(
    rows: int, stores: int, random: np.random.Generator, effects: np.random.Generator
) -> pd.DataFrame:
    sizes = {"store": stores, "region": 4, "family": 6, "channel": 3}
    codes = {name: random.integers(size, size=rows) for name, size in sizes.items()}
    frame = pd.DataFrame(
        {name: pd.Index([f"{name}{n}" for n in range(sizes[name])])[codes[name]] for name in sizes}
    )
    frame["price"] = random.gamma(6, 2, rows).round(2)
    frame["week"] = random.integers(1, 53, rows)
    frame["promo"] = (random.random(rows) < 0.2).astype(int)
    store, *triple = codes.values()
    units = effects.normal(100, 15, stores)[store] + 12 * frame.promo + 8 * np.sin(frame.week / 8.3)
    units += (frame.price - 12) * effects.normal(-1.5, 1, stores)[store]
    units += effects.normal(0, 5, (4, 6, 3))[tuple(triple)] + random.normal(0, 5, rows)
    useless = {f"extra{number}": random.normal(size=rows).round(3) for number in range(5)}
    return frame.assign(**useless, units=units.round(2))
