"""Sentences that the terminal's summary and the report share."""

from ..spec.results import CheckResult, CombinationGain, Segment, TrainResult
from .wording import METRICS, listed, metric_text, percent

ROUNDING = 1e-9
_FIGURES = {
    "regression": ("r2", "rmse"),
    "binary": ("auc", "log_loss"),
    "multiclass": ("accuracy", "log_loss"),
}


def multiplies(result: CheckResult) -> bool:
    return result.family not in (None, "normal")


def family_text(result: CheckResult) -> str:
    effects = "multiply" if multiplies(result) else "add"
    return f"{str(result.family).capitalize()}, so effects {effects}. {result.family_reason}"


def guess_text(result: TrainResult) -> str:
    """What the gate's baseline always guesses."""
    kind = "median" if result.metric == "mae" else "average"
    return (
        f"the {kind} rate for each unit of {result.exposure}" if result.exposure else f"the {kind}"
    )


def gains(result: TrainResult) -> list[tuple[str, str]]:
    """What went beyond one plain model, and what it gained."""
    found = [
        (f"Combination of {listed(one.columns)}", _combination_text(one))
        for one in result.combination_gains
    ]
    for model in ("own", "pooled"):
        if served := [segment for segment in result.segments if segment.model == model]:
            count = f"{len(served):,} segment{'s' * (len(served) > 1)}"
            name = served[0].value if len(served) == 1 else count
            found.append((f"{model.capitalize()} model for {name}", _segments_text(served)))
    return found


def _combination_text(one: CombinationGain) -> str:
    rival = "their pairs" if len(one.columns) > 2 else "each alone"
    interval = f"95% interval {percent(one.low)} to {percent(one.high)}"
    text = f"{_change(one.gain)} on the holdout than with {rival} ({interval})."
    return text if one.low > ROUNDING else f"No clear gain: {text}"


def _segments_text(served: list[Segment]) -> str:
    measured = [segment for segment in served if segment.model in segment.losses]
    if not measured:
        return "Too few rows to measure a gain."
    average = sum(s.gain * s.rows for s in measured) / sum(s.rows for s in measured)
    text = f"{_change(average)} in validation than the global model"
    if len(served) == 1:
        return f"{text}."
    best = max(measured, key=lambda segment: segment.gain)
    return f"{text}, on average. The best gain is {percent(best.gain)}, in {best.value}."


def _change(gain: float) -> str:
    return f"{percent(abs(gain))} {'less' if gain >= 0 else 'more'} loss"


def newcomers_text(result: TrainResult) -> str | None:
    if not (new := result.newcomers):
        return None
    there, here = (
        " and ".join(
            f"{METRICS[name].label} {metric_text(name, figures.metrics.get(name))}"
            for name in _FIGURES[result.task]
        )
        for figures in (new, result)
    )
    return (
        f"Rows with a new {new.column} get {there}, by cross-validation. The holdout, in "
        f"which {1 - new.holdout_share:.0%} of the rows have a known one, gets {here}."
    )
