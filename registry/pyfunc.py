"""What `mlflow.pyfunc.load_model` and `mlflow models serve` load. Stored models name it."""

import tempfile
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ..bundle.bundle import Bundle
from ..bundle.own_events import open_with_own_events
from ..bundle.scoring import score_typed
from ..data.batch import open_batch
from ..spec.errors import InputError
from ..sql.engine import connect

if TYPE_CHECKING:
    import pandas as pd

VERSION_FILE = "registered_version"  # beside MLmodel; written once the registry has given a number


class ServedModel:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self._spill = tempfile.TemporaryDirectory()
        self._db = connect(Path(self._spill.name))
        self._one_at_a_time = threading.Lock()  # requests share the database

    def predict(self, rows: "pd.DataFrame", params: dict[str, Any] | None = None) -> "pd.DataFrame":
        explain = bool(params and params.get("explain"))
        with self._one_at_a_time:
            try:
                if (recipe := self.bundle.recipe).events:
                    batch = open_with_own_events(self._db, rows, recipe)
                else:
                    batch = open_batch(self._db, rows, recipe.inputs)
            except InputError as error:
                from mlflow import MlflowException  # whose server shows only its own errors

                raise MlflowException.invalid_parameter_value(str(error)) from None
            scored = pa.Table.from_batches(score_typed(batch.typed, self.bundle, explain))
        return scored.to_pandas().set_axis(rows.index)


def _load_pyfunc(data_path: str) -> ServedModel:
    folder = Path(data_path)
    numbered = folder.parent.parent / VERSION_FILE
    return ServedModel(
        Bundle.load(folder, int(numbered.read_text()) if numbered.exists() else None)
    )
