"""The parts without a peer: each command, tables of awkward shapes, and the reader."""

import os
import subprocess
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from statistics import median

import duckdb
import httpx
import numpy as np
import pandas as pd
from processes import STRATAFIT, row, servers_up, timed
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
    with servers_up() as home:
        small, large = (_each_command(folder, *size) for size in ((5000, 5), (1_000_000, 1000)))
        row("command", "5,000 rows", "1,000,000 rows")
        for label in small:
            row(label, round(small[label], 1), round(large[label], 1))
        _in_python_and_over_http(home, "models:/stores_5000@champion")


def _each_command(folder: Path, rows: int, stores: int) -> dict[str, float]:
    name = f"stores_{rows}"
    data, config, output = (
        folder / f"{name}{end}" for end in (".parquet", ".toml", "_out.parquet")
    )
    store_sales(rows, stores).to_parquet(data)
    value = ["--value", "prediction * price", "--cost", "150 * promo"]
    arguments = {
        "init": ["init", data, "--target", "units", "--segment-by", "store"],
        "check": ["check", "--config", config],
        "train": ["train", "--config", config],
        "train, data unchanged": ["train", "--config", config],
        "improve": ["improve", "--config", config],
        "score": ["score", name, data, "-o", output],
        "score to CSV": ["score", name, data, "-o", output.with_suffix(".csv")],
        "simulate": ["simulate", name, data, "--set", "promo=1"],
        "recommend": ["recommend", name, data, "-o", output, "--lever", "promo=0,1", *value],
        "monitor": ["monitor", name, data],
        "export": ["export", name, "--sql"],
    }
    return {label: timed(STRATAFIT, *own, cwd=folder).seconds for label, own in arguments.items()}


def _in_python_and_over_http(home: Home, uri: str) -> None:
    import mlflow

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
            row("rows", "predict, ms", "HTTP, ms")
            for size in (1, 100, 10_000):
                rows = store_sales(size, 5).drop(columns="units")
                row(size, *(round(1000 * _median(call, rows)) for call in (model.predict, post)))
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
