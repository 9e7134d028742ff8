"""Estimators, metrics and explanations."""

from typing import Any

__all__ = ["GlassboxClassifier", "GlassboxRegressor"]


def __getattr__(name: str) -> Any:
    """Import the estimators on first use: scoring must not wait for scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import estimators

    return getattr(estimators, name)
