"""The whole benchmark, or the named parts: python benchmarks/run.py [PART...]

Run it on a machine that is otherwise idle. All of it takes about three hours on two cores.
"""

import os
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import pandas as pd
from accuracy import accuracy, design_tables
from amounts import amounts
from interfaces import commands, reading, shapes
from processes import (
    PEERS,
    STRATAFIT,
    YARDSTICK,
    Timed,
    median_of,
    peer_python,
    row,
    servers_up,
    timed,
)
from related import events, many_events, text
from scale import many_rows, workers
from series import many_series, series
from stores import store_sales
from tables import TABLES


def _side_by_side(peer: str, results: list[tuple[str, float, float, float, float]]) -> None:
    row("table", "loss", f"{peer}'s", "ratio", "seconds", f"{peer}'s", "times faster")
    for name, loss, their_loss, seconds, their_seconds in results:
        ratio, faster = round(loss / their_loss, 3), round(their_seconds / seconds, 1)
        row(name, loss, their_loss, ratio, round(seconds, 1), round(their_seconds, 1), faster)
    ratio = geometric_mean(result[1] / result[2] for result in results)
    faster = geometric_mean(result[4] / result[3] for result in results)
    row("geometric mean", "", "", round(ratio, 3), "", "", round(faster, 2))


def _train_stores(folder: Path, rows: int, stores: int) -> tuple[Path, Timed]:
    data = folder / f"stores_{rows}.parquet"
    store_sales(rows, stores).to_parquet(data)
    options = ["--target", "units", "--segment-by", "store", "--name", "stores", "--json"]
    return data, timed(STRATAFIT, "train", data, *options, STRATAFIT_HOME=data.with_suffix(""))


def pipeline(folder: Path) -> None:
    row("rows", "stores", "seconds", "RMSE", "peak GiB", "plain seconds", "plain RMSE")
    for rows, stores in ((50_000, 5), (60_000, 300), (1_000_000, 1000)):
        data, ours = _train_stores(folder, rows, stores)
        plain = []
        if rows in (50_000, 1_000_000):
            run = timed(sys.executable, YARDSTICK, data, "units", "store", folder / f"plain_{rows}")
            plain = [run.seconds, float(run.last_line)]
        row(rows, stores, ours.seconds, ours.json["metrics"]["rmse"], ours.peak_gib, *plain)


def automl(folder: Path) -> None:
    python, results = peer_python("mljar", "mljar-supervised==1.3.2"), []
    with servers_up():
        for name in ("wa_churn", "diamonds", "hpc", "hotel_rates"):
            table, (train, test) = TABLES[name], TABLES[name].split()
            files = [folder / f"{name}{suffix}.parquet" for suffix in ("", "_test", "_scored")]
            train.to_parquet(files[0])
            test.to_parquet(files[1])
            ours = timed(STRATAFIT, "train", files[0], "--target", table.target)
            timed(STRATAFIT, "score", name, files[1], "-o", files[2])
            loss = table.loss(test[table.target], table.predicted(pd.read_parquet(files[2])))
            theirs = timed(python, PEERS, "mljar_train", *files[:2], name, folder / name)
            finished, their_loss = map(float, theirs.last_line.split())
            results.append((name, loss, their_loss, ours.seconds, finished - theirs.started))
    _side_by_side("mljar", results)


def scoring(folder: Path) -> None:
    data, _ = _train_stores(folder, 50_000, 5)
    home, model, output = data.with_suffix(""), folder / "lightgbm.txt", folder / "scored.parquet"
    _fit_lightgbm(pd.read_parquet(data), model)
    large, small = folder / "large.parquet", folder / "small.csv"
    pd.concat([pd.read_parquet(data)] * 20, ignore_index=True).to_parquet(large)
    pd.read_parquet(data)[:100].to_csv(small, index=False)
    score = [STRATAFIT, "score", "stores"]
    commands = {
        "score, 1,000,000 rows": [*score, large, "-o", output],
        "the same with --explain": [*score, large, "-o", output, "--explain"],
        "pandas and LightGBM": [sys.executable, PEERS, "lightgbm_score", model, large, output],
        "score, 100 rows": [*score, small, "-o", folder / "scored.csv"],
        "status": [STRATAFIT, "status", "stores"],
        "--help": [STRATAFIT, "--help"],
        "an empty Prefect flow": [sys.executable, PEERS, "empty_flow"],
    }
    row("work", "seconds", "peak GiB")
    for label, command in commands.items():
        run = median_of(3, *command, STRATAFIT_HOME=home, PREFECT_HOME=home / "prefect")
        row(label, round(run.seconds, 2), round(run.peak_gib, 2))
    with servers_up():
        run = median_of(3, sys.executable, PEERS, "empty_flow")
        row("the same, its server already up", round(run.seconds, 2), round(run.peak_gib, 2))


def _fit_lightgbm(frame: pd.DataFrame, path: Path) -> None:
    """As accurate as it gets with early stopping."""
    import lightgbm

    x = frame.drop(columns="units")
    x = x.astype(dict.fromkeys(x.select_dtypes("str").columns, "category"))
    cut = len(x) // 5
    booster = lightgbm.train(
        {"objective": "l2", "metric": "rmse", "verbose": -1, "learning_rate": 0.05},
        lightgbm.Dataset(x[cut:], frame.units[cut:]),
        5000,
        [lightgbm.Dataset(x[:cut], frame.units[:cut])],
        callbacks=[lightgbm.early_stopping(50, verbose=False)],
    )
    booster.save_model(path)
    rmse = booster.best_score["valid_0"]["rmse"]
    print(f"LightGBM: {booster.best_iteration} trees, RMSE {rmse:.3f}")


def gate(_: Path) -> None:
    import gate_trials

    gate_trials.main([])


_FITS = (
    accuracy,
    design_tables,
    amounts,
    series,
    many_series,
    events,
    many_events,
    text,
    pipeline,
    many_rows,
    workers,
    automl,
)
PARTS = {part.__name__: part for part in (*_FITS, scoring, reading, commands, shapes, gate)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"There is no part {unknown.pop()!r}. There are: {', '.join(PARTS)}.")
    for name in sys.argv[1:] or PARTS:
        print(f"\n## {name}\n")
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["STRATAFIT_HOME"] = str(Path(scratch, "home"))
            PARTS[name](Path(scratch))
