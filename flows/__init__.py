"""The Prefect flows: the order of the steps."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .python_scoring import score
    from .retraining import retrain

__all__ = ["retrain", "score"]

_MODULES = {"retrain": "retraining", "score": "python_scoring"}


def __getattr__(name: str) -> Any:
    # Late, because `check` and `score` come through this folder too, and need no Prefect.
    if name not in _MODULES:
        raise AttributeError(name)
    if name == "retrain":
        from ..runtime.servers import keep_prefect_in_home

        keep_prefect_in_home()
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
