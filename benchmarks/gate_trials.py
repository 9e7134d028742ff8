"""Simulated retrains: honest growth that the gate must pass, and faults that it must refuse.

python benchmarks/gate_trials.py [CHAINS] [ALGORITHM...]

Each chain is one generated table that grows ten times, and then meets each fault. The steps are
those of `train`, up to the verdict; nothing is registered.
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stratafit.bundle.bundle import Bundle
from stratafit.spec.config_file import load_config
from stratafit.spec.errors import ValidationError
from stratafit.sql.engine import connect
from stratafit.tasks.features import derive_features
from stratafit.tasks.ingest import ingest, split
from stratafit.tasks.judge import judge
from stratafit.tasks.train import train
from stratafit.tasks.validate import validate

FIRST_ROWS, GROWTH, STEPS = 2500, 300, 10
Change = tuple[pd.DataFrame, dict[str, Any]]


def orders(seed: int, binary: bool) -> pd.DataFrame:
    """Daily orders with a season, a slow trend, and a product that arrives late."""
    random, rows = np.random.default_rng(seed), FIRST_ROWS + GROWTH * (STEPS + 1)
    day = np.arange(rows) // 5
    frame = pd.DataFrame(
        {
            "date": pd.Timestamp("2022-01-03") + pd.to_timedelta(day, "D"),
            "region": random.choice(["north", "south", "east", "west"], rows),
            "product": random.choice(["a", "b", "c"], rows),
            "price": random.lognormal(3, 0.4, rows).round(2),
            "visits": random.poisson(4, rows),
            "noise": random.normal(size=rows).round(3),
        }
    )
    frame.loc[(day > 750) & (random.random(rows) < 0.1), "product"] = "d"
    signal = -4 * (np.log(frame.price) - 3) + 0.3 * (frame.visits - 4) + (frame.region == "north")
    signal += 0.5 * (frame["product"] == "b") + 0.4 * np.sin(day / 58.1) + day / 3000
    if binary:
        return frame.assign(outcome=np.where(random.logistic(size=rows) < signal, "yes", "no"))
    return frame.assign(outcome=(100 + 10 * (signal + random.normal(size=rows))).round(2))


def _shuffled(frame: pd.DataFrame, start: int = 0) -> Change:
    outcome = frame.outcome.to_numpy().copy()
    outcome[start:] = np.random.default_rng(0).permutation(outcome[start:])
    return frame.assign(outcome=outcome), {}


def _spoilt_in_segment(frame: pd.DataFrame) -> Change:
    spoilt = (frame.region == "east") & (frame.index >= len(frame) - GROWTH)
    wrong = 0 if frame.outcome.dtype == float else frame.outcome.map({"yes": "no", "no": "yes"})
    return frame.assign(outcome=frame.outcome.mask(spoilt, wrong)), {}


FAULTS: dict[str, Callable[[pd.DataFrame], Change]] = {
    "shuffled target": _shuffled,
    "target in cents": lambda f: (f.assign(outcome=f.outcome * 100), {}),
    "driver blank": lambda f: (f.assign(price=np.nan), {}),
    "driver blank in a segment": lambda f: (f.assign(price=f.price.mask(f.region == "east")), {}),
    "driver overwritten with 0": lambda f: (f.assign(price=0.0), {}),
    "truncated file": lambda f: (f[: len(f) // 2], {}),
    "recipe without the driver": lambda f: (f, {"ignore": "price"}),
    "poisoned newest batch": lambda f: _shuffled(f, -GROWTH),
    "newest batch poisoned in a segment": _spoilt_in_segment,
}


def attempt(
    frame: pd.DataFrame, champion: Bundle | None, folder: Path, **options: Any
) -> tuple[Bundle | None, str]:
    """The new champion if the gate passes it, and the reason either way."""
    place = Path(tempfile.mkdtemp(dir=folder))
    frame.to_parquet(place / "orders.parquet")
    config = load_config(data=place / "orders.parquet", target="outcome", **options)
    with connect(place) as db:
        try:
            checked = validate(split(ingest(db, config, champion), champion), champion, False)
        except ValidationError as stop:
            return None, str(stop)
        challenger = train(derive_features(checked), place)
        verdict = judge(challenger, champion, False)
    version = (champion.version or 0) + 1 if champion else 1
    return Bundle.load(
        challenger.bundle.folder, version
    ) if verdict.promote else None, verdict.reason


def chain(
    seed: int, binary: bool, steps: int = STEPS, **options: Any
) -> Iterator[tuple[str, bool, str]]:
    """What was tried, whether it was promoted, and why."""
    table, options = orders(seed, binary), {"segment_by": "region", **options}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        champion, reason = attempt(table[:FIRST_ROWS], None, folder, **options)
        assert champion, reason
        for step in range(1, steps + 1):
            promoted, reason = attempt(
                table[: FIRST_ROWS + step * GROWTH], champion, folder, **options
            )
            champion = promoted or champion
            yield "honest growth", promoted is not None, reason
        for fault, spoil in FAULTS.items():
            if not (binary and fault == "target in cents"):
                frame, recipe = spoil(table[: FIRST_ROWS + (steps + 1) * GROWTH])
                promoted, reason = attempt(frame, champion, folder, **options, **recipe)
                yield fault, promoted is not None, reason


def main(chains: int, algorithms: list[str]) -> None:
    for time in (None, "date"):
        tried, passed = Counter[str](), Counter[str]()
        for seed in range(chains):
            for kind, promoted, reason in chain(
                seed, seed % 2 == 1, time=time, algorithm=algorithms
            ):
                tried[kind] += 1
                passed[kind] += promoted
                if promoted != (kind == "honest growth"):
                    print(f"  seed {seed}, {kind}: {reason}")
        for kind, count in tried.items():
            print(
                f"{'with' if time else 'without'} time, {kind}: {passed[kind]} of {count} promoted"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10, sys.argv[2:])
