"""One version on disk: plain data with a format number, and the way from typed rows to a matrix."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from ..data.split import Split
from ..features.history import register_histories
from ..features.matrix import matrix_columns, problem_of, to_rows
from ..features.recipe import HOLDOUT_READER, SERVED_READER, Recipe
from ..models.predictor import Predictor
from ..models.rows import Problem, Rows
from ..spec.config import Config
from ..spec.errors import InputError
from ..spec.results import Record
from ..spec.table import Dataset, Target
from ..sql.engine import Connection, literal

FORMAT = 1


class Manifest(BaseModel):
    format: int = FORMAT
    config: Config
    dataset: Dataset
    recipe: Recipe
    split: Split
    excluded: dict[str, str]
    algorithm: str
    record: Record
    importance: dict[str, float] = {}  # of each input column, as a share of the total
    contract: dict[str, Any] = {}  # what later data must look like; `expectations` reads it


@dataclass
class Bundle:
    """The models load when first used: scoring never reads the holdout model."""

    folder: Path
    manifest: Manifest
    version: int | None = None
    models: dict[str, Predictor] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path, version: int | None = None) -> Self:
        stored = json.loads((folder / "manifest.json").read_text(encoding="utf-8"))
        if stored["format"] > FORMAT:
            raise InputError(
                f"This model has format {stored['format']}, and this Stratafit reads up to "
                f"{FORMAT}. Upgrade Stratafit."
            )
        return cls(folder, Manifest.model_validate(stored), version)

    def save(self, db: Connection) -> None:
        """`db` holds the table `labelled`, whose keys say which rows the holdout model has seen."""
        for name, predictor in self.models.items():
            (self.folder / name).mkdir(parents=True)
            predictor.save(self.folder / name)
        for index, table in enumerate(self.histories):
            pq.write_table(table, self._history_file(index))
        db.execute(
            "copy (select _sf_key, _sf_print, _sf_split = 'train' as _sf_trained from labelled) "
            f"to {literal(self.folder / 'seen.parquet')} (compression uncompressed)"
        )
        (self.folder / "manifest.json").write_text(self.manifest.model_dump_json(), "utf-8")

    @property
    def recipe(self) -> Recipe:
        return self.manifest.recipe

    @property
    def target(self) -> Target:
        return self.manifest.dataset.target

    @property
    def problem(self) -> Problem:
        return problem_of(self.recipe, self.target, self.manifest.config)

    @property
    def served(self) -> Predictor:
        return self._model("served")

    @property
    def holdout_model(self) -> Predictor:
        return self._model("twin")

    @cached_property
    def histories(self) -> list[pa.Table]:
        return [_read(self._history_file(i)) for i in range(len(self.recipe.histories))]

    @cached_property
    def seen(self) -> pa.Table:
        return _read(self.folder / "seen.parquet")

    def matrix_sql(self, db: Connection, typed: str, holdout: bool = False) -> str:
        """The query from the relation `typed` to the matrix, ready to run on `db`."""
        register_histories(db, self.histories)
        return self.recipe.matrix_sql(typed, HOLDOUT_READER if holdout else SERVED_READER)

    def encode(self, db: Connection, typed: pa.Table, holdout: bool = False) -> Rows:
        """Typed input columns, and `_sf_outcome` if any, as the models' rows in the same order."""
        outcome = ["_sf_outcome"] * ("_sf_outcome" in typed.schema.names)
        inputs = typed.select([*self.recipe.inputs, *outcome])
        db.register("_sf_inputs", inputs.append_column("_sf_place", pa.arange(0, len(inputs))))
        columns = ", ".join([*matrix_columns(self.recipe), *outcome])
        query = f"select {columns} from ({self.matrix_sql(db, '_sf_inputs', holdout)})"
        order = " order by _sf_place" * bool(self.histories)
        return to_rows(self.recipe, db.sql(query + order).to_arrow_table())

    def _model(self, name: str) -> Predictor:
        if name not in self.models:
            self.models[name] = Predictor.load(self.folder / name)
        return self.models[name]

    def _history_file(self, index: int) -> Path:
        return self.folder / f"history_{index}.parquet"


def _read(path: Path) -> pa.Table:
    return pq.ParquetFile(path).read()
