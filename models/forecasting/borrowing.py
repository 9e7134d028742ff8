"""A series without a past: it takes its size, seasons and planned effects from its like."""

from typing import NamedTuple

import numpy as np

from ..family import Floats
from ..rows import Indexes
from .panel import Cells, Panel, group_sums
from .state import State

REACH = 1.65  # standard deviations on each side of a 90% interval
LEAST_DOUBT = 0.3  # as a share of the size
SWEEPS = 4


class Borrowed(NamedTuple):
    level: Floats
    with_effects: Floats  # (cells, 1 + inputs): with the season, and then with each input more
    ends: Floats  # (2, cells)


def borrow(panel: Panel, slopes: Floats, state: State, cells: Cells, likes: Indexes) -> Borrowed:
    """`state` is at one origin. `likes` is (cells, columns), -1 where no series has the code."""
    size, multiplies = np.nan_to_num(state.size[0]), panel.multiplies
    levels = size * state.level[0]
    is_lender = levels > 0 if multiplies else ~np.isnan(state.size[0])
    scores = np.log(np.where(is_lender, levels, 1)) if multiplies else levels

    def of_like(values: Floats, places: Indexes | None = None) -> Floats:
        """From (kinds, series) to (kinds, cells); or to each cell's kind, by `places`."""
        mean, effects, _ = _additive(values, is_lender, panel.likes)
        at = np.arange(len(values))[:, None] if places is None else places
        own = (np.where(c >= 0, e[at, c], 0) for e, c in zip(effects, likes.T, strict=True))
        return mean[at] + sum(own, np.zeros(len(cells)))

    level, season = of_like(scores[None])[0], np.zeros(len(cells))
    for one, cycle in zip(state.seasons, panel.cycles, strict=True):
        best = np.log(np.maximum(1 + one.best[:, 0], 1e-3)) if multiplies else one.best[:, 0] * size
        season += of_like(best, cycle.phases(cells.period))
    planned = panel.with_calendar(cells.planned, cells.period)
    effects = of_like(slopes.T).T * np.nan_to_num(planned - of_like(state.usual[:, 0]).T)
    season += effects[:, panel.inputs :].sum(axis=1)
    steps = np.column_stack([level + season, effects[:, : panel.inputs]]).cumsum(axis=1)
    # The fewer columns it shares with others, the more of their scatter is unexplained.
    known = np.flatnonzero((likes >= 0).any(axis=0))
    scatter = np.zeros(len(cells))
    for pattern in np.unique(likes[:, known] >= 0, axis=0):
        left = _additive(scores[None], is_lender, panel.likes[:, known[pattern]])[2]
        scatter[((likes[:, known] >= 0) == pattern).all(axis=1)] = left
    noise = np.hypot(np.median(state.noise[0]), LEAST_DOUBT) * (1 if multiplies else size.mean())
    ends = steps[:, -1] + np.array([[-REACH], [REACH]]) * np.hypot(scatter, noise)
    mean = (lambda values: np.exp(values) * is_lender.any()) if multiplies else np.asarray
    return Borrowed(mean(level), mean(steps), mean(ends))


def _additive(
    values: Floats, counted: Floats, likes: Indexes
) -> tuple[Floats, list[Floats], float]:
    """The mean, each column's effects by code, and the scatter that is left."""
    count = max(counted.sum(), 1)
    mean = (values * counted).sum(axis=1) / count
    left = (values - mean[:, None]) * counted
    effects = [np.zeros((len(values), codes.max() + 1)) for codes in likes.T]
    for codes, effect in [*zip(likes.T, effects, strict=True)] * SWEEPS:
        step = group_sums(left, codes) / np.maximum(group_sums(counted * 1.0, codes), 1)
        effect += step
        left -= step[:, codes] * counted
    free = max(count - sum(effect.shape[1] for effect in effects), 1)
    return mean, effects, float(np.sqrt((left**2).sum() / free))
