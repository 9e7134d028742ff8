"""Which rows train and which validate, and samples that keep equal keys together."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..spec.config import Task
from ..spec.errors import ValidationError
from .rows import Indexes, Problem, Rows

FOLDS = 5
TIME_CUTS = (0.85, 0.7, 0.55, 0.4)  # the share of the rows that lie before each window
DEALT_ROWS = 50_000  # up to here, chance would make the folds uneven
MOST_CELLS, FEWEST_ROWS = 15_000_000, 20_000  # of one fit


@dataclass(frozen=True)
class Fold:
    training: NDArray[np.bool_]
    validation: NDArray[np.bool_]


def make_folds(rows: Rows, task: Task) -> list[Fold]:
    """Windows of time, the newest first; by key where there is no time, or too little of it."""
    usable = fittable(rows)
    for split in (_by_time, _by_key, _by_row):
        folds = [Fold(fold.training & usable, fold.validation) for fold in split(rows, task)]
        counted = np.ones(len(rows), dtype=bool) if rows.weight is None else rows.weight > 0
        if folds := [f for f in folds if f.training.sum() >= 2 and counted[f.validation].any()]:
            return folds
    raise ValidationError(
        f"Only {usable.sum()} rows are left to train on. Add rows, or loosen `filters`."
    )


def first_folds(folds: list[Fold], validation_rows: int) -> list[Fold]:
    """As few as validate that many rows between them, or else all."""
    validated = np.cumsum([fold.validation.sum() for fold in folds])
    return folds[: validated.searchsorted(validation_rows) + 1]


def fittable(rows: Rows) -> NDArray[np.bool_]:
    usable = np.ones(len(rows), dtype=bool) if rows.trainable is None else rows.trainable
    return usable if rows.weight is None else usable & (rows.weight > 0)


def sample(rows: Rows, limit: int, among: NDArray[np.bool_] | None = None) -> Rows:
    """About `limit` of the rows at most. All of them are not copied."""
    chosen = sample_places(rows, limit, among)
    return rows if len(chosen) == len(rows) else rows.take(chosen)


def sample_places(rows: Rows, limit: int, among: NDArray[np.bool_] | None = None) -> Indexes:
    places = np.arange(len(rows)) if among is None else np.flatnonzero(among)
    if len(places) <= limit:
        return places
    draws = _scrambled(_keys(rows)[places])
    return places[draws <= np.partition(draws, limit - 1)[limit - 1]]


def row_limit(problem: Problem) -> int:
    """The most rows that are copied for one fit."""
    return max(FEWEST_ROWS, MOST_CELLS // (len(problem.features) + 2 * problem.n_scores))


def part_limit(problem: Problem) -> int:
    """The most rows that are in memory as one matrix. No machine changes it, nor so the model."""
    return 2 * row_limit(problem)


def _by_time(rows: Rows, task: Task) -> list[Fold]:
    if rows.time is None or np.isnan(rows.time).all():
        return []
    time, blank = rows.time, np.isnan(rows.time)
    dated = time[~blank]
    later = dated[dated > dated.min()]
    if not len(later):
        return []
    starts = np.unique(np.quantile(dated, TIME_CUTS, method="higher").clip(later.min()))
    known = time if rows.known is None else np.fmax(time, rows.known)
    folds = [
        Fold(~(known >= start), (time >= start) & (time < end))
        for start, end in zip(starts, [*starts[1:], np.inf], strict=True)
    ]
    if rows.entity is not None and rows.newcomer is None:
        # No model can be told which customers are new, so it must hold for new ones.
        halves = [rows.entity % 2 == place % 2 for place in range(len(folds))]
        folds = [
            Fold(f.training & ~h, f.validation & h) for f, h in zip(folds, halves, strict=True)
        ]
    return folds[::-1]


def _by_key(rows: Rows, task: Task) -> list[Fold]:
    keys = _keys(rows)
    if len(rows) > DEALT_ROWS:
        return _numbered(keys % FOLDS)
    distinct, group = np.unique(keys, return_inverse=True)
    stratum = np.zeros(len(distinct))
    if task != "regression" and rows.y is not None:
        np.maximum.at(stratum, group, rows.y)
    return _numbered(stratum.argsort(kind="stable").argsort()[group] % FOLDS)


def _by_row(rows: Rows, task: Task) -> list[Fold]:
    return _numbered(np.arange(len(rows)) % FOLDS)


def _numbered(fold_of: np.ndarray) -> list[Fold]:
    return [Fold(fold_of != fold, fold_of == fold) for fold in range(FOLDS)]


def _keys(rows: Rows) -> NDArray[np.uint64]:
    return _scrambled(np.arange(len(rows), dtype=np.uint64)) if rows.key is None else rows.key


def _scrambled(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """A multiplicative hash, so that a sample is independent of the folds."""
    mixed = keys * np.uint64(0x9E3779B97F4A7C15)
    return (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
