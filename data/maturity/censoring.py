"""Young rows whose slow outcomes are missing: they are still open, or not in the table at all."""

from typing import NamedTuple

import numpy as np

from ...models.rows import Floats

TOLERATED = 0.02  # the share of outcomes that may still be out
SURE = 4.0  # standard errors
LEAST_ROWS = 20


class Censoring(NamedTuple):
    wait: float  # the age from which nearly all outcomes are in
    share: float  # of the younger rows' outcomes, that are out


def by_open_rows(age: Floats, is_open: Floats) -> Censoring | None:
    """Where more of the young rows are open than of the oldest, some of which never close."""
    ages, place, rows = np.unique(age, return_inverse=True, return_counts=True)
    opened = np.bincount(place, is_open)
    # Rows from before the first outcome show nothing of how long one takes.
    oldest = (age >= np.quantile(age[is_open == 0], 0.75)) & (age <= age[is_open == 0].max())
    usual = is_open[oldest].mean()
    noise = np.sqrt(usual * (1 - usual) / oldest.sum())
    excess = np.cumsum(opened - rows * (usual + max(TOLERATED, 2 * noise)))
    young = int(excess[ages < age[oldest].min()].argmax()) + 1 if oldest.mean() < 1 else 0
    count = rows[:young].sum()
    if not count:
        return None
    share = opened[:young].sum() / count
    joint = (share * count + usual * oldest.sum()) / (count + oldest.sum())
    error = np.sqrt(joint * (1 - joint) * (1 / count + 1 / oldest.sum()))
    # A backlog from some months ago is not a matter of age.
    rises = is_open[age <= np.median(age[age < ages[young]])].mean() >= share
    return Censoring(ages[young], share) if rises and share - usual > SURE * error else None


def by_durations(age: Floats, duration: Floats) -> Censoring | None:
    """Where no row ends after one day, the export's, though the older rows say that many would."""
    known = duration >= 0
    if known.mean() < 0.9 or known.sum() < 5 * LEAST_ROWS:
        return None
    age, duration = age[known], duration[known]
    is_old, ends = age >= np.median(age), duration - age
    usual, export = np.sort(duration[is_old]), np.quantile(ends, 0.999, method="higher")
    # Durations that have merely shrunk leave no slow row among the last to end.
    keeps_ending = duration[ends >= np.quantile(ends, 0.95)].mean() >= 0.75 * usual.mean()
    if export > np.median(usual) or not keeps_ending:
        return None
    wait = float(np.quantile(usual, 1 - TOLERATED) - export)
    # Nor do the very youngest rows end anywhere near that day, where the outcome has only fallen.
    if ends[age <= max(wait / 4, age.min())].max() < export - usual.std() / 4:
        return None
    too_slow = 1 - usual.searchsorted(export + age[age < wait], side="right") / len(usual)
    if too_slow.sum() < max(LEAST_ROWS, 0.005 * len(age)):
        return None
    return Censoring(wait, too_slow.mean())


def biases(age: Floats, outcomes: Floats, wait: float) -> bool:
    """Whether the young outcomes that are in differ from the older. A column for each class."""
    youth, older = 1 - age[age < wait] / wait, outcomes[age >= wait]
    if not len(youth) or not len(older):
        return False
    gap = youth @ outcomes[age < wait] / youth.sum() - older.mean(axis=0)
    error = older.std(axis=0) * np.sqrt((youth @ youth) / youth.sum() ** 2 + 1 / len(older))
    return bool((np.abs(gap) > 2 * error).any())
