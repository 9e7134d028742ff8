"""From scores to probabilities and back, and the loss of a score."""

import numpy as np

from ..spec.config import Task
from .rows import Floats, Problem, Rows

SMALLEST_PROBABILITY = 1e-15


def means(scores: Floats, task: Task) -> Floats:
    """What each score expects: the number, or the probability of its class."""
    if task == "regression":
        return scores
    if task == "binary":
        return 1 / (1 + np.exp(-np.clip(scores, -700, 700)))
    # Row-major, so that a row's sum is taken in the same order in any batch.
    odds = np.exp(scores - scores.max(axis=1, keepdims=True), order="C")
    return odds / odds.sum(axis=1, keepdims=True)


def scores_of(expected: Floats, task: Task) -> Floats:
    if task == "regression":
        return expected
    return np.log(expected / (1 - expected) if task == "binary" else expected)


def probabilities(scores: Floats, task: Task) -> Floats:
    """(rows, classes)"""
    return means(np.hstack([-scores, scores]) if task == "binary" else scores, task)


def targets(y: Floats, problem: Problem) -> Floats:
    """The outcome in the shape of `means`."""
    if problem.task == "multiclass":
        return (y[:, None] == np.arange(problem.n_classes)).astype(float)
    return y[:, None]


def outcome(rows: Rows) -> Floats:
    assert rows.y is not None, "these rows have no outcome"
    return rows.y


def unit_weights(rows: Rows) -> Floats:
    """The rows' weights with a mean of 1, so that their unit changes no penalty."""
    if rows.weight is None or not rows.weight.any():
        return np.ones(len(rows))
    return rows.weight / rows.weight.mean()


def no_skill_scores(rows: Rows, problem: Problem) -> Floats:
    """The best constant. A class without rows keeps a small probability."""
    y, weight = outcome(rows), unit_weights(rows)
    if problem.task == "regression":
        return np.array([np.average(y, weights=weight)])
    counts = np.bincount(y.astype(int), weight, max(problem.n_classes, 2)).clip(0.5)
    return scores_of(counts / counts.sum(), problem.task)[-problem.n_scores :]


def score_losses(scores: Floats, y: Floats, task: Task, absolute: bool = False) -> Floats:
    """Each row's squared (or absolute) error, or its log loss."""
    if task == "regression":
        return np.abs(y - scores[:, 0]) if absolute else (y - scores[:, 0]) ** 2
    if task == "binary":
        return np.logaddexp(0, (1 - 2 * y) * scores[:, 0])
    return log_losses(means(scores, task), y)


def log_losses(chances: Floats, y: Floats) -> Floats:
    return -np.log(chances[np.arange(len(y)), y.astype(int)].clip(SMALLEST_PROBABILITY))
