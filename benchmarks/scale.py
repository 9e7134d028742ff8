"""Many rows, and many workers.

python benchmarks/scale.py rows [ROWS...]
python benchmarks/scale.py workers [STORES [ROWS_PER_STORE]]
"""

import sys
import tempfile
from pathlib import Path

from processes import STRATAFIT, Timed, row, timed
from stores import write_store_sales

STORES = 1000
GROWTH = 1.02  # of the table, between a train and its retrain
FITTING = ("train_segments", "refit_on_all_rows")  # the steps that fit the segments' models


def many_rows(folder: Path, *sizes: int) -> None:
    """A first train, and a retrain against its champion. 50 million rows need 25 GB of disk."""
    row("work", "rows", "seconds", "seconds for a million rows", "RMSE", "peak GiB")
    for size in sizes or (10_000_000, 50_000_000):
        with tempfile.TemporaryDirectory(dir=folder) as own:
            data = Path(own, "stores.parquet")
            for work, rows in (("train", size), ("retrain", int(GROWTH * size))):
                write_store_sales(data, rows, STORES)
                run = _train(Path(own, "home"), data)
                rmse, pace = run.json["metrics"]["rmse"], run.seconds / rows * 1e6
                row(work, rows, round(run.seconds), round(pace, 1), rmse, round(run.peak_gib, 2))


def workers(folder: Path, stores: int = 2000, rows_per_store: int = 100) -> None:
    """A GLM of its own for each store, on workers of one thread. Needs the extra `dask`."""
    from distributed import LocalCluster

    data, config = folder / "stores.parquet", folder / "stores.toml"
    write_store_sales(data, stores * rows_per_store, stores)
    row("workers", "own models", "seconds to fit them", "seconds in all", "RMSE")
    for count in (1, 2):
        local = {"host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=count, threads_per_worker=1, **local) as cluster:
            config.write_text(
                f'data = "{data.name}"\nsegment_models = "own"\nalgorithm = ["glm"]\n'
                f'dask_address = "{cluster.scheduler_address}"\n'
            )
            run = _train(folder / f"home_{count}", "--config", config)
        own = sum(segment["model"] == "own" for segment in run.json["segments"])
        fitting = sum(run.json["seconds"][step] for step in FITTING)
        row(count, own, round(fitting, 1), round(run.seconds, 1), run.json["metrics"]["rmse"])


def _train(home: Path, *source: object) -> Timed:
    options = ["--target", "units", "--segment-by", "store", "--name", "stores", "--json"]
    return timed(STRATAFIT, "train", *source, *options, STRATAFIT_HOME=home)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        part = {"rows": many_rows, "workers": workers}[sys.argv[1]]
        part(Path(scratch), *map(int, sys.argv[2:]))
