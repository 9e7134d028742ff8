"""Sentences that the terminal's summary and the report share."""

from ..models.metrics.paired import LOSS_NAMES
from ..spec.results import CheckResult, CombinationGain, Segment, TrainResult
from .wording import listed, metric_text, number, percent

ROUNDING = 1e-9
_FIGURES = {
    "regression": ("r2", "rmse"),
    "binary": ("auc", "log_loss"),
    "multiclass": ("accuracy", "log_loss"),
}
_NAMES = LOSS_NAMES | {"r2": "R²", "auc": "AUC", "accuracy": "accuracy"}
NEARLY_ALL = 0.85


def multiplies(result: CheckResult) -> bool:
    return result.family not in (None, "normal")


def family_text(result: CheckResult) -> str:
    effects = "multiply" if multiplies(result) else "add"
    return f"{str(result.family).capitalize()}, so effects {effects}. {result.family_reason}"


def plain_guess(result: TrainResult) -> str:
    """What the algorithms are compared with. The gate's baseline may know more."""
    return f"the {'median' if result.metric == 'mae' else 'average'}"


def guess_text(result: TrainResult) -> str:
    """What the gate's baseline always guesses."""
    guess = result.verdict.baseline or plain_guess(result)
    return f"{guess} rate for each unit of {result.exposure}" if result.exposure else guess


def against_guessing(result: TrainResult) -> str:
    if not (skill := result.verdict.against_baseline):
        return ""
    return (
        f"On the holdout, the {result.algorithm} model's {LOSS_NAMES[skill.loss]} is "
        f"{number(skill.challenger)}: {abs(skill.change):.1%} "
        f"{'lower' if skill.change < 0 else 'higher'} than always guessing {guess_text(result)} "
        f"({number(skill.champion)})."
    )


def cautions(result: TrainResult) -> list[str]:
    """What can make a model useless although its loss is low. None of it refuses a version."""
    bias, coverage = (result.metrics.get(name) for name in ("bias", "coverage"))
    verdict, found = result.verdict, []
    if bias is not None:
        found.append(f"Bias: its predictions add up to {1 + bias:.1%} of the true total.")
    if coverage is not None:
        found.append(f"Coverage: its 90% intervals hold {coverage:.0%} of the outcomes.")
    if result.task == "binary" and result.confusion:
        flagged, rows = flagged_share(result), sum(map(sum, result.confusion))
        found.append(
            f"It flags {'nearly everyone, ' * (flagged > NEARLY_ALL)}{flagged:.0%} of the rows as "
            f"{result.classes[1]}, where {sum(result.confusion[1]) / rows:.0%} are."
        )
    if verdict.segments_judged:
        found.append(
            f"It loses to the baseline in {verdict.segments_behind:,} of "
            f"{verdict.segments_judged:,} segments "
            f"({verdict.segments_behind / verdict.segments_judged:.0%})."
        )
    return found


def flagged_share(result: TrainResult) -> float:
    assert result.confusion
    return sum(row[1] for row in result.confusion) / sum(map(sum, result.confusion))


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
            f"{_NAMES[name]} {metric_text(name, figures.metrics.get(name))}"
            for name in _FIGURES[result.task]
        )
        for figures in (new, result)
    )
    return (
        f"Rows with a new {new.column} get {there}, by cross-validation. The holdout, in "
        f"which {1 - new.holdout_share:.0%} of the rows have a known one, gets {here}."
    )
