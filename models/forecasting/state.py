"""What the past of each series says at an origin: its level, seasons, growth and noise.

A state is worked out from the periods before its origin alone, so that no backtest can see ahead.
"""

from dataclasses import dataclass

import numpy as np

from ..family import Floats
from ..rows import Indexes
from .closures import closed_cells
from .panel import TINY, Panel, fading, group_sums, groupings, weighted, window, window_periods
from .seasons import CYCLES, Season, find_seasons

RATES = np.array([0.02, 0.06, 0.15, 0.35, 0.65, 1.0], np.float32)  # of exponential smoothing
MEMORIES = (0.3, 1, 4)  # of the growth rates, in spans
SHORT = 8  # periods
LEAST_LOOK_BACK, MOST_LOOK_BACK = 40, 1500


@dataclass(frozen=True)
class State:
    """The last two axes are (origins, series). Levels are in units of `size`."""

    size: Floats  # 0 for a series with nothing but zeros, NaN for one that has not begun
    level: Floats
    levels: Floats  # at each of the `RATES`
    lag: Floats  # by how many periods the level is behind
    rate: Floats
    seasons: list[Season]
    growths: Floats  # for each period: over the `MEMORIES`, then those that can be believed
    straightness: Floats  # the share of its long-run variance that a straight line explains
    shared_growths: Floats  # of the series like it
    noise: Floats  # the error one period on
    spread: Floats  # around the level of a whole span
    zeros: Floats  # their share
    history: Floats  # how many periods are known
    stale: Floats  # periods since the last of them
    usual: Floats  # (inputs, origins, series): the planned inputs of late


def look_back(panel: Panel) -> int:
    longest = max((cycle.length for cycle in panel.cycles), default=0)
    most = max(MOST_LOOK_BACK, 3 * longest)
    return min(max(CYCLES * longest, LEAST_LOOK_BACK), most, panel.periods)


def span_of(panel: Panel, ahead: int) -> float:
    """The periods over which growth is judged."""
    return max(ahead, min((cycle.length for cycle in panel.cycles), default=0) / 2, 4)


def state_at(panel: Panel, slopes: Floats, origins: Indexes, ahead: int) -> State:
    """`slopes` is (series, inputs): what each planned input does to each series."""
    length, span = look_back(panel), span_of(panel, ahead)
    y = window(panel.y, origins, length)
    y[closed_cells(panel, y)] = np.nan
    counts = (~np.isnan(y)).astype(np.float32)
    history, recent = counts.sum(axis=0), fading(4 * span, length) + 1e-6
    y = np.nan_to_num(y, copy=False)
    periods = window_periods(origins, length)[..., None]
    planned = panel.with_calendar(window(panel.planned, origins, length), periods)
    usual, effect = _planned(planned, slopes, counts, recent)
    y = y * np.exp(-effect) if panel.multiplies else y - effect * counts
    with np.errstate(invalid="ignore"):
        size = weighted(recent, np.abs(y)) / weighted(recent, counts)
    amounts = (y / np.where(size > 0, size, 1)).astype(np.float32)
    zeros = weighted(recent, counts * (y == 0)) / (weighted(recent, counts) + TINY)
    seasons, amounts, counts = find_seasons(panel, amounts, counts, origins)
    near = slice(-round(max(12 * span, 100)), None)
    amounts, counts = amounts[near], counts[near]
    levels, trust, noise = _smoothed(amounts, counts, span)
    growths, straightness, spread = _growths(amounts, counts, span, panel.multiplies)
    # A short series has hardly shown its noise, and takes that of the others.
    usual_noise = np.sqrt(
        (noise**2 * (history > 3)).sum(axis=1) / (history > 3).sum(axis=1).clip(1)
    )
    own = np.minimum((history - 1).clip(0) / SHORT, 1)
    noise = np.sqrt(own * noise**2 + (1 - own) * usual_noise[:, None] ** 2)
    return State(
        size=size,
        level=(trust * levels).sum(axis=0),
        levels=levels,
        lag=(trust * np.minimum(1 / RATES[:, None, None] - 1, history / 2)).sum(axis=0),
        rate=weighted(RATES, trust),
        seasons=seasons,
        growths=growths,
        straightness=straightness,
        shared_growths=_shared(growths[: len(MEMORIES)], noise, history, groupings(panel.likes)),
        noise=noise,
        spread=spread,
        zeros=zeros,
        history=history,
        stale=(counts[::-1] > 0).argmax(axis=0),
        usual=usual,
    )


def _planned(
    planned: Floats, slopes: Floats, counts: Floats, recent: Floats
) -> tuple[Floats, Floats]:
    """The usual inputs, and the effect in each period of departing from them."""
    usual = np.zeros((planned.shape[-1], *counts.shape[1:]), np.float32)
    effect = np.zeros_like(counts)
    for index, slope in enumerate(slopes.T):
        values = planned[..., index]
        known = counts * ~np.isnan(values)
        values = np.nan_to_num(values)
        usual[index] = weighted(recent, values * known) / (weighted(recent, known) + TINY)
        effect += slope * (values - usual[index]) * known
    return usual, effect


def _smoothed(amounts: Floats, counts: Floats, span: float) -> tuple[Floats, Floats, Floats]:
    """The level at each rate, how far to trust each, and the error of the best."""
    kept = 1 - np.minimum(RATES, 0.999)[:, None, None]
    sums, totals, errors = np.zeros((3, len(RATES), *amounts.shape[1:]), np.float32)
    tested, begun = np.zeros((2, *amounts.shape[1:]), np.float32)
    known = counts > 0
    for amount, count, is_known, weight in zip(
        amounts, counts, known, fading(4 * span, len(amounts)) + 1e-9, strict=True
    ):
        trial = begun * is_known * weight
        errors += trial * (amount - count * sums / (totals + TINY)) ** 2
        tested += trial
        keep = np.where(is_known, kept, 1)
        sums, totals = keep * sums + amount, keep * totals + count
        begun = np.maximum(begun, is_known)
    lowest = errors.min(axis=0)
    trust = ((lowest + TINY) / (errors + TINY)) ** np.clip(known.sum(axis=0) / 3, 1, 10)
    noise = np.sqrt(lowest / (tested + TINY))
    return sums / (totals + TINY), (trust / trust.sum(axis=0)).astype(np.float32), noise


def _growths(
    amounts: Floats, counts: Floats, span: float, multiplies: bool
) -> tuple[Floats, Floats, Floats]:
    """Slopes of weighted straight lines; then the mean steps, as far as they exceed their noise."""
    weights = np.array([fading(memory * span, len(amounts)) for memory in MEMORIES])
    time = np.arange(1 - len(amounts), 1, dtype=np.float32)
    total = weighted(weights, counts) + TINY
    when, mean = weighted(weights * time, counts) / total, weighted(weights, amounts) / total
    variance = weighted(weights * time**2, counts) / total - when**2
    slopes = (weighted(weights * time, amounts) / total - when * mean) / (np.abs(variance) + 0.5)
    squares = weighted(weights, amounts**2 / np.maximum(counts, 0.1)) / total
    spread = np.maximum(squares - mean**2, 0)
    fit = np.clip(slopes**2 * variance / (spread + 1e-7), 0, 1)
    if multiplies:
        slopes = slopes / np.maximum(mean - 0.5 * slopes * when, np.maximum(mean / 2, 0.05))
        slopes = slopes.clip(-1 / span, 1 / span)
    return np.concatenate([slopes, (slopes * fit)[1:]]), fit[-1], np.sqrt(spread[1])


def _shared(growths: Floats, noise: Floats, history: Floats, groups: list[Indexes]) -> Floats:
    """The mean over the groups that a series is in; a quiet series counts more."""
    weight = (history > 2) / (noise + np.median(noise, axis=-1, keepdims=True) + 1e-4)
    means = [
        (group_sums(growths * weight, codes) / (group_sums(weight, codes) + TINY))[..., codes]
        for codes in groups
    ]
    return np.mean(means or [growths], axis=0)
