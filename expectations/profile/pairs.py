"""Pairs of columns that repeat each other, or that give the target together.

There are too many pairs for a query each, so SQL codes the sample and matrix algebra does the rest.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ...models.rows import Floats
from .sample import Sample
from .strength import LEAK

COLLINEAR = 0.95
DETERMINES = 0.99
MIN_ROWS = 20
MIN_CLASS_ROWS = 50
CANDIDATES = 5  # of the pairs that may give the target, so many are fitted


class Pair(NamedTuple):
    columns: list[str]
    strength: float


@dataclass(frozen=True)
class NumericSample:
    """The sample as numbers; a blank is NaN."""

    names: list[str]
    values: Floats
    outcome: Floats
    numbers: list[str]
    labels: list[str]

    @classmethod
    def read(cls, sample: Sample, names: list[str]) -> Self | None:
        """None where there are too few columns or rows to tell anything of pairs."""
        if len(names) < 2:
            return None
        # Copies of a row would make any column seem to determine the others.
        query = f"select distinct on (print) * from ({sample.sql(names)}) order by print, outcome"
        table = sample.rows.db.sql(query).to_arrow_table()
        values = table["cells"].combine_chunks().flatten().to_numpy(zero_copy_only=False)
        numbers = [name for name in names if sample.kinds[name] == "number"]
        labels = [name for name in names if sample.kinds[name] not in ("number", "date")]
        cells, outcome = values.reshape(-1, len(names)), table["outcome"].to_numpy()
        return cls(names, cells, outcome, numbers, labels) if len(outcome) >= MIN_ROWS else None

    def of(self, names: list[str]) -> Floats:
        return self.values[:, [self.names.index(name) for name in names]]


def collinear_pairs(cells: NumericSample, numbers: list[str]) -> list[Pair]:
    """Each column with the first earlier one that it follows."""
    values = cells.of(numbers)
    linear = np.abs(_correlations(values))
    # One wild row can make two columns correlate; it cannot make their orders agree.
    close = np.tril((linear >= COLLINEAR) & (np.abs(_correlations(_ranks(values))) >= 0.8), -1)
    return [
        Pair([numbers[first], numbers[later]], round(linear[later, first], 4))
        for later in np.flatnonzero(close.any(axis=1))
        for first in [close[later].argmax()]
    ]


def determining_pairs(cells: NumericSample, children: list[str], parents: list[str]) -> list[Pair]:
    """[child, parent]: rows that agree in the child agree in the parent, far beyond chance."""
    values = np.nan_to_num(cells.of(parents), nan=np.inf)
    by_chance = (values[1:] != values[:-1]).mean(axis=0)
    found = []
    for child in children:
        one, other = _rows_alike(cells.of([child])[:, 0])
        # Most parents fail within the first few rows.
        hopeful = np.flatnonzero((values[one[:64]] != values[other[:64]]).sum(axis=0) <= 3)
        for parent in hopeful:
            expected = by_chance[parent] * len(one)
            if parents[parent] != child and expected >= MIN_ROWS:
                strength = 1 - (values[one, parent] != values[other, parent]).sum() / expected
                found.append(Pair([child, parents[parent]], round(strength, 4)))
    return [pair for pair in found if pair.strength >= DETERMINES]


def leaking_pairs(cells: NumericSample, numbers: list[str], is_binary: bool) -> list[Pair]:
    """Numbers whose weighted sum, product or ratio gives the target."""
    table, logarithms = _with_outcome(cells, numbers)
    best: dict[tuple[int, int], float] = {}
    for values in [table] if is_binary else [table, logarithms]:
        for pair in _promising_pairs(values):
            strength = _joint_strength(values[:, [*pair, -1]], is_binary)
            best[pair] = max(strength, best.get(pair, 0))
    return [
        Pair([numbers[first], numbers[second]], round(strength, 4))
        for (first, second), strength in best.items()
        if strength >= LEAK
    ]


def exact_pairs(cells: NumericSample, numbers: list[str]) -> list[Pair]:
    """Numbers whose plain sum, difference, product or ratio is the target in most rows.

    The other rows, in another unit perhaps, can hide such a pair from any fit.
    """
    table, logarithms = _with_outcome(cells, numbers)
    found = []
    for pair in dict.fromkeys([*_promising_pairs(table), *_promising_pairs(logarithms)]):
        a, b, y = table[:, [*pair, -1]].T
        with np.errstate(all="ignore"):
            results = np.array([a + b, a - b, b - a, a * b, a / b, b / a])
        # Adding 0 or multiplying by 1 shows nothing, and nor do matches among a few small numbers.
        is_trivial = np.isclose([a, b], y, rtol=1e-2, atol=0).any(axis=0)
        exact = np.isclose(results, y, rtol=1e-3, atol=0) & ~is_trivial
        best = exact[exact.sum(axis=1).argmax()]
        if best.mean() >= 0.5 and len(np.unique(y[best])) >= MIN_ROWS:
            found.append(Pair([numbers[i] for i in pair], round(best.mean(), 4)))
    return found


def _with_outcome(cells: NumericSample, numbers: list[str]) -> tuple[Floats, Floats]:
    """The columns and then the target; and their logarithms."""
    table = np.column_stack([cells.of(numbers), cells.outcome])
    return table, np.log(np.where(table > 0, table, np.nan))


def _rows_alike(values: Floats) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows with the same value, in the sample's own (random) order."""
    order = np.argsort(values, kind="stable")
    same = np.flatnonzero(values[order[1:]] == values[order[:-1]])
    same = same[np.argsort(order[same])]
    return order[same], order[same + 1]


def _promising_pairs(values: Floats) -> list[tuple[int, int]]:
    """By their R² against the last column, which follows from the correlations alone."""
    correlations = _correlations(values)
    first, second = np.triu_indices(values.shape[1] - 1, 1)
    a, b, between = correlations[first, -1], correlations[second, -1], correlations[first, second]
    explained = (a**2 + b**2 - 2 * a * b * between) / np.maximum(1 - between**2, 1e-9)
    return [(first[i], second[i]) for i in np.argsort(-explained, kind="stable")[:CANDIDATES]]


def _joint_strength(values: Floats, is_binary: bool) -> float:
    """The R² or AUC of a plane through the last column, each half fitted on the other."""
    complete = values[~np.isnan(values).any(axis=1)]
    if len(complete) < max(MIN_ROWS, len(values) / 2) or not complete.std(axis=0).all():
        return 0.0
    scaled = (complete - complete.mean(axis=0)) / complete.std(axis=0)
    inputs, outcome = np.column_stack([scaled[:, :2], np.ones(len(scaled))]), scaled[:, 2]
    guess, odd = np.empty(len(outcome)), np.arange(len(outcome)) % 2 == 1
    for half in (odd, ~odd):
        guess[half] = inputs[half] @ np.linalg.lstsq(inputs[~half], outcome[~half])[0]
    if not is_binary:
        return float(1 - np.mean((outcome - guess) ** 2))
    positive, ranks = outcome > 0, _ranks(guess[:, None])
    if min(positive.sum(), (~positive).sum()) < MIN_CLASS_ROWS:
        return 0.0
    return float(0.5 + (ranks[positive].mean() - ranks[~positive].mean()) / len(ranks))


def _ranks(values: Floats) -> Floats:
    ranks = np.empty_like(values)
    for index, column in enumerate(values.T):
        _, level, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranks[:, index] = (counts.cumsum() - counts / 2)[level]
    return np.where(np.isnan(values), np.nan, ranks)


def _correlations(values: Floats) -> Floats:
    """Each pair's, over the rows where both are filled; 0 where those are too few."""
    filled = (~np.isnan(values)).astype(float)
    centred = np.nan_to_num(values - np.nansum(values, axis=0) / np.maximum(filled.sum(axis=0), 1))
    rows, sums = np.maximum(filled.T @ filled, 1), centred.T @ filled
    spread = np.sqrt(np.maximum((centred**2).T @ filled - sums**2 / rows, 0))
    scale, products = spread * spread.T, centred.T @ centred - sums * sums.T / rows
    usable = (scale > 0) & (rows >= MIN_ROWS)
    return np.clip(np.divide(products, scale, out=np.zeros_like(scale), where=usable), -1, 1)
