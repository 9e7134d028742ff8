"""A fitted forecast of a panel: how it is fitted, applied, taken apart and stored."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from ..family import Floats
from ..rows import Indexes
from ..trees.booster import Booster
from .borrowing import borrow
from .correction import Correction, fit_correction
from .intervals import Intervals, fit_intervals
from .panel import Cells, Panel
from .rules import LAST_VALUE, RECENT_MEAN, RULES, by_rule
from .slopes import planned_slopes
from .state import State, look_back, state_at
from .terms import LEVEL, SEASON, TREND, Terms, terms_of

# By how much of the trees' correction each algorithm takes.
TREE_SHARES = {"glassbox": 0.0, "blend": 0.5, "boosting": 1.0}
TRAINING_CELLS = 50_000
TRAINING_SERIES = 2000
FEWEST_ORIGINS, MOST_ORIGINS = 20, 100
WINDOW_CELLS = 1_000_000  # of the states that are worked out at once
ALL_WINDOW_CELLS = 2_000_000
BATCH_CELLS = 100_000


@dataclass(frozen=True)
class Forecaster:
    panel: Panel
    ahead: int
    algorithm: str  # one of `TREE_SHARES` or of `RULES`
    slopes: Floats
    correction: Correction
    intervals: dict[str, Intervals]  # of each algorithm that it can be
    _states: dict[int, State] = field(default_factory=dict, init=False)

    def forecast(self, cells: Cells, likes: Indexes | None = None) -> Floats:
        """(3, cells): the forecast, and the two ends of its interval.

        A series of -1 is new, and is like those with its `likes`.
        """
        found = np.empty((3, len(cells)))
        for places, own, state, is_new in self._batches(cells):
            if is_new:
                lent = borrow(self.panel, self.slopes, state, own, self._likes(own, likes, places))
                found[:, places] = np.vstack([lent.with_effects[:, -1], lent.ends])
            else:
                found[:, places] = self._forecasts(own, state, [self.algorithm])[0]
        return found

    def compared(self, cells: Cells) -> dict[str, Floats]:
        """The `forecast` of each algorithm, for series that have begun."""
        found = np.empty((len(self.intervals), 3, len(cells)))
        for places, own, state, _ in self._batches(cells):
            self._states.clear()
            found[:, :, places] = self._forecasts(own, state, list(self.intervals))
        return dict(zip(self.intervals, found, strict=True))

    def parts(self, cells: Cells, columns: list[Indexes], likes: Indexes | None = None) -> Floats:
        """(cells, 3 + columns): level, season, trend, and the effect of each column's inputs."""
        found = np.zeros((len(cells), 3 + len(columns)))
        for places, own, state, is_new in self._batches(cells):
            if is_new:
                lent = borrow(self.panel, self.slopes, state, own, self._likes(own, likes, places))
                steps = np.diff(lent.with_effects, axis=1, prepend=lent.level[:, None])
                effects = [steps[:, 1 + inputs].sum(axis=1) for inputs in columns]
                found[places] = np.column_stack([lent.level, steps[:, 0], 0 * lent.level, *effects])
            elif self.algorithm in RULES:
                level = LAST_VALUE if self.algorithm == LAST_VALUE else RECENT_MEAN
                found[places, LEVEL] = by_rule(level, self.panel, own, self.ahead)
                whole = by_rule(self.algorithm, self.panel, own, self.ahead)
                found[places, SEASON] = whole - found[places, LEVEL]
            else:
                found[places] = self._model_parts(self._terms(own, state), columns)
        return found

    def widened(self, factors: dict[str, float]) -> Self:
        wider = {name: one.widened(factors.get(name, 1)) for name, one in self.intervals.items()}
        return replace(self, intervals=wider)

    def save(self, folder: Path) -> None:
        """Without the panel, which two forecasters share."""
        folder.mkdir()
        intervals = self.intervals[self.algorithm]
        head = {"algorithm": self.algorithm, "weights": self.correction.weights.tolist()}
        head["lifts"] = self.correction.lifts
        head["intervals"] = [intervals.weights.tolist(), intervals.reach.tolist()]
        (folder / "forecaster.json").write_text(json.dumps(head), "utf-8")
        np.save(folder / "slopes.npy", self.slopes)
        if self.correction.trees and TREE_SHARES.get(self.algorithm):
            self.correction.trees.save(folder / "trees")

    @classmethod
    def load(cls, folder: Path, panel: Panel, ahead: int) -> Self:
        head = json.loads((folder / "forecaster.json").read_text("utf-8"))
        trees = Booster.load(folder / "trees", 1) if (folder / "trees.txt").exists() else None
        correction = Correction(np.array(head["weights"]), trees, tuple(head["lifts"]))
        algorithm = head["algorithm"]
        intervals = {algorithm: Intervals(*map(np.array, head["intervals"]))}
        return cls(panel, ahead, algorithm, np.load(folder / "slopes.npy"), correction, intervals)

    def _batches(self, cells: Cells) -> Iterator[tuple[Indexes, Cells, State, bool]]:
        """An origin at a time, so that no forecast depends on what else is asked for."""
        for origin in np.unique(cells.origin).tolist():
            state = self._states[origin] = self._states.get(origin) or state_at(
                self.panel, self.slopes, np.array([origin]), self.ahead
            )
            is_new = (cells.series < 0) | np.isnan(state.size[0, cells.series])
            for kind in (False, True):
                places = np.flatnonzero((cells.origin == origin) & (is_new == kind))
                for start in range(0, len(places), BATCH_CELLS):
                    batch = places[start : start + BATCH_CELLS]
                    yield batch, cells.take(batch), state, kind

    def _likes(self, cells: Cells, given: Indexes | None, places: Indexes) -> Indexes:
        own = self.panel.likes[cells.series]
        return np.where(cells.series[:, None] < 0, -1 if given is None else given[places], own)

    def _terms(self, cells: Cells, state: State) -> Terms:
        places = np.zeros(len(cells), np.intp)
        return terms_of(self.panel, self.slopes, state, places, cells, self.ahead)

    def _forecasts(self, cells: Cells, state: State, algorithms: list[str]) -> Floats:
        terms, found = self._terms(cells, state), []
        for algorithm, middle in self._middles(cells, terms, algorithms).items():
            low, high = self.intervals[algorithm].around(middle, terms, self.ahead)
            found.append([middle, np.minimum(low, middle), np.maximum(high, middle)])
        return np.array(found) * terms.size

    def _middles(self, cells: Cells, terms: Terms, algorithms: list[str]) -> dict[str, Floats]:
        """In units of size."""
        has_trees = any(map(TREE_SHARES.get, algorithms))
        trees = self.correction.tree_scores(terms) if has_trees else None
        return {
            name: by_rule(name, self.panel, cells, self.ahead) / terms.unit
            if name in RULES
            else self.correction.forecast(terms, TREE_SHARES[name], trees)
            for name in algorithms
        }

    def _model_parts(self, terms: Terms, columns: list[Indexes]) -> Floats:
        share, unplanned = TREE_SHARES[self.algorithm], terms.with_plan([])
        usual = self.correction.forecast(unplanned, share)
        parts = self.correction.parts(unplanned, share) * (
            terms.level[:, None] if terms.multiplies else 1
        )
        parts[:, LEVEL] += terms.level
        # Seasons scale the other two, so theirs is what is left.
        rest = SEASON if self.panel.cycles else LEVEL
        parts[:, rest] += usual - parts[:, [LEVEL, SEASON, TREND]].sum(axis=1)
        effects = np.zeros((len(terms), len(columns)))
        # Where columns act together, each gets the mean of coming before and after the other.
        for order in (range(len(columns)), range(len(columns))[::-1]):
            before, inputs = usual, []
            for column in order:
                inputs += columns[column].tolist()
                after = self.correction.forecast(terms.with_plan(inputs), share)
                effects[:, column] += (after - before) / 2
                before = after
        return np.column_stack([parts, effects]) * terms.size[:, None]


def fit_forecaster(panel: Panel, ahead: int, algorithms: list[str], seed: int) -> Forecaster:
    """It is the first of `algorithms`, and can be compared as any of them."""
    slopes, rng = planned_slopes(panel), np.random.default_rng(seed)
    chosen = np.sort(rng.permutation(panel.series)[:TRAINING_SERIES])
    some = panel.of_series(chosen)
    cells = some.cells_after(_training_origins(some, ahead, rng), ahead, some.periods)
    cells = cells.take(np.sort(rng.permutation(len(cells))[:TRAINING_CELLS]))
    terms = _training_terms(some, slopes[chosen], cells, ahead)
    terms = replace(terms, likes=panel.tree_likes[chosen[cells.series]])
    is_usable = (terms.size > 0) & (np.abs(terms.first) > 1e-3 * panel.multiplies)
    cells, terms = cells.take(is_usable), terms.take(is_usable)
    y = some.y[cells.period, cells.series] / terms.size
    recency = np.exp((cells.period - some.periods) / _training_span(some, ahead))
    with_trees = any(map(TREE_SHARES.get, algorithms))
    correction = fit_correction(terms, cells, y, recency, with_trees, seed)
    fitted = Forecaster(some, ahead, algorithms[0], slopes, correction, {})
    # Trees hug the cells that they learnt from, so their intervals are those of the ridge fit.
    plain = {name: name if name in RULES else "glassbox" for name in algorithms}
    outcomes = len(np.unique(cells.period * some.series + cells.series))
    intervals = {
        name: fit_intervals(middle, terms, y, recency, outcomes)
        for name, middle in fitted._middles(cells, terms, list(set(plain.values()))).items()
    }
    return replace(fitted, panel=panel, intervals={k: intervals[v] for k, v in plain.items()})


def _training_span(panel: Panel, ahead: int) -> float:
    longest = max((cycle.length for cycle in panel.cycles), default=0)
    return min(max(5 * longest if longest < 200 else 400, 8 * ahead, 20), 0.7 * panel.periods)


def _training_origins(panel: Panel, ahead: int, rng: np.random.Generator) -> Indexes:
    possible = np.arange(max(panel.periods - round(_training_span(panel, ahead)), 1), panel.periods)
    wanted = min(3 * TRAINING_CELLS / ahead, ALL_WINDOW_CELLS / look_back(panel)) / panel.series
    return np.sort(
        rng.permutation(possible)[: round(np.clip(wanted, FEWEST_ORIGINS, MOST_ORIGINS))]
    )


def _training_terms(panel: Panel, slopes: Floats, cells: Cells, ahead: int) -> Terms:
    origins = np.unique(cells.origin) if len(cells) else np.array([panel.periods])
    batches = -(-len(origins) * panel.series * look_back(panel) // WINDOW_CELLS)
    pieces = []
    for some in np.array_split(origins, min(batches, len(origins))):
        own = cells.take(np.isin(cells.origin, some))
        state = state_at(panel, slopes, some, ahead)
        pieces.append(terms_of(panel, slopes, state, some.searchsorted(own.origin), own, ahead))
    return Terms.joined(pieces)
