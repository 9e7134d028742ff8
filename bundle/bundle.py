"""One version on disk: plain data with a format number."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from ..data.revisions import written_outcome
from ..data.seen import Seen
from ..features.encoder import encode
from ..features.matrix import problem_of
from ..features.recipe import Recipe
from ..models.predictor import Predictor
from ..models.rows import Problem, Rows
from ..spec.errors import InputError
from ..spec.table import Target
from ..sql.engine import Connection
from ..sql.table import Table
from .forecast import ServedForecast
from .manifest import FORMAT, Manifest

PAST = "evidence.parquet"
SERVED, HOLDOUT_MODEL, FORECAST = "served", "twin", "forecast"  # the models' folders
SEEN, REVISIONS = "seen.parquet", "revisions.parquet"


@dataclass(frozen=True)
class Bundle:
    """The models load when first used: scoring never reads the holdout model."""

    folder: Path
    manifest: Manifest
    version: int | None = None
    models: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path, version: int | None = None) -> Self:
        stored = json.loads((folder / "manifest.json").read_text(encoding="utf-8"))
        if stored["format"] > FORMAT:
            raise InputError(
                f"This model has format {stored['format']}, and this Stratafit reads up to "
                f"{FORMAT}. Upgrade Stratafit."
            )
        manifest = Manifest.model_validate(stored)
        for name in manifest.recipe.lookup_names:
            manifest.recipe.lookups[name] = _read(folder / f"{name}.parquet")
        return cls(folder, manifest, version)

    def save(self, labelled: Table, revisions: pa.Table | None = None) -> None:
        """The keys of `labelled` say which rows each model has seen."""
        for name, predictor in self.models.items():
            predictor.save(self.folder / name)
        for name, table in self.recipe.lookups.items():
            pq.write_table(table, self.folder / f"{name}.parquet")
        if revisions:
            pq.write_table(revisions, self.folder / REVISIONS)
        keys = (
            f"(select _sf_key, _sf_print, _sf_split = 'train' as _sf_trained, "
            f"{written_outcome(self.target)} as _sf_written from {labelled})"
        )
        Table(labelled.db, keys).write_parquet(self.folder / SEEN, "uncompressed")
        (self.folder / "manifest.json").write_text(self.manifest.model_dump_json(), "utf-8")

    @property
    def name(self) -> str:
        return self.manifest.config.name

    @property
    def recipe(self) -> Recipe:
        return self.manifest.recipe

    @property
    def target(self) -> Target:
        return self.manifest.dataset.target

    @property
    def problem(self) -> Problem:
        return problem_of(self.recipe, self.target, self.manifest.config.seed)

    @property
    def served(self) -> Predictor:
        return self._model(SERVED)

    @property
    def holdout_model(self) -> Predictor:
        return self._model(HOLDOUT_MODEL)

    @property
    def forecast(self) -> ServedForecast:
        if FORECAST not in self.models:
            self.models[FORECAST] = ServedForecast.load(self.folder / FORECAST, self.recipe)
        return self.models[FORECAST]

    @property
    def predictor(self) -> Predictor | ServedForecast:
        """What is served, of either kind."""
        return self.forecast if self.recipe.forecast else self.served

    @property
    def seen(self) -> Seen:
        return Seen(self.folder / SEEN)

    @cached_property
    def revisions(self) -> pa.Table | None:
        return _read(self.folder / REVISIONS) if (self.folder / REVISIONS).exists() else None

    @cached_property
    def past(self) -> pa.Table:
        """The typed inputs of a sample of the rows that the served model was fitted on."""
        return _read(self.folder / PAST)

    def encode(self, db: Connection, typed: pa.Table, holdout: bool = False) -> Rows:
        return encode(db, self.recipe, typed, holdout)

    def _model(self, name: str) -> Predictor:
        if name not in self.models:
            self.models[name] = Predictor.load(self.folder / name)
        return self.models[name]


def _read(path: Path) -> pa.Table:
    return pq.ParquetFile(path).read()
