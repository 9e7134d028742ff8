"""The metrics of classes, and the threshold that makes a probability a class."""

from itertools import pairwise

import numpy as np

from ...spec.config import Costs, Task
from ..family import log_losses
from ..groups import Groups, Measured, ratio
from ..parts import Parts, totals
from ..predictor import Predictions
from ..rows import Floats, Indexes
from .grouped import Grouped

CELLS = (("true_negatives", "false_positives"), ("false_negatives", "true_positives"))
SORTED_ROWS = 2_000_000  # that are in memory for an AUC


def class_figures(parts: Parts[Grouped], task: Task, with_auc: bool) -> Measured:
    sums = totals(_class_sums(*part) for part in parts)
    actual, losses, total = sums["actual"], sums["losses"], sums["total"]
    rates = np.where(actual > 0, ratio(actual, total[:, None]), 1)
    measured = _count_figures(actual, sums["predicted"], sums["right"], task) | {
        "log_loss": ratio(losses, total),
        "residual_deviance": 2 * losses,
        "null_deviance": 2 * (actual * np.log(1 / rates)).sum(axis=1),
    }
    if with_auc:
        classes = [1] if task == "binary" else range(actual.shape[1])
        auc = _mean_of_defined(np.array([_auc(parts, one) for one in classes]).T)
        measured |= {"auc": auc, "gini": 2 * auc - 1}
    return measured


def _class_sums(predictions: Predictions, y: Floats, groups: Groups) -> Measured:
    chances = np.asarray(predictions.probabilities)
    n_classes = chances.shape[1]
    return {
        "actual": groups.tally(y, n_classes),
        "predicted": groups.tally(predictions.values, n_classes),
        "right": groups.tally(y, n_classes, y == predictions.values),
        "losses": groups.sum(log_losses(chances, y)),
        "total": groups.total,
    }


def confusions(predicted: Floats, y: Floats, n_classes: int, groups: Groups) -> Indexes:
    """(groups, actual, predicted), in rows whatever their weights."""
    counted = Groups(groups.index, groups.size, (groups.weight > 0).astype(float))
    cells = counted.tally(y * n_classes + predicted, n_classes**2)
    return cells.reshape(groups.size, n_classes, n_classes).astype(np.intp)


def at_thresholds(chance: Floats, y: Floats, weight: Floats, thresholds: Floats) -> Measured:
    """The figures when rows with at least each of the rising `thresholds` are called positive."""
    return from_steps(threshold_steps(chance, y, weight, thresholds), thresholds)


def threshold_steps(chance: Floats, y: Floats, weight: Floats, thresholds: Floats) -> Floats:
    """The weights of the negative and of the positive rows between each two thresholds."""
    passed = thresholds.searchsorted(chance, side="right")
    return np.array([np.bincount(passed, weight * one, len(thresholds) + 1) for one in (1 - y, y)])


def from_steps(steps: Floats, thresholds: Floats) -> Measured:
    tn, fn = (step.cumsum()[:-1] for step in steps)
    fp, tp = (step[::-1].cumsum()[::-1][1:] for step in steps)
    actual, predicted = np.array([tn + fp, fn + tp]).T, np.array([tn + fn, fp + tp]).T
    return _count_figures(actual, predicted, np.array([tn, tp]).T, "binary") | {
        "threshold": thresholds,
        "false_positive_rate": ratio(fp, tn + fp),
        "true_positives": tp,
        "false_positives": fp,
        "true_negatives": tn,
        "false_negatives": fn,
    }


def best_threshold(
    chance: Floats, y: Floats, weight: Floats, metric: str, costs: Costs | None
) -> float:
    if costs:
        return costs.false_positive / (costs.false_positive + costs.false_negative)
    cuts = 1 / (1 + np.exp(-np.linspace(-9, 9, 361)))
    # Half of each outcome is replaced by its expectation, which smooths away lucky peaks.
    measured = at_thresholds(chance, (y + chance) / 2, weight, cuts)
    merit = np.nan_to_num(measured.get(metric, measured["f1"]), nan=-1)
    best = np.flatnonzero(merit >= merit.max() - 1e-12)
    return float(f"{cuts[best[len(best) // 2]]:.4g}")


def _count_figures(actual: Floats, predicted: Floats, right: Floats, task: Task) -> Measured:
    """From (groups, classes) counts. Means leave out a class neither present nor called."""
    total, hits = actual.sum(axis=1), right.sum(axis=1)
    f1, accuracy = ratio(2 * right, actual + predicted), ratio(hits, total)
    precision, recall = ratio(right, predicted), ratio(right, actual)
    if task == "binary":
        of_class = {"precision": precision[:, 1], "recall": recall[:, 1], "f1": f1[:, 1]}
    else:
        of_class = {
            name: _mean_of_defined(np.where(np.isnan(f1), np.nan, np.nan_to_num(values)))
            for name, values in (("precision", precision), ("recall", recall))
        }
    scatter = [
        (side * (side.sum(axis=1)[:, None] - side)).sum(axis=1) for side in (actual, predicted)
    ]
    agreement = hits * total - (actual * predicted).sum(axis=1)
    return {
        "accuracy": accuracy,
        **of_class,
        "f1_macro": _mean_of_defined(f1),
        "f1_micro": accuracy,
        "f1_weighted": ratio(np.nansum(f1 * actual, axis=1), total),
        "mcc": ratio(agreement, np.sqrt(scatter[0] * scatter[1])),
    }


def _auc(parts: Parts[Grouped], positive: int) -> Floats:
    """The share of (positive, negative) pairs in the right order; a tie counts half.

    The rows are sorted one range of chances at a time, from the lowest on.
    """

    def chances(part: Grouped) -> Floats:
        return np.asarray(part.predictions.probabilities)[:, positive]

    def within(part: Grouped, low: float, high: float) -> list[np.ndarray]:
        at = np.flatnonzero((low <= chances(part)) & (chances(part) < high))
        return [
            chances(part)[at],
            part.y[at] == positive,
            part.groups.index[at],
            part.groups.weight[at],
        ]

    first = max(parts, key=lambda part: len(part.y))
    count, size = 1 + (len(first.y) * len(parts)) // SORTED_ROWS, first.groups.size
    cuts = np.quantile(chances(first), np.arange(1, count) / count) if count > 1 else np.zeros(0)
    right, ups, downs = np.zeros((3, size))
    for low, high in pairwise([-np.inf, *cuts, np.inf]):
        found = zip(*(within(part, low, high) for part in parts), strict=True)
        chance, is_up, index, weight = map(np.concatenate, found)
        groups = Groups(index, size, weight)
        right += _pairs_in_order(chance, is_up, groups) + groups.sum(is_up) * downs
        ups, downs = ups + groups.sum(is_up), downs + groups.sum(~is_up)
    return ratio(right, ups * downs)


def _pairs_in_order(chance: Floats, positive: np.ndarray, groups: Groups) -> Floats:
    distinct, rank = np.unique(chance, return_inverse=True)
    group = np.zeros(len(distinct), dtype=np.intp)
    if groups.size > 1:
        cells, rank = np.unique(groups.index * len(distinct) + rank, return_inverse=True)
        group = cells // max(len(distinct), 1)
    ups, downs = (np.bincount(rank, groups.weight * side) for side in (positive, ~positive))
    all_downs = groups.sum(~positive)
    below = downs.cumsum() - downs / 2 - (all_downs.cumsum() - all_downs)[group]
    return np.bincount(group, ups * below, groups.size).astype(float)


def _mean_of_defined(values: Floats) -> Floats:
    return ratio(np.nansum(values, axis=1), np.isfinite(values).sum(axis=1).astype(float))
