"""What a stored version says of itself. A change to it raises `FORMAT`."""

from typing import Any

from pydantic import BaseModel

from ..data.split import Split
from ..features.recipe import Recipe
from ..spec.addresses import without_secrets
from ..spec.config import Config
from ..spec.config_file import validated
from ..spec.results import Record
from ..spec.table import Dataset

FORMAT = 2


class StoredConfig(BaseModel, extra="allow"):
    """A version's configuration as plain data, so that it scores whatever becomes of `Config`."""

    name: str
    seed: int
    levers: list[str]
    expressions: dict[str, str]
    history: dict[str, Any]
    totals: str | None = None
    encoding: str | None = None
    id: str | None = None

    def for_training(self) -> Config:
        return validated(Config, _without_secrets(self.model_dump()))


def _without_secrets(section: dict[str, Any]) -> dict[str, Any]:
    """Release 0.1.0 stored URLs with secrets that `Config` refuses."""
    for key, value in section.items():
        if isinstance(value, dict) and key != "expressions":
            _without_secrets(value)
        elif key in ("data", "output") and isinstance(value, str):
            section[key] = without_secrets(value)
    return section


class Manifest(BaseModel):
    format: int = FORMAT
    config: StoredConfig
    dataset: Dataset
    recipe: Recipe
    split: Split
    excluded: dict[str, str]
    algorithm: str
    record: Record
    best: Record | None = None  # of the versions before it
    decaying: list[str] = []  # the column that its `decay` alert named
    swing: float = 1  # of a forecast: by what factor a backtest missed a period's total, at most
    importance: dict[str, float] = {}  # of each input column, as a share of the total
    contract: dict[str, Any] = {}  # what later data must look like; `expectations` reads it
