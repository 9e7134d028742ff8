"""The numbers behind the charts of the section "Quality"."""

from typing import Any

import numpy as np

from ..models.groups import Groups
from ..models.metrics.classification import CELLS, at_thresholds
from ..models.predictor import Predictions
from ..models.rows import Floats
from ..spec.results import TrainResult
from .findings import multiplies
from .wording import percent

DOTS = 1_500
BINS = 30
CURVE_POINTS = 100
CALIBRATION_BINS = 10
MOST_CLASSES = 50  # that get curves, the commonest first
MOST_BARS = 8
BANDS, BAND_ROWS = 20, 50
LOG_SPAN = 10  # from the least value to the largest, for a log axis
SLIDER_FIGURES = ("precision", "recall", "f1", "accuracy")


def quality_charts(result: TrainResult, y: Floats, predictions: Predictions) -> dict[str, Any]:
    """The rows are in random order."""
    if predictions.probabilities is None:
        return _number_charts(y, predictions.values, multiplies(result))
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


def _number_charts(y: Floats, predicted: Floats, multiplied: bool) -> dict[str, Any]:
    """Where effects multiply, a miss is a ratio. A zero has no ratio and no place on a log axis,
    so with zeros each dot is a band of rows with like predictions."""
    actual, expected, rows_each = y[:DOTS], predicted[:DOTS], 1
    if multiplied and y.min() <= 0:
        count = min(max(len(y) // BAND_ROWS, 2), BANDS, len(y))
        bands = Groups.of(predicted.argsort().argsort() * count // len(y), count)
        actual, expected, rows_each = bands.mean(y), bands.mean(predicted), len(y) // count
    ratios = multiplied and y.min() > 0
    return {
        "distribution": _histogram(y, multiplied),
        "errors": _histogram(y / predicted, True) if ratios else _histogram(y - predicted),
        "error_name": "Actual over predicted" if ratios else "Actual minus predicted",
        "ratios": bool(ratios),
        "log": multiplied and _suits_log(np.append(actual, expected)),
        "banded": rows_each if multiplied and not ratios else 0,
        "actual": actual,
        "predicted": expected,
    }


def _suits_log(values: Floats) -> bool:
    return bool(len(values) and 0 < LOG_SPAN * values.min() < values.max())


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


def _histogram(values: Floats, may_log: bool = False) -> dict[str, Any]:
    """Far outliers join the outermost bars, so that they do not squeeze the rest into one."""
    positive = values[values > 0]
    is_small_count = values.max() <= 2 * BINS and (values == values.round()).all()
    if may_log and _suits_log(positive) and not is_small_count:
        logs = _histogram(np.log(positive))
        return logs | {
            "edges": np.exp(logs["edges"]),
            "log": True,
            "zeros": len(values) - len(positive),
        }
    low, high = np.quantile(values, [0.002, 0.998], method="nearest")
    if high - low <= 1e-9 * abs(high):
        edges = low + np.array([-0.5, 0.5]) * max(1, abs(low) / 100)
    elif high - low <= 2 * BINS and (values == values.round()).all():
        edges = np.arange(low - 0.5, high + 1)
    else:
        edges = np.linspace(low, high, BINS + 1)
    counts = np.histogram(values.clip(low, high), edges)[0]
    return {"edges": edges, "counts": counts, "log": False, "zeros": 0}


def _class_counts(labels: list[str], counts: np.ndarray) -> dict[str, Any]:
    if len(labels) > MOST_BARS + 1:
        labels = [*labels[:MOST_BARS], f"{len(labels) - MOST_BARS} others"]
        counts = np.append(counts[:MOST_BARS], counts[MOST_BARS:].sum())
    return {"labels": labels, "counts": counts}


def _slider_steps(result: TrainResult) -> list[dict[str, Any]]:
    return [
        {
            "threshold": line["threshold"],
            "chosen": line["threshold"] == result.threshold,
            "confusion": [[line[cell] for cell in row] for row in CELLS],
            "figures": {name: _slider_figure(name, line[name]) for name in SLIDER_FIGURES},
        }
        for line in result.thresholds
    ]


def _slider_figure(name: str, value: float | None) -> str:
    if value is None:
        return "none flagged" if name == "precision" else "none to find"
    return percent(value)
