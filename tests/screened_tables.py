"""Frames taken through the real split and recipe, as far as the expectations need them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from labelled_tables import labelled, seen_by

from stratafit.bundle.manifest import Manifest
from stratafit.data.seen import Seen
from stratafit.expectations.checks import Validation
from stratafit.expectations.contract.retrain import check_contract, learn_contract
from stratafit.expectations.screening.screen import screen
from stratafit.expectations.suites.runner import run_checks
from stratafit.features.encoder import learn_recipe
from stratafit.spec.results import Record
from stratafit.sql import table
from stratafit.sql.engine import connect


@dataclass
class Champion:
    manifest: Manifest
    folder: Path
    prints: Seen
    past: pa.Table


class Table:
    def __init__(self, frame, folder, champion=None, **settings):
        self.folder, self.champion = folder, champion
        frame.to_parquet(folder / "data.parquet", index=False)
        stored = (champion.manifest.split, champion.prints) if champion else ()
        self.labelled = labelled(
            folder / "data.parquet", *stored, find_combinations=False, **settings
        )
        self.db, self.config = self.labelled.rows.db, self.labelled.config

    def screen(self):
        manifest = self.champion and self.champion.manifest
        return screen(self.labelled, manifest)

    def validate(self, accept_data=False):
        found = screen(self.labelled, None) if accept_data else self.screen()
        return run_checks("data", self.labelled.rows, found.rows, found.checks)

    def recipe(self, excluded=()):
        return learn_recipe(replace(self.labelled, excluded=excluded))

    def crown(self, **importance):
        screening = self.screen()
        recipe = self.recipe(screening.excluded)
        manifest = Manifest(
            config=self.config.model_dump(mode="json"),
            dataset=self.labelled.dataset,
            recipe=recipe,
            split=self.labelled.split,
            excluded=screening.excluded,
            algorithm="glm",
            record=Record(loss="rmse", rows=1, mean=1, deviation=1, baseline=2),
            importance=importance,
            contract=learn_contract(self.labelled, recipe, importance, screening, self.folder),
        )
        prints = seen_by(self.labelled, self.folder)
        past = self.labelled.rows.select().to_arrow_table().select(list(recipe.inputs))
        stored = Manifest.model_validate_json(manifest.model_dump_json())
        return Champion(stored, self.folder, prints, past)

    def breach(self):
        manifest, folder = self.champion.manifest, self.champion.folder
        return Validation.of(check_contract(self.labelled, manifest, folder)).stop


def sales(rows, seed=0, stores=5, first_day=0):
    """A clean table with a skewed, a zero-centred, a mostly-zero and a partly blank column."""
    rng = np.random.default_rng(seed)
    store = rng.integers(stores, size=rows)
    frame = pd.DataFrame(
        {
            "store": [f"store {index}" for index in store],
            "channel": rng.choice(["web", "shop", "phone"], rows),
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(first_day + rng.integers(300, size=rows), "D"),
            "price": rng.lognormal(3, 0.8, rows).round(2),
            "change": rng.normal(size=rows).round(4),
            "refund": np.where(rng.random(rows) < 0.93, 0, rng.gamma(2, 30, rows).round(2)),
            "visits": np.where(rng.random(rows) < 0.05, np.nan, rng.poisson(4, rows)),
        }
    )
    level = 100 + 3 * (store % 5) + 4 * frame["change"] + 5 * np.log(frame["price"])
    return frame.assign(y=(level + rng.normal(0, 4, rows)).round(2))


def typed_batch(frame, folder):
    return table.Table.of_arrow(connect(folder), "typed", frame)
