"""Sentences on a forecast that the terminal's summary and the report share."""

from ..models.forecasting.rules import RULES
from ..spec.results import CheckResult, TrainResult
from .wording import ALGORITHMS, listed, percent


def inferred(result: CheckResult) -> str:
    forecast = result.forecast
    assert forecast
    series = f"a series for each {listed(forecast.series, 9)}" if forecast.series else "one series"
    return f"A forecast: {series}, by {forecast.period}, {ahead(result)} ahead."


def period(result: CheckResult) -> str:
    assert result.forecast
    return result.forecast.period if result.forecast.period.isalpha() else "period"


def ahead(result: CheckResult) -> str:
    assert result.forecast
    count = result.forecast.ahead
    return f"{count:,} {period(result)}{'s' * (count > 1)}"


def headline(result: TrainResult) -> str:
    backtest, figures = result.backtest, result.metrics
    assert backtest
    change, rule = backtest.against_rule.change, ALGORITHMS[backtest.rule].lower()
    skill = (
        f"Its error is {percent(abs(change))} {'lower' if change < 0 else 'higher'} than that of "
        f"the best rule of thumb ({rule})."
    )
    if result.algorithm in RULES:
        served = f"No model beat a rule of thumb ({ALGORITHMS[result.algorithm].lower()})"
        skill = f"{served}, so the rule is served." + f" {skill}" * (
            backtest.rule != result.algorithm
        )
    return (
        f"{skill} Up to {ahead(result)} ahead, it missed by {percent(figures['wape'])} of "
        f"{result.target} (WAPE), and the rule by {percent(result.baseline.metrics['wape'])}. Its "
        f"bias was {percent(figures['bias'], '+')}, and its 90% intervals held "
        f"{percent(figures['coverage'])}."
    )


def plan(result: TrainResult) -> str:
    without = result.backtest and result.backtest.unplanned
    if not without:
        return ""
    return (
        f"That is with {listed(result.planned, 9)} known ahead. Without a plan, the WAPE is "
        f"{percent(without.metrics['wape'])}."
    )


def series_standing(result: TrainResult) -> str:
    tested = [one for one in result.segments if one.metrics["observations"]]
    beaten = sum(one.gain > 0 for one in tested)
    return f"It beat the rule in {beaten:,} of the {len(tested):,} series that were tested."
