"""Arrays in, models out: families, learners, the leaderboard, segments and metrics."""

from importlib import import_module
from typing import Any

__all__ = ["GlassboxClassifier", "GlassboxRegressor"]


def __getattr__(name: str) -> Any:
    """The estimators are built on the feature recipe, which lies above this folder."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("stratafit.estimators.glassbox"), name)
