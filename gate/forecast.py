"""Whether a forecast goes live.

A stale origin is itself an error, so newer periods go live if they are sound. Only another recipe
must hold its own, at the same origins.
"""

from dataclasses import dataclass

import numpy as np

from ..bundle.bundle import Bundle
from ..models.family import Floats
from ..models.forecasting.backtest import Backtested
from ..models.forecasting.edges import COMPARED, LEAP, leaps
from ..models.forecasting.panel import TINY, Cells
from ..models.forecasting.rules import RULES
from ..models.metrics.paired import describe
from ..spec.results import Change, Comparison, Evaluation, Verdict
from ..spec.table import Alert

LEAST_CHANGE = 1.5  # a factor: outcomes that are nearer to what was expected are sound
LARGEST_CHANGE = 7  # beyond it, it is a change of unit or a broken feed
WIDER = 2  # times an interval's reach, or the worst miss of a backtest's total
MOST_FAR = 0.25  # of the outcomes, or of the series
MOST_WORSE, MOST_WORSE_ON_SAME_DATA = 0.05, 0.01
FEWEST_CELLS = 20
LEAST_COVERAGE, LARGEST_BIAS = 0.8, 0.1


@dataclass(frozen=True)
class Surprise:
    text: str
    factor: float  # their total over what was expected
    rows: int
    is_of_the_past: bool = False

    @property
    def may_be_real(self) -> bool:
        return not self.is_of_the_past and 1 / LARGEST_CHANGE < self.factor < LARGEST_CHANGE


@dataclass(frozen=True)
class Rival:
    """The champion."""

    version: int
    duel: Comparison | None  # of the two recipes, where they differ
    is_comparable: bool
    same_data: bool
    surprise: Surprise | None
    borne_out: int | None  # a refused version that learnt the surprise, and foresaw what came next
    hold: str | None


def decide(evaluation: Evaluation, rival: Rival | None, accept_data: bool) -> Verdict:
    assert evaluation.backtest
    skill = evaluation.backtest.against_rule
    objection = rival and _objection(rival, accept_data)
    return Verdict(
        promote=not objection,
        reason=objection or f"{_approval(rival)} {_skill(evaluation)}",
        champion=rival.version if rival else None,
        against_baseline=skill,
        against_champion=rival.duel if rival else None,
        champion_refitted=bool(rival and rival.duel),
        change=_change(rival) if rival else None,
    )


def over_forecast(alone: Verdict, champion: Bundle, accept_data: bool) -> Verdict:
    """For a model of single rows, which was judged `alone`: it has no origins to meet at."""
    reason = f"It models single rows, and version {champion.version} is a forecast."
    if not alone.promote:
        reason = alone.reason
    elif not accept_data:
        reason += " They cannot be compared. Pass --accept-data if the change is meant."
    changes = {"promote": alone.promote and accept_data, "champion": champion.version}
    return alone.model_copy(update=changes | {"reason": reason})


def same_series(ours: Bundle, theirs: Bundle) -> bool:
    """Whether both forecast the same thing, by the same series and periods."""

    def kind(bundle: Bundle) -> tuple:
        recipe = bundle.recipe
        period = recipe.forecast and (recipe.forecast.calendar.name, recipe.time)
        return bundle.target.column, period, list(recipe.segment_by)

    return kind(ours) == kind(theirs)


def periods_on(ours: Bundle, theirs: Bundle) -> int:
    """By how many periods `ours` reaches further."""
    return ours.forecast.panel.periods + _shift(ours, theirs) - theirs.forecast.panel.periods


def surprise(ours: Bundle, theirs: Bundle, planned: Floats) -> Surprise | None:
    """How our outcomes contradict the other version's past, or its forecast of our new periods.

    `planned` is our panel's plan as the other reads it.
    """
    panel, served, shift = ours.forecast.panel, theirs.forecast, _shift(ours, theirs)
    places = {label: place for place, label in enumerate(theirs.recipe.segments)}
    own = np.array([places.get(label, -1) for label in ours.recipe.segments])
    period, series = np.nonzero(~np.isnan(panel.y) & (own >= 0))
    y, now = panel.y[period, series], served.panel.periods
    cells = Cells(own[series], np.full(len(y), now), period + shift, planned[period, series])
    is_old = (cells.period >= 0) & (cells.period < now)
    was = served.panel.y[cells.period[is_old], cells.series[is_old]]
    if rewritten := _rewritten(y[is_old], was, ours, theirs):
        return rewritten
    has_ended = ours.forecast.ended[own >= 0] & ~served.ended[own[own >= 0]]
    if (lost := has_ended.sum()) > max(MOST_FAR * (~served.ended).sum(), 1):
        text = f"{lost:,} of the series that version {theirs.version} forecast have no new rows"
        return Surprise(text, float(1 - lost / (~served.ended).sum()), int(np.sum(~is_old)))
    new = cells.take(cells.period >= now)
    y, (middle, low, high) = y[cells.period >= now], served.planned.forecast(new)
    reach = np.where(y > middle, high, low) - middle
    is_far = (np.abs(y - middle) > WIDER * np.abs(reach)) & (_factor(y, middle) > LEAST_CHANGE)
    newest = new.distance >= new.distance.max(initial=0) * 2 / 3
    for which, chosen in (("new", slice(None)), ("newest", newest)):
        factor = _factor(y[chosen], middle[chosen], True)
        size = (
            float(factor if y[chosen].sum() > middle[chosen].sum() else 1 / factor),
            len(y[chosen]),
        )
        expected = f"version {theirs.version}'s forecast of them"
        if factor > max(LEAST_CHANGE, theirs.manifest.swing**WIDER):
            totals = f"add up to {_total(y[chosen])}, and {expected} to {_total(middle[chosen])}"
            return Surprise(f"The {which} periods {totals}", *size)
        if len(y[chosen]) >= FEWEST_CELLS and (share := is_far[chosen].mean()) > MOST_FAR:
            far = f"In the {which} periods, {share:.0%} of the outcomes are far from {expected}"
            return Surprise(far, *size)
    return _leapt(ours, now - shift, float(y.sum() / (middle.sum() + TINY)), len(y))


def swing_of(tested: Backtested) -> float:
    """The largest factor by which a backtest missed the total of one period, but for a rare few."""
    factors = [np.ones(1)]
    for stretch in (tested.earlier, tested.later):
        if tested.served.algorithm in stretch.forecasts:
            cells, (middle, _, _) = stretch.cells, stretch.forecasts[tested.served.algorithm]
            totals = np.unique(cells.origin << 32 | cells.period, return_inverse=True)[1]
            actual, expected = (np.bincount(totals, one) for one in (stretch.actual, middle))
            factors.append(_factor(actual, expected))
    return float(min(np.quantile(np.concatenate(factors), 0.95), LARGEST_CHANGE**0.5))


def quality_alerts(evaluation: Evaluation, unnamed: list[str]) -> list[Alert]:
    """`unnamed` are the columns that count as planned although nobody said so."""
    assert evaluation.backtest
    figures, skill, found = evaluation.metrics, evaluation.backtest.against_rule, []
    if skill.low > 0:
        found.append(f"At the later origins, a rule of thumb did better ({describe(skill)}).")
    if (coverage := figures["coverage"]) is not None and coverage < LEAST_COVERAGE:
        found.append(
            f"Its 90% intervals held {coverage:.0%} of the outcomes in the backtest. Those that "
            "are served have been widened, but may still be too narrow."
        )
    if abs(bias := figures["bias"] or 0) > LARGEST_BIAS:
        found.append(f"In the backtest it ran {abs(bias):.0%} too {'high' if bias > 0 else 'low'}.")
    alerts = [Alert(kind="quality", columns=[], message=message) for message in found]
    if unnamed and (without := evaluation.backtest.unplanned):
        wapes = (f"{one.metrics['wape'] or 0:.1%}" for one in (evaluation, without))
        message = (
            f"{', '.join(map(repr, unnamed))} count{'s' * (len(unnamed) == 1)} as known ahead. "
            "The WAPE is {} with that, and {} without. ".format(*wapes)
        ) + "If a column is known only afterwards, name the others with --planned, or --ignore it."
        alerts.append(Alert(kind="leakage", columns=unnamed, message=message))
    return alerts


def _objection(rival: Rival, accept_data: bool) -> str | None:
    version, duel = f"version {rival.version}", rival.duel
    most = MOST_WORSE_ON_SAME_DATA if rival.same_data else MOST_WORSE
    if duel and (duel.low > 0 or duel.change > most):
        return (
            f"At the same origins, its recipe is worse than that of {version} ({describe(duel)})."
        )
    if accept_data:
        return None
    if not rival.is_comparable:
        return (
            f"It cannot be compared with {version}, which has other series, periods or columns. "
            "Pass --accept-data if the change is meant."
        )
    if rival.surprise and not rival.borne_out:
        wait = "If later periods bear that out, they go live by themselves. "
        wait *= rival.surprise.may_be_real
        return f"{rival.surprise.text}. {wait}Check the data, or pass --accept-data."
    return rival.hold


def _change(rival: Rival) -> Change | None:
    if not (rival.surprise and rival.borne_out):
        return None
    message = (
        f"{rival.surprise.text}. The change is real: version {rival.borne_out} learnt it, and "
        "foresaw the periods since."
    )
    return Change(factor=rival.surprise.factor, rows=rival.surprise.rows, message=message)


def _approval(rival: Rival | None) -> str:
    if not rival:
        return "There was no champion."
    if change := _change(rival):
        return change.message
    if duel := rival.duel:
        standing = "better than" if duel.high < 0 else "as good as"
        return f"At the same origins, it is {standing} version {rival.version} ({describe(duel)})."
    if rival.surprise or not rival.is_comparable:
        return "Its data was accepted as it is."
    return f"Its data is in line with what version {rival.version} knew and forecast."


def _skill(evaluation: Evaluation) -> str:
    assert evaluation.backtest
    skill = evaluation.backtest.against_rule
    if evaluation.algorithm in RULES:
        return "No model beat a rule of thumb, so the rule is served."
    standing = "beats" if skill.high < 0 else "does not clearly beat"
    return f"It {standing} the best rule of thumb ({describe(skill)})."


def _total(values: Floats) -> str:
    return f"{float(f'{values.sum():.4g}'):,.15g}"


def _shift(ours: Bundle, theirs: Bundle) -> int:
    """What turns the number of one of our periods into theirs."""
    last = np.array([ours.forecast.panel.periods - 1])
    calendars = ours.recipe.series.calendar, theirs.recipe.series.calendar
    return int((calendars[1].periods(calendars[0].times(last)) - last)[0])


def _factor(y: Floats, expected: Floats, in_all: bool = False) -> Floats:
    """The larger over the smaller, where both are positive."""
    gap, sizes = y - expected, (np.abs(y), np.abs(expected))
    if in_all:
        gap, sizes = gap.sum(), (sizes[0].sum(), sizes[1].sum())
    return 1 + np.abs(gap) / (np.minimum(*sizes) + TINY)


def _leapt(ours: Bundle, origin: int, factor: float, rows: int) -> Surprise | None:
    """Series that have left their range for good, if that is not common in these series."""
    y = ours.forecast.panel.y
    if not 0 < origin < len(y):
        return None
    is_known = ~np.isnan(y[origin:])
    leapt = np.flatnonzero((leaps(y, origin) == is_known).all(axis=0) & is_known.any(axis=0))
    earlier = range(max(origin - COMPARED, 1), origin) if len(leapt) else ()
    if len(leapt) <= 2 * max((leaps(y[: one + 1], one).sum() for one in earlier), default=0):
        return None
    others = f" and {len(leapt) - 1:,} more" * (len(leapt) > 1)
    names = f"{ours.recipe.segment_labels[leapt[0]]!r}{others}"
    text = f"The new periods are {LEAP} times beyond the earlier range in {names}"
    return Surprise(text, factor, rows)


def _rewritten(y: Floats, was: Floats, ours: Bundle, theirs: Bundle) -> Surprise | None:
    """A revision is smaller than a forecast's error. A past that became easier was mended."""
    y, was = y[~np.isnan(was)], was[~np.isnan(was)]
    factor = float(_factor(y, was, True))
    before, now = (one.manifest.record.mean**0.5 for one in (theirs, ours))
    is_revision = np.sum((y - was) ** 2) <= len(y) * before**2
    if factor < LEAST_CHANGE and (is_revision or now <= 1.1 * before):
        return None
    share = np.mean(~np.isclose(y, was))
    text = f"{share:.0%} of the outcomes that version {theirs.version} knew have changed"
    totals = f"add up to {_total(y)} against {_total(was)}"
    return Surprise(f"{text}, and {totals}", factor, len(y), is_of_the_past=True)
