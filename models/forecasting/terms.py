"""From states to cells: a first forecast of each, and the terms by which a model corrects it."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..family import Floats
from ..rows import Indexes
from .panel import Cells, Panel
from .rules import SAME_SEASON, by_rule
from .state import State, span_of

LEVEL, SEASON, TREND = range(3)  # the parts of a forecast, beside the plan
FLOOR = 0.02  # of a series' size: what a ratio's two sides are padded with
LARGEST_EFFECT = 5  # the log of a factor

Blocks = list[tuple[int, Floats]]  # columns of a matrix, with the part that they belong to


@dataclass(frozen=True)
class Terms:
    """Scores are logs where effects multiply, and else in units of `size`."""

    multiplies: bool
    inputs: int  # how many of the `planned` are the user's; the rest are the calendar's
    size: Floats
    level: Floats  # in units of `size`, as are `noise` and `spread`
    season: Floats  # a score
    noise: Floats
    spread: Floats
    rate: Floats
    zeros: Floats  # their share in the series
    stale: Indexes
    distance: Indexes
    far: Floats  # the log of the distance, from -0.5 to 0.5
    # Each of these is (cells, some).
    gaps: Floats  # from the level to that at each rate of smoothing
    growths: Floats  # up to the cell
    seasonal: Floats  # each season, and how other readings of it differ
    context: Floats  # what only the trees see
    slopes: Floats  # as scores
    usual: Floats
    planned: Floats
    likes: Indexes

    def __len__(self) -> int:
        return len(self.size)

    @property
    def unit(self) -> Floats:
        return np.where(self.size > 0, self.size, 1)

    @cached_property
    def departures(self) -> Floats:
        return np.nan_to_num(self.planned - self.usual)

    @cached_property
    def effects(self) -> Floats:
        return self.slopes * self.departures

    @cached_property
    def first(self) -> Floats:
        """The level with its seasons and planned effects, in units of `size`."""
        effect = self.effects.sum(axis=1, dtype=float)
        if not self.multiplies:
            return self.level + self.season + effect
        factor = np.exp(self.season + effect.clip(-LARGEST_EFFECT, LARGEST_EFFECT))
        return np.maximum(self.level, 0) * factor

    @cached_property
    def linear(self) -> Floats:
        return np.hstack([block for _, block in self._linear_blocks()], dtype=float)

    @property
    def linear_parts(self) -> Indexes:
        return _parts(self.take(slice(0))._linear_blocks())

    @property
    def for_trees(self) -> Floats:
        return np.hstack([block for _, block in self._tree_blocks()], dtype=np.float32)

    @property
    def tree_parts(self) -> Indexes:
        return _parts(self.take(slice(0))._tree_blocks())

    def with_plan(self, inputs: list[int]) -> Self:
        """The user's other inputs are as usual."""
        planned = self.planned.copy()
        others = np.setdiff1d(np.arange(self.inputs), inputs)
        planned[:, others] = self.usual[:, others]
        return replace(self, planned=planned)

    def take(self, chosen: np.ndarray | slice) -> Self:
        return replace(self, **{name: getattr(self, name)[chosen] for name in self._arrays()})

    @classmethod
    def joined(cls, pieces: list[Self]) -> Self:
        names = pieces[0]._arrays()
        arrays: dict = {n: np.concatenate([getattr(one, n) for one in pieces]) for n in names}
        return replace(pieces[0], **arrays)

    def _arrays(self) -> list[Any]:
        return [one.name for one in fields(self) if isinstance(getattr(self, one.name), np.ndarray)]

    def _linear_blocks(self) -> Blocks:
        far, plan = self.far[:, None], slice(self.inputs)
        return [
            *((LEVEL, block) for block in (self.gaps, self.gaps * far, np.ones_like(far))),
            *((LEVEL, block[:, plan]) for block in (self.effects, self.departures)),
            *((TREND, block) for block in (self.growths, self.growths * far)),
            *((SEASON, block[:, self.inputs :]) for block in (self.effects, self.departures)),
            (SEASON, self.seasonal),
        ]

    def _tree_blocks(self) -> Blocks:
        effects, planned = self.effects[:, : self.inputs], self.usual + self.departures
        together = effects.sum(axis=1, keepdims=True)[:, : self.inputs]
        steady = (self.gaps, self.context, effects, together, planned[:, : self.inputs])
        return [
            *((TREND, block) for block in (self.growths, self.far[:, None])),
            *((SEASON, block) for block in (self.seasonal, self.effects[:, self.inputs :])),
            *((LEVEL, block) for block in (*steady, self.likes)),
        ]


def terms_of(
    panel: Panel, slopes: Floats, state: State, places: Indexes, cells: Cells, ahead: int
) -> Terms:
    """`places` says which of the state's origins is each cell's."""
    flat = places * state.size.shape[1] + cells.series

    def own(values: Floats) -> Floats:
        return values.reshape(*values.shape[:-2], state.size.size)[..., flat]

    def score(values: Floats) -> Floats:
        return np.log(np.maximum(values, 0) + FLOOR) if panel.multiplies else values

    size, distance, span = own(state.size), cells.distance, span_of(panel, ahead)
    # Beyond the distances that it learnt from, a model keeps to the last, and growth dies down:
    # the more slowly, the straighter it has been.
    lasting = 2 * span / (1.01 - own(state.straightness) ** 4)
    near = np.minimum(distance, ahead).astype(np.float32)
    far = np.log(near / np.sqrt(ahead)) / max(np.log(ahead), 1)
    steps = near - lasting * np.expm1((near - distance) / lasting) + own(state.lag)
    gaps = own(score(state.levels) - score(state.level))
    growths = own(np.concatenate([state.growths, state.shared_growths]))
    season, seasonal = np.zeros(len(cells), np.float32), []
    periods, of_cell = np.unique(cells.period, return_inverse=True)
    for one, cycle in zip(state.seasons, panel.cycles, strict=True):
        at = cycle.phases(periods)[of_cell] * state.size.size + flat
        best, *others = (v.ravel()[at] for v in (one.best, one.shared, one.steady, one.lately))
        season += np.log(np.maximum(1 + best, 1e-6)) if panel.multiplies else best
        middle = score(1 + best)
        seasonal += [middle - score(np.ones(1)), *(score(1 + v) - middle for v in others)]
    plain = score(
        own(state.level) * np.exp(season) if panel.multiplies else own(state.level) + season
    )
    if panel.cycles:
        before = by_rule(SAME_SEASON, panel, cells, ahead, fills=False) / np.where(
            size > 0, size, 1
        )
        before[(before == 0) & (own(state.zeros) == 0)] = np.nan  # it was closed then
        seasonal.append(np.nan_to_num(score(before) - plain))
    noise, spread, rate = own(state.noise), own(state.spread), own(state.rate)
    context = [rate, noise, spread / (noise + 1e-4), own(state.zeros), own(state.level)]
    context.append(own(np.minimum(state.history, 3 * span)))
    unit = 1 if panel.multiplies else np.where(size > 0, size, 1)[:, None]
    return Terms(
        multiplies=panel.multiplies,
        inputs=panel.inputs,
        size=size,
        level=own(state.level),
        season=season,
        noise=noise,
        spread=spread,
        rate=rate,
        zeros=own(state.zeros),
        stale=own(state.stale),
        distance=distance,
        far=far,
        gaps=gaps.T,
        growths=(growths * steps).T,
        seasonal=np.array(seasonal, np.float32).reshape(len(seasonal), len(cells)).T,
        context=np.column_stack(context),
        slopes=slopes[cells.series] / unit,
        usual=own(state.usual).T,
        planned=panel.with_calendar(cells.planned, cells.period),
        likes=panel.tree_likes[cells.series],
    )


def _parts(blocks: Blocks) -> Indexes:
    return np.concatenate([np.full(block.shape[1], part) for part, block in blocks])
