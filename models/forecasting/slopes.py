"""What each planned input does to each series: first in all, then in its like, then in itself."""

import numpy as np

from ..family import Floats
from .cycles import YEAR
from .panel import TINY, Panel, group_sums, groupings
from .seasons import find_seasons, moving_sum

STEPS = 4
REACH = 8  # periods on each side, whose mean a period is compared with
PERIODS = 400
CALENDAR_SLOPE = 0.1  # the most: whatever else happened at Easter is not its effect
DOUBT = 0.3  # how far a group's slope may be from the common one, as a share of that


def planned_slopes(panel: Panel) -> Floats:
    """(series, inputs). Only departures from a series' level at the time count as evidence."""
    periods = np.arange(panel.periods)[-PERIODS:]
    planned = panel.with_calendar(panel.planned[periods], periods[:, None])
    slopes = np.zeros(planned.shape[1:], np.float32)
    if not slopes.size:
        return slopes
    known = (~np.isnan(panel.y[periods])).astype(np.float32)
    y, x = np.nan_to_num(panel.y[periods]), _departures(planned, known)
    size = np.abs(y).sum(axis=0) / (known.sum(axis=0) + TINY) + TINY
    amounts, counts = y, known
    of_calendar = CALENDAR_SLOPE if panel.multiplies else np.inf
    if len(periods) * panel.calendar.days < 2 * YEAR:
        of_calendar = 0
    everyone, *finer = groupings(panel.likes) or [np.zeros(1, np.intp)]
    groups = [everyone, *finer, *[np.arange(panel.series)] * (panel.series > 1)]
    parts = np.zeros((len(groups), *slopes.shape))
    for step in range(STEPS):
        if step == STEPS // 2:  # the seasons show once the larger effects are out
            effect = np.einsum("tsp,sp->ts", x, slopes).clip(
                *[-5, 5] if panel.multiplies else [None] * 2
            )
            plain = (y * np.exp(-effect) if panel.multiplies else y - effect * known) / size
            window = plain[:, None].astype(np.float32), known[:, None]
            _, adjusted, counted = find_seasons(panel, *window, periods[-1:] + 1)
            amounts, counts = y + (adjusted[:, 0] - window[0][:, 0]) * size, counted[:, 0]
        gram, gradient = _evidence(amounts, counts, x, slopes, panel.multiplies)
        gradient += np.einsum("spq,sq->sp", gram, slopes)
        for place, codes in [*enumerate(groups)] * 2:
            others = parts.sum(axis=0) - parts[place]
            left = group_sums((gradient - np.einsum("spq,sq->sp", gram, others)).T, codes).T
            summed = group_sums(gram.T, codes).T
            typical = np.abs(parts[0, 0]) + 0.1 * np.abs(parts[0, 0]).max() + TINY
            penalty = 1 / (DOUBT * typical) ** 2 if place else 1e-3 * summed[0].diagonal() + TINY
            solved = np.linalg.solve(summed + np.diag(penalty), left[..., None])[..., 0]
            parts[place] = solved[codes]
        slopes = parts.sum(axis=0).astype(np.float32)
        slopes[:, panel.inputs :] = slopes[:, panel.inputs :].clip(-of_calendar, of_calendar)
    return slopes


def _departures(planned: Floats, known: Floats) -> Floats:
    given = known[..., None] * ~np.isnan(planned)
    values = np.nan_to_num(planned) * given
    return (values - moving_sum(values, REACH) / (moving_sum(given, REACH) + TINY)) * given


def _evidence(
    y: Floats, known: Floats, x: Floats, slopes: Floats, multiplies: bool
) -> tuple[Floats, Floats]:
    """Each series' curvature and gradient of its likelihood, in units of its own noise."""
    effect = np.einsum("tsp,sp->ts", x, slopes)
    factor = np.exp(effect.clip(-5, 5)) if multiplies else 1
    plain = y / factor if multiplies else (y - effect) * known
    level = moving_sum(plain, REACH) / (moving_sum(known, REACH) + TINY)
    weight, missed = known, plain - level * known
    if multiplies:
        weight = known * (level > 0)
        missed = np.minimum(missed / np.where(weight > 0, level * known, 1), 10) * (weight > 0)
    noise = (weight * missed.astype(float) ** 2).sum(axis=0) / ((weight > 0).sum(axis=0) + TINY)
    # Neighbouring periods and series err alike, so each is worth less than it seems.
    weight = weight / (2 * (noise + 0.1 * noise.mean() + TINY))
    by_series = (x * weight[..., None]).transpose(1, 2, 0)
    return by_series @ x.transpose(1, 0, 2), np.einsum("spt,ts->sp", by_series, missed)
