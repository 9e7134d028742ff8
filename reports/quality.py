"""The numbers behind the charts of the section "Quality"."""

from typing import Any

import numpy as np

from ..models.groups import Groups
from ..models.metrics.classification import at_thresholds
from ..models.predictor import Predictions
from ..models.rows import Floats
from ..spec.results import TrainResult
from .wording import percent

DOTS = 1_500
BINS = 30
CURVE_POINTS = 100
CALIBRATION_BINS = 10
MOST_CLASSES = 50  # that get curves, the commonest first
MOST_BARS = 8
SLIDER_FIGURES = ("precision", "recall", "f1", "accuracy")


def quality_charts(result: TrainResult, y: Floats, predictions: Predictions) -> dict[str, Any]:
    """The rows are in random order."""
    if predictions.probabilities is None:
        return {
            "distribution": _histogram(y),
            "errors": _histogram(y - predictions.values),
            "actual": y[:DOTS],
            "predicted": predictions.values[:DOTS],
        }
    counts = np.array(result.confusion).sum(axis=1)
    commonest = np.argsort(-counts, kind="stable")
    drawn = [1] if result.task == "binary" else commonest[:MOST_CLASSES]
    return {
        "distribution": _class_counts([result.classes[k] for k in commonest], counts[commonest]),
        "confusion": result.confusion,
        "thresholds": _slider_steps(result),
        "curves": [
            {"label": result.classes[k]} | class_curves(predictions.probabilities[:, k], y == k)
            for k in drawn
            if 0 < (y == k).sum() < len(y)
        ],
    }


def class_curves(chance: Floats, is_class: np.ndarray) -> dict[str, Any]:
    """One class against the rest."""
    y, shares = is_class.astype(float), np.linspace(0, 1, CURVE_POINTS // 2)
    # The class's own quantiles too, or a rare class's curve would be one corner.
    cuts = np.unique([np.quantile(c, shares, method="lower") for c in (chance, chance[is_class])])
    at = at_thresholds(chance, y, np.ones(len(y)), np.append(cuts, np.inf))
    flagged = (at["true_positives"] + at["false_positives"]) / len(y)
    edges = np.unique(np.quantile(chance, np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1]))
    filled, index = np.unique(edges.searchsorted(chance), return_inverse=True)
    bins = Groups.of(index, len(filled))
    return {
        "share": y.mean(),
        "roc": {"x": at["false_positive_rate"], "y": at["recall"]},
        "precision": {"x": at["recall"][:-1], "y": at["precision"][:-1]},
        "gains": {"x": flagged, "y": at["recall"]},
        "calibration": {"x": bins.mean(chance), "y": bins.mean(y)},
    }


def _histogram(values: Floats) -> dict[str, Any]:
    """Far outliers join the outermost bars, so that they do not squeeze the rest into one."""
    low, high = np.quantile(values, [0.002, 0.998], method="nearest")
    if high - low <= 1e-9 * abs(high):
        edges = low + np.array([-0.5, 0.5]) * max(1, abs(low) / 100)
    elif high - low <= 2 * BINS and (values == values.round()).all():
        edges = np.arange(low - 0.5, high + 1)
    else:
        edges = np.linspace(low, high, BINS + 1)
    return {"edges": edges, "counts": np.histogram(values.clip(low, high), edges)[0]}


def _class_counts(labels: list[str], counts: np.ndarray) -> dict[str, Any]:
    if len(labels) > MOST_BARS + 1:
        labels = [*labels[:MOST_BARS], f"{len(labels) - MOST_BARS} others"]
        counts = np.append(counts[:MOST_BARS], counts[MOST_BARS:].sum())
    return {"labels": labels, "counts": counts}


def _slider_steps(result: TrainResult) -> list[dict[str, Any]]:
    cells = [["true_negatives", "false_positives"], ["false_negatives", "true_positives"]]
    return [
        {
            "threshold": line["threshold"],
            "chosen": line["threshold"] == result.threshold,
            "confusion": [[line[cell] for cell in row] for row in cells],
            "figures": {name: _slider_figure(name, line[name]) for name in SLIDER_FIGURES},
        }
        for line in result.thresholds
    ]


def _slider_figure(name: str, value: float | None) -> str:
    if value is None:
        return "none flagged" if name == "precision" else "none to find"
    return percent(value)
