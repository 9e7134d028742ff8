"""The first screen of a forecast's report, in plain words."""

from typing import Any

import numpy as np

from ..advice.explain.planned import RISE, PlannedEffect
from ..models.forecasting.rules import RULES
from ..models.rows import Floats
from ..spec.results import TrainResult
from .forecast_wording import ahead, period
from .names import Names
from .opening import Opening, Weakness, against_champion, gravest, less_error, with_flaws
from .weaknesses import NOTABLE_ERROR, bias, coverage
from .wording import ALGORITHMS, listed, number, rough

NOTABLE_PART = 0.005  # of the forecast
TOLD_PLANS = 2


def forecast_opening(
    result: TrainResult, charts: dict[str, Any], effects: list[PlannedEffect], names: Names
) -> Opening:
    assert result.backtest
    total, coming = charts["groupings"][0]["lines"][0], charts["times"][charts["known"] :]
    without = result.backtest.unplanned
    weaknesses = gravest(
        bias(result, result.metrics.get("bias"), when=" with a plan" * bool(without)),
        bias(result, without.metrics.get("bias"), when=" without a plan") if without else None,
        coverage(result),
        _behind_in_total(result),
        _behind(result),
        _fading(result),
    )
    drivers = _parts(result, total, charts["part_names"], coming)
    drivers += [
        (names(effect.column), _planned_text(result, effect))
        for effect in effects[:TOLD_PLANS]
        if abs(effect.change) > NOTABLE_PART
    ]
    steps = [*_outlook(result, total, coming), *_plan_step(result)]
    steps += dict.fromkeys(weakness.step for weakness in weaknesses if weakness.step)
    steps.append(f"Retrain when a new {period(result)} comes in.")
    return Opening(_headline(result, weaknesses), _skill(result), weaknesses, drivers, steps)


def _headline(result: TrainResult, weaknesses: list[Weakness]) -> str:
    assert result.backtest
    skill, subject = result.backtest.against_rule, f"The forecast of {result.target}"
    if result.algorithm in RULES:
        return with_flaws(f"{subject} is a rule of thumb, which no model beat", weaknesses)
    if skill.high < 0:
        return with_flaws(f"{subject} has {less_error(skill)} than a rule of thumb", weaknesses)
    standing = "worse" if skill.low > 0 else "not clearly better"
    return with_flaws(f"{subject} is {standing} than a rule of thumb", weaknesses, ":")


def _skill(result: TrainResult) -> list[str]:
    assert result.backtest
    own, rule = (rough(figures.metrics["wape"]) for figures in (result, result.baseline))
    points = [
        f"Tested on the past, up to {ahead(result)} ahead, its misses came to {own} of "
        f"{result.target}. Those of the best rule of thumb "
        f"({ALGORITHMS[result.backtest.rule].lower()}) came to {rule}.",
    ]
    if without := result.backtest.unplanned:
        wape = rough(without.metrics["wape"])
        points.append(f"That is with a plan for {listed(result.planned)}. Without, it is {wape}.")
    return points + against_champion(result)


def _behind_in_total(result: TrainResult) -> Weakness | None:
    """The verdict counts each series alike, so it can hide misses in the large ones."""
    own, rule = (figures.metrics["wape"] for figures in (result, result.baseline))
    if not own or not rule or own <= NOTABLE_ERROR * rule:
        return None
    text = f"Added up, its misses were {own / rule:.1f} times those of the rule."
    return Weakness(text, "its misses add up to more")


def _behind(result: TrainResult) -> Weakness | None:
    tested = [one for one in result.segments if one.metrics["observations"]]
    behind = sorted((one for one in tested if one.gain < 0), key=lambda one: one.gain)
    if len(tested) < 2 or not behind:
        return None
    return Weakness(
        f"The rule did better in {len(behind):,} of {len(tested):,} series, most of all in "
        f"{behind[0].value}.",
        "the rule won in most series" * (2 * len(behind) > len(tested)),
    )


def _fading(result: TrainResult) -> Weakness | None:
    assert result.backtest
    near, far = (result.backtest.by_distance[place].metrics["wape"] for place in (0, -1))
    if not near or not far or far <= NOTABLE_ERROR * near:
        return None
    return Weakness(
        f"Its misses grow from {rough(near)} for the next {period(result)} to {rough(far)} at "
        f"{ahead(result)} ahead."
    )


def _parts(
    result: TrainResult, total: dict[str, Any], names: list[str], times: list[str]
) -> list[tuple[str, str]]:
    """Of the total: the level that it starts from, and how season and trend move it."""
    is_known = ~np.isnan(total["forecast"])
    if not is_known.any():
        return []
    (level, *others), when = total["parts"][:3, is_known], np.array(times)[is_known]
    found = [(names[0], f"it starts from about {number(level.mean())} a {period(result)}.")]
    least = NOTABLE_PART * np.abs(total["forecast"][is_known]).mean()
    for name, values in zip(names[1:], others, strict=False):
        peaks = {"adds": (values.argmax(), 1), "takes off": (values.argmin(), -1)}
        ends = [
            f"{way} up to {number(abs(values[place]))} ({when[place]})"
            for way, (place, sign) in peaks.items()
            if sign * values[place] > least
        ]
        if ends:
            found.append((name, f"{' and '.join(ends)}."))
    return found


def _planned_text(result: TrainResult, effect: PlannedEffect) -> str:
    change = f"{'raises' if effect.change > 0 else 'lowers'} {result.target}"
    move = f"{effect.ends[1]} in place of {effect.ends[0]}" if effect.ends else f"{RISE:.0%} more"
    return f"{move} {change} by about {rough(abs(effect.change))}."


def _plan_step(result: TrainResult) -> list[str]:
    if not (without := result.backtest and result.backtest.unplanned):
        return []
    if (without.metrics["wape"] or 0) <= (result.metrics["wape"] or 0):
        return ["Forecast without a plan: in the test, a plan did not help."]
    return [f"Give it your plan for {listed(result.planned)}, and compare plans."]


def _outlook(result: TrainResult, total: dict[str, Floats], coming: list[str]) -> list[str]:
    """An average, since a total over time would mean nothing for a price or a stock."""
    forecast, before = total["forecast"], total["past"][-len(coming) :]
    if np.isnan(forecast).all():
        return []
    assert result.backtest
    amount = f"{number(float(np.nanmean(forecast)))} a {period(result)}"
    together = ", all series together," * (result.backtest.series > 1)
    text = f"Expect {result.target} of about {amount}{together} in the next {ahead(result)}."
    if np.isnan(before).all():
        return [text]
    return [f"{text} In the last {ahead(result)}, it was {number(float(np.nanmean(before)))}."]
