"""The first screen of a forecast's report, in plain words."""

from typing import Any

import numpy as np

from ..models.forecasting.rules import RULES
from ..models.rows import Floats
from ..spec.results import TrainResult
from .forecast_wording import ahead
from .opening import Opening, Weakness, against_champion, less_error, with_flaws
from .weaknesses import NOTABLE_ERROR, bias, coverage
from .wording import ALGORITHMS, listed, number, rough

NOTABLE_PART = 0.005  # of the forecast


def forecast_opening(result: TrainResult, charts: dict[str, Any]) -> Opening:
    total = charts["groupings"][0]["lines"][0]
    found = [bias(result, result.metrics.get("bias")), coverage(result)]
    found += [_behind(result), _fading(result)]
    weaknesses = [weakness for weakness in found if weakness]
    coming = charts["times"][charts["known"] :]
    drivers = _drivers(total["parts"], charts["part_names"], coming, total["forecast"])
    steps = [*_outlook(result, total, coming), *(w.step for w in weaknesses if w.step)]
    if result.planned:
        steps.append(f"Give it your plan for {listed(result.planned)}, and compare plans.")
    steps.append("Retrain when a new period comes in, so that it starts from the newest figures.")
    return Opening(_headline(result, weaknesses), _skill(result), weaknesses, drivers, steps)


def _headline(result: TrainResult, weaknesses: list[Weakness]) -> str:
    assert result.backtest
    skill, subject = result.backtest.against_rule, f"The forecast of {result.target}"
    if result.algorithm in RULES:
        return with_flaws(f"{subject} is a rule of thumb, which no model beat", weaknesses)
    if skill.high >= 0:
        return f"{subject} is not clearly better than a rule of thumb."
    return with_flaws(f"{subject} has {less_error(skill)} than a rule of thumb", weaknesses)


def _skill(result: TrainResult) -> list[str]:
    assert result.backtest
    own, rule = (rough(figures.metrics["wape"]) for figures in (result, result.baseline))
    points = [
        f"Tested on the past, up to {ahead(result)} ahead, its misses came to {own} of "
        f"{result.target}.",
        f"Those of the best rule of thumb ({ALGORITHMS[result.backtest.rule].lower()}) came to {rule}.",
    ]
    if without := result.backtest.unplanned:
        wape = rough(without.metrics["wape"])
        points.append(f"That is with {listed(result.planned)} known ahead; without, it is {wape}.")
    return points + against_champion(result)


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
        f"Its misses grow from {rough(near)} for the next period to {rough(far)} at "
        f"{ahead(result)} ahead."
    )


def _drivers(
    parts: Floats, names: list[str], times: list[str], forecast: Floats
) -> list[tuple[str, str]]:
    """Of the total: the level that it starts from, and each part that moves it."""
    is_known = ~np.isnan(forecast)
    if not is_known.any():
        return []
    (level, *others), when = parts[:, is_known], np.array(times)[is_known]
    found = [(names[0], f"it starts from about {number(level.mean())} a period.")]
    least = NOTABLE_PART * np.abs(forecast[is_known]).mean()
    for name, values in zip(names[1:], others, strict=True):
        ends = [
            f"{way} up to {number(abs(values[place]))} (in {when[place]})"
            for way, place, sign in (
                ("adds", values.argmax(), 1),
                ("takes off", values.argmin(), -1),
            )
            if sign * values[place] > least
        ]
        if ends:
            found.append((name, f"{' and '.join(ends)}."))
    return found


def _outlook(result: TrainResult, total: dict[str, Any], coming: list[str]) -> list[str]:
    """An average, since a total over time would mean nothing for a price or a stock."""
    forecast, before = total["forecast"], total["past"][-len(coming) :]
    if np.isnan(forecast).all():
        return []
    assert result.backtest
    mean, span = np.nanmean(forecast), " to ".join(dict.fromkeys([coming[0], coming[-1]]))
    together = ", all series together" * (result.backtest.series > 1)
    text = f"Plan for {result.target} of about {number(mean)} a period{together}, in {span}"
    if np.isnan(before).all():
        return [f"{text}."]
    return [f"{text}. In the {ahead(result)} before, it was {number(np.nanmean(before))}."]
