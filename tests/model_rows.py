"""Builds the models' rows from a DataFrame, and runs the models' part of a training."""

import os
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stratafit.models.buckets import by_count
from stratafit.models.metrics.evaluation import Sides, evaluate
from stratafit.models.parts import Parts
from stratafit.models.rows import Problem, Rows
from stratafit.models.segments.refit import refit
from stratafit.models.segments.routing import choose_segments
from stratafit.models.selection.leaderboard import run_leaderboard
from stratafit.spec.config import Config
from stratafit.spec.features import Feature

# The statistical tests must hold on any seed. Try another with `TEST_SEED=1 pytest tests/models`.
SEED = int(os.environ.get("TEST_SEED", 0))


def encode(frame, y, task="regression", segment=None, combination=(), monotone=None, **columns):
    """Rows and their problem. `segment` names a column; `columns` are further fields of Rows."""
    features, coded = [], {}
    if combination:
        frame = frame.assign(combined=frame[list(combination)].astype(str).agg("|".join, axis=1))
    for name, column in frame.items():
        if pd.api.types.is_numeric_dtype(column):
            coded[name] = column.to_numpy(float)
            edges, direction = by_count(coded[name], 10), (monotone or {}).get(name, 0)
            features.append(Feature(name=name, kind="number", edges=edges, monotone=direction))
            continue
        levels = column.value_counts().index
        codes = levels.get_indexer(column)
        coded[name] = np.where(codes < 0, np.nan, codes)
        parts = list(combination) if name == "combined" else []
        kind = "combination" if parts else "category"
        features.append(Feature(name=name, kind=kind, levels=list(map(str, levels)), parts=parts))
    n_classes = 0
    if task != "regression":
        classes, y = np.unique(np.asarray(y), return_inverse=True)
        n_classes = len(classes)
    rows = Rows(
        np.array(list(coded.values())).T,
        np.asarray(y, dtype=float),
        segment=np.nan_to_num(coded[segment], nan=-1).astype(np.int32) if segment else None,
        key=np.random.default_rng(99).integers(2**61, size=len(frame), dtype=np.uint64),
    )
    return replace(rows, **columns), Problem(features, task, n_classes)


@dataclass
class Trained:
    """The last fifth of `rows` is the holdout."""

    rows: Rows
    problem: Problem
    settings: dict

    def __post_init__(self):
        cut = len(self.rows) * 4 // 5
        self.training, self.holdout = self.rows.take(slice(cut)), self.rows.take(slice(cut, None))
        spread = self.settings.pop("spread", map)
        config = Config(data="table.csv", target="y", **self.settings)
        self.board = run_leaderboard(self.training, self.problem, config, spread)
        self.selection = choose_segments(self.board, self.training, self.problem, config, spread)
        self.holdout_model = self.selection.holdout_model

    def evaluation(self):
        count = 0 if self.rows.segment is None else self.rows.segment.max() + 1
        labels = [str(segment) for segment in range(count)]
        tested = Parts.whole((self.holdout, self.holdout_model.predict(self.holdout)))
        sides = Sides(self.training, self.holdout, Parts.whole(self.training), tested)
        return evaluate(self.selection, sides, self.problem, labels)

    def served(self):
        return refit(self.selection, self.rows, self.problem)

    def rmse(self):
        return np.sqrt(
            np.mean((self.holdout_model.predict(self.holdout).values - self.holdout.y) ** 2)
        )


def train(encoded, **settings):
    return Trained(*encoded, settings)
