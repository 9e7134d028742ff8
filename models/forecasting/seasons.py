"""A season, as far as the cycles of a window agree on it: first what series share, then their own.

Windows are (periods, origins, series). A season is a deviation from the level: a share of it where
effects multiply, and else an amount.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..family import Floats
from ..rows import Indexes
from .breaks import LEAST_CYCLES, are_shut, cycles_since_break
from .cycles import Cycle
from .panel import TINY, Panel, group_sums, groupings, weighted, window_periods

FADING = np.array([0.95, 0.8, 0.55], np.float32)  # a cycle's weight, beside that of the next
CYCLES = 10  # that a season is read from
UNTESTED = 0.7  # of what only one cycle shows, the share that is taken for noise
STANDS_OUT = 4  # times its noise: a holiday is believed although the rest of the year is flat
SCATTER = 4  # times the noise: a phase whose cycles disagree by more is in doubt
UNCONFIRMED = 1  # the largest deviation that is believed at its first coming
AMPLITUDE_DOUBT = 0.3  # the variance of how strongly a series follows its group's season


@dataclass(frozen=True)
class Season:
    """Each is (phases, origins, series)."""

    best: Floats
    shared: Floats  # the part of `best` that comes from other series
    steady: Floats  # the series' own deviations over many cycles, as they are
    lately: Floats  # and over the last few


def find_seasons(
    panel: Panel, amounts: Floats, counts: Floats, origins: Indexes
) -> tuple[list[Season], Floats, Floats]:
    """Also the window without them. A level is a sum of `amounts` over a sum of `counts`."""
    periods, groups, seasons = window_periods(origins, len(amounts)), groupings(panel.likes), []
    for cycle in panel.cycles:
        phases, own = cycle.phases(periods), slice(-max(CYCLES * cycle.length, 140), None)
        if origins.max() <= cycle.length:
            seasons.append(Season(*np.zeros((4, cycle.size, *amounts.shape[1:]), np.float32)))
            continue
        found, kept = _season(
            amounts[own], counts[own], phases[own], cycle, groups, panel.multiplies
        )
        if kept is not None:  # before its break, a phase says nothing of today's level
            ages = np.arange(len(amounts))[::-1, None, None] // cycle.length
            is_current = ages < kept[phases, np.arange(len(origins))]
            amounts, counts = amounts * is_current, counts * is_current
        # From less than a cycle, a season cannot be told from growth.
        found *= (origins > cycle.length)[:, None]
        seasons.append(Season(*found))
        seasonal = seasons[-1].best[phases, np.arange(len(origins))]
        if panel.multiplies:
            counts = counts * np.maximum(1 + seasonal, 0.01)
        else:
            amounts = amounts - seasonal * counts
    return seasons, amounts, counts


def _season(
    amounts: Floats,
    counts: Floats,
    phases: Indexes,
    cycle: Cycle,
    groups: list[Indexes],
    multiplies: bool,
) -> tuple[Floats, Floats | None]:
    """Also how many cycles of each phase still count, if some series' season has a break."""
    deviation, weight = _deviations(amounts, counts, cycle.nearby or cycle.length, multiplies)
    fold, kept = _folding(phases, cycle.size), None
    is_long = len(amounts) >= 2 * LEAST_CYCLES * cycle.length and not cycle.nearby
    if is_long:
        since = cycles_since_break(folded := fold(deviation), fold(weight))
        if (since < len(folded)).any():
            kept = np.where(since < len(folded), since, np.inf)
            # The phases are shares of one whole, so a break in one moves them all.
            weight *= np.arange(len(weight))[::-1, None, None] // cycle.length < kept.min(axis=0)
    if multiplies:
        highest = _confirmed(fold(deviation * (weight > 0)))[phases, np.arange(phases.shape[1])]
        deviation = np.minimum(deviation, highest)
    bands = [deviation]
    if cycle.is_smooth:
        reach = round(cycle.length / 20)
        smooth = moving_sum(deviation * weight, reach) / (moving_sum(weight, reach) + TINY)
        bands = [smooth, deviation - smooth]
    found = sum(_band(fold(band), fold(weight), _roughness(band, weight), groups) for band in bands)
    if multiplies and is_long:
        is_known = fold(counts) > 0
        found = np.where(are_shut(is_known & (fold(amounts) == 0), is_known), -1, found)
    return np.maximum(found, -1) if multiplies else np.asarray(found), kept


def moving_sum(values: Floats, reach: int) -> Floats:
    """Over `reach` periods on each side."""
    sums = np.empty((len(values) + 2 * reach + 1, *values.shape[1:]))
    sums[: reach + 1] = 0
    np.cumsum(values, axis=0, out=sums[reach + 1 : reach + 1 + len(values)])
    sums[reach + 1 + len(values) :] = sums[reach + len(values)]
    return (sums[2 * reach + 1 :] - sums[: len(values)]).astype(np.float32)


def _deviations(
    amounts: Floats, counts: Floats, length: int, multiplies: bool
) -> tuple[Floats, Floats]:
    """From the mean of the cycle around each period, with their weights."""
    half = length // 2

    def around(values: Floats) -> Floats:
        sums = moving_sum(values, half)
        if length % 2 == 0:  # the two ends are the same phase
            sums[half:] -= values[:-half] / 2
            sums[:-half] -= values[half:] / 2
        return sums

    filled = around(counts)
    level = around(amounts) / (filled + TINY)
    # The newest half cycle has no whole cycle around it, so the level carries on as it went.
    last = max(len(level) - 1 - half, 0)
    before = max(last - length, 0)
    is_whole = filled[before] > 0.7 * filled[last]
    slope = np.where(is_whole, level[last] - level[before], 0) / max(last - before, 1)
    steps = np.arange(1, len(level) - last, dtype=np.float32)[:, None, None]
    level[last + 1 :], filled[last + 1 :] = level[last] + steps * slope, filled[last]
    weight = counts * np.minimum(filled / (0.9 * filled.max(axis=0) + TINY), 1) ** 3
    weight *= (counts > 0).argmax(axis=0) < len(counts) - length  # or it has no whole cycle
    if not multiplies:
        return amounts - level * counts, weight
    level[last + 1 :] = np.maximum(level[last + 1 :], level[last] / 2)
    deviation = amounts / np.maximum(level * counts, 1e-6) - 1
    return deviation, weight * level / (level + 0.2)


def _folding(phases: Indexes, size: int) -> Callable[[Floats], Floats]:
    """From a window to (cycles, phases, origins, series), the oldest first; 0 where it has none."""
    origins = np.broadcast_to(np.arange(phases.shape[1]), phases.shape)
    keys = (origins * size + phases).ravel()
    order = np.argsort(keys, kind="stable")
    later = np.empty_like(order)
    later[order] = keys[order].searchsorted(keys[order], "right") - np.arange(len(keys)) - 1
    cycles = later.max() - later.reshape(phases.shape)

    def fold(values: Floats) -> Floats:
        folded = np.zeros((later.max() + 1, size, *values.shape[1:]), np.float32)
        folded[cycles, phases, origins] = values
        return folded

    return fold


def _confirmed(deviation: Floats) -> Floats:
    """The most that is believed of each phase: a spike must have come twice, about there."""
    highest, second = np.zeros((2, *deviation.shape[1:]), np.float32)
    for cycle in deviation:
        highest, second = np.maximum(highest, cycle), np.maximum(second, np.minimum(highest, cycle))
    beside = np.maximum(np.roll(highest, 1, axis=0), np.roll(highest, -1, axis=0))
    return UNCONFIRMED + 1.5 * np.maximum(second, beside)


def _band(deviation: Floats, weight: Floats, roughness: Floats, groups: list[Indexes]) -> Floats:
    shared = np.zeros(deviation.shape[1:], np.float32)
    precision = weight / (roughness + np.median(roughness, axis=-1, keepdims=True) + 1e-6)
    for codes in groups:
        total = group_sums(precision, codes)
        mean = group_sums((deviation - shared) * precision, codes) / (total + TINY)
        believed, _, _ = _believed(mean, total / (total.max(axis=(0, 1)) + TINY))
        shared += (believed * (np.bincount(codes) > 1))[..., codes].astype(np.float32)
    if groups:
        doubt = roughness / AMPLITUDE_DOUBT + 1e-6
        agreement = ((weight * deviation).sum(axis=0) * shared).sum(axis=0)
        shared *= (agreement + doubt) / ((weight.sum(axis=0) * shared**2).sum(axis=0) + doubt)
    own, steady, lately = _believed(deviation - shared, weight)
    return np.array([shared + own, shared, shared + steady, shared + lately])


def _roughness(deviation: Floats, weight: Floats) -> Floats:
    """The noise, if the season moves little from one period to the next."""
    both = weight[1:] * weight[:-1]
    return (both * np.diff(deviation, axis=0) ** 2).sum(axis=0) / (2 * both.sum(axis=0) + TINY)


def _believed(deviation: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    """The phases' means, shrunk by their noise; then the steadiest and the latest, not shrunk.

    Old cycles fade at the rate that has best foretold each next cycle.
    """
    fading = FADING[:, None, None, None]
    sums, counts = np.zeros((2, len(FADING), *deviation.shape[1:]), np.float32)
    errors = np.zeros((len(FADING), *deviation.shape[2:]), np.float32)
    tested = np.zeros(deviation.shape[2:], np.float32)
    for cycle, counted in zip(deviation, weight, strict=True):
        trial = counted * np.minimum(counts[0], 1)
        missed = (trial * (cycle - sums / (counts + TINY)) ** 2).sum(axis=1)
        errors, tested = 0.85 * errors + missed, 0.85 * tested + trial.sum(axis=0)
        sums, counts = fading * sums + counted * cycle, fading * counts + counted
    means = sums / (counts + TINY)
    lowest = errors.min(axis=0)
    trust = ((lowest + TINY) / (errors + TINY)) ** np.clip(tested / 4, 1, 12)
    trust = (trust / trust.sum(axis=0))[:, None]
    mean = (trust * means).sum(axis=0)
    cycles = (trust * counts * (1 + fading) / (1 + fading ** counts[0])).sum(axis=0)
    seen = np.minimum(cycles, 1)
    share = seen / (seen.sum(axis=0) + TINY)
    usual = (share * cycles).sum(axis=0)
    # A forecast from n cycles misses by the noise, and by an nth of it again.
    measured = lowest / (1 + 1 / np.maximum(usual - 1, 1))
    untested = (share * mean**2).sum(axis=0) * UNTESTED
    noise = (measured + 2 * untested * (tested < 4)) / (tested + 2 * (tested < 4))
    # A dip that came in one cycle only, such as a holiday that moves, is no season.
    ages = FADING[0] ** np.arange(len(weight) - 1, -1, -1, dtype=np.float32)
    scatter = weighted(ages, weight * (deviation - mean) ** 2) / np.maximum(counts[0] - 1, 0.5)
    doubt = np.maximum(noise, scatter - SCATTER * noise) / (cycles + 1e-6)
    signal = (share * (mean**2 - noise / np.maximum(cycles, 0.5))).sum(axis=0)
    signal = np.maximum(np.maximum(signal, 0), mean**2 - STANDS_OUT * doubt)
    return mean * signal / (signal + doubt + TINY), means[0], means[-1]
