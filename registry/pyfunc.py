"""What `mlflow.pyfunc.load_model` and `mlflow models serve` load. Stored models name it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..bundle.bundle import Bundle
from ..bundle.requests import Requests
from ..spec.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

VERSION_FILE = "registered_version"  # beside MLmodel; written once the registry has given a number


class ServedModel:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self._requests = Requests(bundle)

    def predict(self, rows: "pd.DataFrame", params: dict[str, Any] | None = None) -> "pd.DataFrame":
        try:
            scored = self._requests.score(rows, bool(params and params.get("explain")))
        except InputError as error:
            from mlflow import MlflowException  # whose server shows only its own errors

            raise MlflowException.invalid_parameter_value(str(error)) from None
        return scored.to_pandas().set_axis(rows.index)


def _load_pyfunc(data_path: str) -> ServedModel:
    folder = Path(data_path)
    numbered = folder.parent.parent / VERSION_FILE
    return ServedModel(
        Bundle.load(folder, int(numbered.read_text()) if numbered.exists() else None)
    )
