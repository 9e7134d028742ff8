"""Young rows that say "nothing yet" as if it were an outcome: not churned, or 0 spent.

Their mark is that what happens dies away to about nothing at the newest row. A world that has
changed settles at another level instead, and a season has fallen as far before.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...models.rows import Floats

SURE = 8.0  # in log-likelihood, as are the next two
CLOSE = 1.0  # fits so near to the best are as believable
PRICE = 1.0  # of the level to which a real change is fitted
MARGIN = 1.5  # over the worst earlier fall
LEAST_ROWS = 5
LEAST_HISTORY = 60  # rows
BINS = 120
LOOKBACKS = (1, 4, 16)  # the newest 1/n of the rows: an earlier change must not hide a fade
# The share of outcomes that are in, by the row's age as a share of the wait.
CURVES = (
    lambda part: np.minimum(part, 1),
    lambda part: -np.expm1(-3.5 * part),
    lambda part: -np.expm1(-3.5 * part**2),
    lambda part: -np.expm1(-3.5 * np.minimum(part, 9) ** 4),
)
# What is left at the newest row.
FADED, CHANGED = (0.0, 1 / 7), (0.3, 0.45, 0.6, 0.8)


class Fade(NamedTuple):
    wait: float  # the age from which nearly all outcomes are in
    clear: float  # the age up to which the rate is most clearly too low


@dataclass(frozen=True)
class _Counts:
    """By age, the youngest first."""

    age: Floats
    rows: Floats
    size: Floats  # the rows, or their exposure
    events: Floats
    dispersion: float | None  # None where each row is an event or not

    def likelihood(self, size: Floats, events: Floats, rate: Floats) -> Floats:
        rate = np.clip(rate, 1e-300, None if self.dispersion else 1 - 1e-12)
        if self.dispersion:
            return (events * np.log(rate) - size * rate) / self.dispersion
        return events * np.log(rate) + (size - events) * np.log1p(-rate)

    def fall(self, young: tuple[Floats, Floats], old: tuple[Floats, Floats]) -> Floats:
        """How surely the first (size, events) has a lower rate than the second."""
        both = (young[0] + old[0], young[1] + old[1])
        apart, before, joint = (self.likelihood(n, e, e / n) for n, e in (young, old, both))
        return np.where(young[1] / young[0] < old[1] / old[0], apart + before - joint, 0)

    def newest(self, rows: float) -> "_Counts":
        """In bins that widen with age."""
        ends = self.rows.cumsum().searchsorted(np.geomspace(1, rows, BINS)) + 1
        ends = np.unique(np.minimum(ends, len(self.age)))
        starts = np.append(0, ends[:-1])
        parts = (self.rows, self.size, self.events)
        sums = (np.add.reduceat(part[: ends[-1]], starts) for part in parts)
        rows_in, size, events = sums
        return _Counts(self.age[starts], rows_in, size, events, self.dispersion)


def find_fade(age: Floats, events: Floats, size: Floats | None = None) -> Fade | None:
    """`events` is 0 or 1 for each row; or an amount, and then `size` is each row's exposure."""
    dispersion = None
    if size is not None:
        events = np.clip(events, 0, None)
        rate = events.sum() / size.sum()
        if not rate or not (dispersion := np.sum((events - rate * size) ** 2) / events.sum()):
            return None
    ages, place = np.unique(age, return_inverse=True)
    rows, sizes, sums = (np.bincount(place, part).astype(float) for part in (None, size, events))
    counts = _Counts(ages, rows, sizes, sums, dispersion)
    for rows_back in (len(age) / part for part in LOOKBACKS):
        if rows_back >= LEAST_HISTORY and (fade := _fade(counts.newest(rows_back), counts)):
            return fade
    return None


def _fade(bins: _Counts, history: _Counts) -> Fade | None:
    if len(bins.age) < 2:
        return None
    rows, size, events = (part.cumsum() for part in (bins.rows, bins.size, bins.events))
    young, old = (size[:-1], events[:-1]), (size[-1] - size[:-1], events[-1] - events[:-1])
    falls = bins.fall(young, old) * (rows[:-1] >= LEAST_ROWS)
    clearest = int(falls.argmax())
    if falls[clearest] < max(SURE, _usual_swing(history, size[clearest], events[clearest])):
        return None
    flat = bins.likelihood(size[-1], events[-1], events[-1] / size[-1])
    waits = np.geomspace(bins.age[min(3, len(bins.age) - 1)], 3 * bins.age[-1], 50)
    changed = max(falls[clearest] + flat - PRICE, _fits(bins, waits, CHANGED).max())
    # An amount that is merely far smaller is a change of unit, which the contract stops.
    left = 0 if bins.dispersion else FADED[-1]
    sudden = np.where(young[1] / young[0] <= left * old[1] / old[0], falls + flat, -np.inf)
    gradual = _fits(bins, waits, FADED) if len(bins.age) > 3 else np.full(len(waits), -np.inf)
    best = max(sudden.max(), gradual.max())
    if best < changed:
        return None
    # The bin in which a sudden fall ends may hold rows of both kinds, so it waits too.
    ends = np.append(bins.age[2:], bins.age[-1])
    believable = [*ends[sudden >= best - CLOSE], *waits[gradual >= best - CLOSE]]
    return Fade(float(max(believable)), float(bins.age[clearest + 1]))


def _fits(bins: _Counts, waits: Floats, floors: tuple[float, ...]) -> Floats:
    """For each wait, the likelihood of the best curve that rises from one of the floors."""
    ends = np.append(bins.age[1:], 2 * bins.age[-1] - bins.age[-2])
    parts = (bins.age + ends) / 2 / waits[:, None]
    shares = np.array([low + (1 - low) * curve(parts) for curve in CURVES for low in floors])
    rates = shares * bins.events.sum() / (shares @ bins.size)[..., None]
    return np.asarray(bins.likelihood(bins.size, bins.events, rates).sum(axis=-1).max(axis=0))


def _usual_swing(history: _Counts, width: float, young_events: float) -> float:
    """What a fall must exceed, going by older stretches against the rows before each of them."""
    size, events = (np.append(0, part.cumsum()) for part in (history.size, history.events))
    rate, first, width = young_events / width, width, min(width, (size[-1] - width) / 6)
    starts = np.linspace(first, size[-1] - 2 * width, min(int(8 * size[-1] / width), 20_000))
    edges = np.array([starts, starts + width, np.minimum(starts + 9 * width, size[-1])])
    sizes, counts = np.diff(edges, axis=0), np.diff(np.interp(edges, size, events), axis=0)
    falls = history.fall((sizes[0], counts[0]), (sizes[1], counts[1]))
    earlier, before = counts / sizes
    was_as_low = (earlier <= np.maximum(rate, FADED[-1] * before)) & (falls >= SURE)
    return np.inf if was_as_low.any() else MARGIN * float(falls.max())
