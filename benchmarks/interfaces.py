"""The parts without a peer: each command, tables of awkward shapes, and the reader."""

import os
import subprocess
import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import duckdb
import httpx
import numpy as np
import pandas as pd
from processes import PEERS, STRATAFIT, YARDSTICK, median_of, row, servers_up, timed
from series import weekly_sales
from stores import store_sales

from stratafit.data.ingest import ingest
from stratafit.runtime.servers import LOOPBACK, free_port
from stratafit.spec.config_file import load_config
from stratafit.spec.home import Home
from stratafit.sql.engine import connect

# rows, number columns, levels of the category, classes (0 for a number), segments
SHAPES = {
    "500 columns": (20_000, 500, 10, 2, 1),
    "20,000 levels": (200_000, 10, 20_000, 0, 1),
    "30 classes": (50_000, 10, 10, 30, 1),
    "5,000 segments": (250_000, 10, 10, 2, 5000),
}


def commands(folder: Path) -> None:
    sides = {"train, 50,000 rows; the plain pipeline": _from_empty_homes(folder)}
    with servers_up() as home:
        small, large = (_each_command(folder, *size) for size in ((5000, 5), (1_000_000, 1000)))
        row("command", "5,000 rows", "1,000,000 rows")
        for label in small:
            row(label, round(small[label], 1), round(large[label], 1))
        _other_commands(folder)
        _in_python_and_over_http(home, "stores_5000")
        unchanged = median_of(3, STRATAFIT, "train", "--config", folder / "stores_5000.toml")
        empty = median_of(3, sys.executable, PEERS, "empty_flow")
    sides["train, data unchanged; an empty flow"] = unchanged.seconds, empty.seconds
    loading = median_of(3, sys.executable, "-c", "import great_expectations")
    sides["init; importing Great Expectations"] = small["init"], loading.seconds
    row("ours; the other", "seconds", "the other's", "ratio", "times as fast")
    for label, (ours, other) in sides.items():
        row(label, *(round(figure, 2) for figure in (ours, other, ours / other, other / ours)))


def _from_empty_homes(folder: Path) -> tuple[float, float]:
    store_sales(50_000, 5).to_parquet(data := folder / "first.parquet")
    options = ["--target", "units", "--segment-by", "store"]
    ours = timed(STRATAFIT, "train", data, *options, STRATAFIT_HOME=folder / "first")
    plain = timed(sys.executable, YARDSTICK, data, "units", "store", folder / "plain")
    return ours.seconds, plain.seconds


def _each_command(folder: Path, rows: int, stores: int) -> dict[str, float]:
    name = f"stores_{rows}"
    data, config, output = (
        folder / f"{name}{end}" for end in (".parquet", ".toml", "_out.parquet")
    )
    sales, series = store_sales(rows, stores), folder / f"weeks_{rows}.parquet"
    sales[: rows * 9 // 10].to_parquet(earlier := folder / "earlier.parquet")
    sales.to_parquet(data)
    weekly_sales(-(-rows // 15_000), min(rows // 150, 100)).to_parquet(series)
    value = ["--value", "prediction * price", "--cost", "150 * promo"]
    arguments = {
        "init": ["init", data, "--target", "units", "--segment-by", "store"],
        "check": ["check", "--config", config],
        "train, on nine tenths": ["train", earlier, "--config", config],
        "train, against that champion": ["train", "--config", config],
        "train, data unchanged": ["train", "--config", config],
        "improve": ["improve", "--config", config],
        "score": ["score", name, data, "-o", output],
        "score --explain": ["score", name, data, "-o", output, "--explain"],
        "score to CSV": ["score", name, data, "-o", output.with_suffix(".csv")],
        "simulate": ["simulate", name, data, "--set", "promo=1"],
        "recommend": ["recommend", name, data, "-o", output, "--lever", "promo=0,1", *value],
        "monitor": ["monitor", name, data],
        "compare": ["compare", name, 1, 2],
        "train, of series": ["train", series, "--target", "units", "--time", "week"],
        "forecast": ["forecast", series.stem, "-o", output],
    }
    return {label: timed(STRATAFIT, *own, cwd=folder).seconds for label, own in arguments.items()}


def _other_commands(folder: Path) -> None:
    """Those that read no table."""
    name = "stores_5000"
    arguments = {
        "--help": [],
        "status": [name],
        "export": [name, "--sql"],
        "promote": [name, 1],
        "rollback": [name],
        "prune": [],
        "demo": [],
    }
    row("command", "seconds")
    for command, own in arguments.items():
        row(command, round(timed(STRATAFIT, command, *own, cwd=folder).seconds, 1))


def _in_python_and_over_http(home: Home, name: str) -> None:
    import mlflow

    from stratafit.flows import score
    from stratafit.models import GlassboxRegressor

    uri, sales = f"models:/{name}@champion", store_sales(5000, 5)
    estimator = GlassboxRegressor().fit(sales.drop(columns="units"), sales.units)
    mlflow.set_tracking_uri(home.embedded_uri)
    model, port = mlflow.pyfunc.load_model(uri), free_port(0)
    serve = ["mlflow", "models", "serve", "-m", uri, "-p", str(port), "--env-manager", "local"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = os.environ | {"MLFLOW_TRACKING_URI": home.embedded_uri, "PATH": path}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    waiting = httpx.HTTPTransport(retries=8)
    with (
        subprocess.Popen(serve, env=settings, **quiet) as server,
        httpx.Client(base_url=f"http://{LOOPBACK}:{port}", transport=waiting) as client,
    ):

        def post(rows: pd.DataFrame) -> None:
            body = {"dataframe_split": rows.to_dict("split")}
            client.post("/invocations", json=body).raise_for_status()

        try:
            client.get("/ping")
            calls = {
                "MLflow's predict": model.predict,
                "HTTP": post,
                "the estimator's predict": estimator.predict,
                "score()": partial(score, name),
            }
            row("rows", *(f"{label}, ms" for label in calls))
            for size in (1, 100, 10_000):
                rows = store_sales(10_000, 5).drop(columns="units")[:size]
                row(size, *(round(1000 * _median(call, rows), 1) for call in calls.values()))
        finally:
            server.terminate()


def shapes(folder: Path) -> None:
    row("table", "rows", "train", "peak GiB", "score", "score --explain", "winner")
    data, output = folder / "shape.parquet", folder / "scored.parquet"
    with servers_up():
        for number, (label, shape) in enumerate(SHAPES.items()):
            _shaped(*shape).to_parquet(data)
            options = ["--target", "y", "--name", f"shape{number}", "--json"]
            train = timed(
                STRATAFIT, "train", data, *options, *["--segment-by=site"] * (shape[4] > 1)
            )
            score = [STRATAFIT, "score", f"shape{number}", data, "-o", output]
            plain, explained = timed(*score), timed(*score, "--explain")
            figures = (train.seconds, train.peak_gib, plain.seconds, explained.seconds)
            row(label, shape[0], *(round(each, 1) for each in figures), train.json["algorithm"])


def _shaped(rows: int, numbers: int, levels: int, classes: int, segments: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, numbers)).round(3)
    level, site = random.integers(levels, size=rows), random.integers(segments, size=rows)
    y = x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] * x[:, 3] + random.normal(size=rows)
    y += random.normal(size=levels)[level] + random.normal(size=segments)[site]
    frame = pd.DataFrame(x).add_prefix("x")
    outcome = pd.qcut(y, classes, [f"class{n}" for n in range(classes)]) if classes else y
    labels = {
        "product": np.char.add("p", level.astype(str)),
        "site": np.char.add("s", site.astype(str)),
    }
    return pd.concat([frame, pd.DataFrame(labels | {"y": outcome})], axis=1)


def reading(folder: Path) -> None:
    """A million clean rows, against DuckDB's own typed read into a table."""

    def ours(file: Path) -> None:
        with connect(folder) as db:
            ingest(db, load_config(data=file, target="units"))

    def theirs(file: Path) -> None:
        with duckdb.connect() as db:
            db.execute("create table raw as from query_table(?)", [str(file)])

    frame = store_sales(1_000_000, 1000)
    frame.to_csv(folder / "clean.csv", index=False)
    frame.to_parquet(folder / "clean.parquet")
    row("file", "seconds", "DuckDB's", "ratio")
    for file in (folder / "clean.csv", folder / "clean.parquet"):
        mine, plain = _median(ours, file), _median(theirs, file)
        row(file.suffix, round(mine, 2), round(plain, 2), round(mine / plain, 2))


def _median(call: Callable[..., object], *arguments: object) -> float:
    return median(timeit.repeat(lambda: call(*arguments), number=1, repeat=7))
