"""Frames taken through the real split and recipe, as far as the expectations need them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from stratafit.bundle.bundle import Manifest
from stratafit.data.expressions import derive
from stratafit.data.ingest import ingest
from stratafit.data.split import choose_split, label_rows
from stratafit.expectations.contract import check_contract, learn_contract
from stratafit.expectations.data_suite import validate_data
from stratafit.expectations.screening import screen
from stratafit.features.columns import column_kinds, learn_recipe
from stratafit.spec.config import Config
from stratafit.spec.results import Record
from stratafit.sql.engine import connect


@dataclass
class Champion:
    manifest: Manifest
    folder: Path
    prints: pd.DataFrame


class Table:
    def __init__(self, frame, folder, champion=None, **settings):
        self.folder, self.champion = folder, champion
        frame.to_parquet(folder / "data.parquet", index=False)
        self.db = connect(folder)
        config = Config(**{"data": str(folder / "data.parquet"), "target": "y", **settings})
        self.dataset, self.config = ingest(self.db, config)
        self.expressions = derive(self.db, self.config, self.dataset.formats)
        self.kinds = column_kinds(self.dataset, self.expressions)
        self.split = choose_split(
            self.db, self.config, self.dataset, champion and champion.manifest.split
        )
        if champion:
            self.db.register("seen", champion.prints)
        label_rows(self.db, self.config, self.kinds, self.split, "seen" if champion else None)

    def screen(self):
        manifest = self.champion and self.champion.manifest
        return screen(self.db, self.config, self.dataset, self.kinds, self.expressions, manifest)

    def validate(self, **options):
        return validate_data(self.screen(), self.config, **options)

    def recipe(self, excluded=()):
        return learn_recipe(self.db, self.config, self.dataset, self.expressions, [], excluded)

    def crown(self, **importance):
        screening = self.screen()
        recipe = self.recipe(screening.excluded)
        manifest = Manifest(
            config=self.config,
            dataset=self.dataset,
            recipe=recipe,
            split=self.split,
            excluded=screening.excluded,
            algorithm="glm",
            record=Record(loss="rmse", rows=1, mean=1, deviation=1, baseline=2),
            importance=importance,
            contract=learn_contract(
                self.db, self.config, self.dataset, recipe, importance, screening, self.folder
            ),
        )
        prints = self.db.execute("select _sf_print from labelled").df()
        return Champion(
            Manifest.model_validate_json(manifest.model_dump_json()), self.folder, prints
        )

    def breach(self):
        manifest, folder = self.champion.manifest, self.champion.folder
        return check_contract(self.db, manifest, self.config, self.dataset, folder).stop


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
    db = connect(folder)
    db.register("typed", frame)
    return db
