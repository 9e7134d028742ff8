"""Lives of 30 unattended retrains, with faults and honest changes mixed in.

python benchmarks/gate_trials.py [LIFE...] [--seed N] [--verbose]

The steps are those of `train` up to the verdict, with every algorithm; nothing is registered.
After each retrain, the model that is live predicts the following period.
"""

import argparse
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from life_tables import LIVES, RETRAINS, Story

from stratafit.bundle.bundle import Bundle
from stratafit.gate.suspects import Suspects
from stratafit.registry.pyfunc import ServedModel
from stratafit.spec.config_file import load_config
from stratafit.spec.errors import StratafitError
from stratafit.spec.results import Verdict
from stratafit.spec.table import Alert
from stratafit.sql.engine import connect
from stratafit.tasks.features import derive_features
from stratafit.tasks.ingest import ingest, split
from stratafit.tasks.judge import judge
from stratafit.tasks.train import train
from stratafit.tasks.validate import NO_CHECKS, SuspectRows, validate

SETTLING = 3  # retrains after a real change, which are not judged
POLICIES = ("gate", "always promote", "never promote")


@dataclass(frozen=True)
class Retrain:
    reason: str
    bundle: Bundle | None = None  # None where the run stopped
    verdict: Verdict | None = None
    alerts: list[Alert] = field(default_factory=list)

    @property
    def promoted(self) -> bool:
        return bool(self.verdict and self.verdict.promote)


@dataclass
class Life:
    """One model, with what the registry would hold of it."""

    folder: Path
    options: dict[str, Any] = field(default_factory=dict)
    champion: Bundle | None = None
    suspects: Suspects | None = None

    def retrain(self, frame: pd.DataFrame, accept_data: bool = False, **options: Any) -> Retrain:
        place, champion = Path(tempfile.mkdtemp(dir=self.folder)), self.champion
        settings = {"data": self.folder / "life.parquet", "target": "outcome"}
        config = load_config(**settings | self.options | options)
        frame.to_parquet(config.data, index=False)
        with connect(place) as db:
            try:
                labelled = split(ingest(db, config, champion), champion)
                checked = validate(labelled, champion, accept_data, NO_CHECKS, self.suspects)
                challenger = train(derive_features(checked), place)
            except StratafitError as stop:
                self.suspects = stop.suspects if isinstance(stop, SuspectRows) else self.suspects
                return Retrain(str(stop))
            verdict = judge(challenger, champion, accept_data)
        bundle = Bundle.load(challenger.bundle.folder, (champion.version if champion else 0) + 1)
        self.suspects = checked.review.suspects or (None if verdict.promote else self.suspects)
        self.champion = bundle if verdict.promote else champion
        return Retrain(verdict.reason, bundle, verdict, checked.validation.alerts)

    def fork(self) -> "Life":
        return replace(self)


def row_losses(bundle: Bundle, rows: pd.DataFrame) -> np.ndarray:
    """Squared errors, or log losses. Infinite for a model that cannot read the rows."""
    if not set(bundle.recipe.inputs) <= set(rows):
        return np.full(len(rows), np.inf)
    scored = ServedModel(bundle).predict(rows[list(bundle.recipe.inputs)])
    if not bundle.target.classes:
        return ((scored.prediction - rows.outcome) ** 2).to_numpy()
    chances = scored[[f"probability_{label}" for label in bundle.target.classes]].to_numpy()
    actual = pd.Index(bundle.target.classes).get_indexer(rows.outcome)
    return -np.log(chances[np.arange(len(rows)), actual].clip(1e-15))


def live(story: Story, folder: Path, verbose: bool = False) -> dict[str, Any]:
    """Each policy's loss over that of the best version so far, and the gate's mistakes."""
    life, future = Life(folder, story.options), story.future.reset_index(drop=True)
    versions: list[np.ndarray] = []  # the row losses of each
    serving = dict.fromkeys(POLICIES, 0)
    losses: dict[str, list[float]] = {name: [] for name in ("best", *POLICIES)}
    first: int | None = None
    faults = gone_live = stopped = longest = promoted = 0
    for step in range(RETRAINS + 1):
        frame, event, spoilt = story.file(step)
        done = life.retrain(frame)
        if done.bundle:
            versions.append(row_losses(done.bundle, future))
            serving["always promote"] = len(versions) - 1
            serving["gate"] = len(versions) - 1 if done.promoted else serving["gate"]
        # Without a gate, no run is stopped and no row is revised.
        if (not done.bundle or done.bundle.revisions) and (
            plain := Life(folder, story.options).retrain(frame).bundle
        ):
            versions.append(row_losses(plain, future))
            serving["always promote"] = len(versions) - 1
        if not life.champion:
            continue
        serving["never promote"] = first = serving["gate"] if first is None else first
        is_live = done.promoted and len(life.champion.seen) > len(frame) - spoilt
        faults, gone_live = faults + bool(spoilt), gone_live + bool(spoilt and is_live)
        promoted += done.promoted and step > 0
        stopped = stopped + 1 if not (done.bundle or spoilt) else stopped * bool(spoilt)
        longest = max(longest, stopped)
        period = np.flatnonzero(future.period == step + 1)
        power = 0.5 if frame.outcome.dtype.kind in "fi" else 1
        best = min(versions, key=lambda one: one[period[::2]].mean())
        now = {name: versions[at] for name, at in serving.items()} | {"best": best}
        now = {name: one[period[1::2]].mean() ** power for name, one in now.items()}
        if step and not any(0 <= step + 1 - start < SETTLING for start in story.changes):
            for name, loss in now.items():
                losses[name].append(loss)
        if verbose:
            kinds = {alert.kind for alert in done.alerts} & {"decay", "maturity"}
            gap = now["gate"] / now["best"] - 1
            print(f"{step:2} {gap:+6.1%} {event} {kinds or ''} {done.reason}", flush=True)
    excess = {name: np.mean(np.divide(losses[name], losses["best"])) - 1 for name in POLICIES}
    return excess | {"promoted": promoted, "faults": faults, "live": gone_live, "stops": longest}


def main(names: list[str], seed: int = 0, verbose: bool = False) -> None:
    print(f"| Life | {' | '.join(POLICIES)} | Promoted | Faults gone live | Stops in a row |")
    for name in names or LIVES:
        with tempfile.TemporaryDirectory() as folder:
            found = live(LIVES[name](seed), Path(folder), verbose)
        cells = [name, *(f"{found[policy]:+.1%}" for policy in POLICIES), found["promoted"]]
        cells += [f"{found['live']} of {found['faults']}", found["stops"]]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", metavar="LIFE", help=", ".join(LIVES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true")
    main(**vars(parser.parse_args()))
