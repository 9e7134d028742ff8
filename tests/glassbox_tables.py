"""Small tables with known structure, for the tests of the additive models."""

import numpy as np
from model_rows import SEED

from stratafit.models.rows import Problem, Rows
from stratafit.spec.features import Feature


def table(x, y, levels=None, task="regression", n_classes=0):
    """`levels` gives the number of levels of each column that is a category."""
    levels = levels or {}
    features = [
        Feature(name=f"c{i}", kind="category", levels=[str(n) for n in range(levels[i])])
        if i in levels
        else Feature(name=f"c{i}", kind="number")
        for i in range(x.shape[1])
    ]
    rows = Rows(np.asfortranarray(x, dtype=float), np.asarray(y, dtype=float))
    return rows, Problem(features, task, n_classes)


def pure_triple(n, columns, seed=0):
    """Four-level columns. Only 2, 7 and 11 together say anything; the noise is 1."""
    rng = np.random.default_rng(10 * SEED + seed)
    effect = np.random.default_rng(1).normal(size=(4, 4, 4))
    for axis in range(3):
        effect -= effect.mean(axis=axis, keepdims=True)
    x = rng.integers(4, size=(n, columns))
    return x, effect[x[:, 2], x[:, 7], x[:, 11]] / effect.std() + rng.normal(size=n)


def rmse(predicted, actual):
    return np.sqrt(np.mean((np.ravel(predicted) - actual) ** 2))
