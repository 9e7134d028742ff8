"""The report's first screen: how good the model is, in plain words, and the main figures."""

from dataclasses import dataclass
from typing import NamedTuple

from ..gate.verdict import has_skill
from ..spec.results import Comparison, TrainResult
from .findings import guess_text, multiplies
from .what_if import cut_offs
from .wording import number, rough

MAIN_METRICS = {
    "regression": ("r2", "rmse", "mae", "coverage"),
    "binary": ("auc", "f1", "precision", "recall"),
    "multiclass": ("f1_macro", "accuracy", "auc", "log_loss"),
}
MULTIPLIED_METRICS = ("deviance", "bias", "mae", "coverage")
MOST_WEAKNESSES = 4
TOP_SHARE = 0.1  # of the rows: the head of a list


class Weakness(NamedTuple):
    text: str
    flaw: str = ""  # where it is grave: the words for it in the headline
    step: str = ""  # what to do about it


@dataclass(frozen=True)
class Opening:
    headline: str
    skill: list[str]
    weaknesses: list[Weakness]
    drivers: list[tuple[str, str]]  # a name, and what it does
    steps: list[str]


def main_metrics(result: TrainResult) -> list[str]:
    """Four, of which the first chose the winner."""
    usual = MULTIPLIED_METRICS if multiplies(result) else MAIN_METRICS[result.task]
    names = dict.fromkeys([result.metric, *["bias"] * (result.metric == "mae"), *usual])
    return [name for name in names if name in result.metrics][:4]


def standing(result: TrainResult) -> tuple[str, str, str]:
    """Its status, that status's colour, and the same as a sentence."""
    version, champion = f"Version {result.version}", result.verdict.champion
    if result.promoted:
        replaced = f", in place of version {champion}" if champion else ""
        return "Promoted", "good", f"{version} went live{replaced}."
    live = f"Version {champion} stays live." if champion else "No version is live."
    if result.verdict.promote:
        return "Not live yet", "", f"{version} may go live, but has not yet."
    return "Not promoted", "warm", f"{version} was held back. {live}"


def gravest(*found: Weakness | None) -> list[Weakness]:
    return sorted(filter(None, found), key=lambda weakness: not weakness.flaw)[:MOST_WEAKNESSES]


def with_flaws(claim: str, weaknesses: list[Weakness], link: str = ", but") -> str:
    """Good news never stands alone where there is grave news."""
    flaws = [weakness.flaw for weakness in weaknesses if weakness.flaw]
    return f"{claim}{link} {' and '.join(flaws[:2])}." if flaws else f"{claim}."


def is_skilled(result: TrainResult) -> bool:
    skill = result.verdict.against_baseline
    return skill is not None and has_skill(skill, result)


def headline(result: TrainResult, weaknesses: list[Weakness]) -> str:
    if not (is_skilled(result) and (skill := result.verdict.against_baseline)):
        return f"The model predicts {result.target} no better than a sensible guess."
    claim = f"The model predicts {result.target} with {less_error(skill)} than a sensible guess"
    return with_flaws(claim, weaknesses)


def less_error(comparison: Comparison) -> str:
    return f"{rough(abs(comparison.change))} {'less' if comparison.change < 0 else 'more'} error"


def skill_points(result: TrainResult, average: float, weighted: bool) -> list[str]:
    """`average` is that of the outcome."""
    points = [_in_practice(result, average)]
    if skill := result.verdict.against_baseline:
        test = f"The test is on {skill.rows:,} rows that it had not seen"
        doubt = ", which could be luck" if skill.change < 0 else ""
        points.append(
            f"The sensible guess is {guess_text(result)}. {test}{', by their weights' * weighted}."
            + f" It had {less_error(skill)}{doubt}." * (not is_skilled(result))
        )
    return [*filter(None, points), *against_champion(result)]


def against_champion(result: TrainResult) -> list[str]:
    if not (duel := result.verdict.against_champion):
        return []
    rival = f"version {result.verdict.champion}"
    if duel.low <= 0 <= duel.high:
        return [f"It is not clearly better or worse than {rival}."]
    return [f"It has {less_error(duel)} than {rival}."]


def _in_practice(result: TrainResult, average: float) -> str:
    own = result.metrics
    if result.task == "regression":
        miss = f"A prediction missed by {number(own.get('mae'))} on average"
        return f"{miss}, where {result.target} averaged {number(average)}."
    if result.task == "multiclass":
        return (
            f"It got {rough(own.get('accuracy'))} of the rows right. Always naming the commonest "
            f"class gets {rough(result.baseline.metrics.get('accuracy'))}."
        )
    steps = [step for step in cut_offs(result) if step["flagged"]]
    if not steps:
        return ""
    top = min(steps, key=lambda step: abs(step["flagged"] - TOP_SHARE))
    if top["flagged"] == steps[0]["flagged"]:
        return ""
    return (
        f"Of the {rough(top['flagged'])} of rows that it rated highest, "
        f"{rough(top['found'] / top['flagged'])} had {result.target} = {result.classes[1]}, "
        f"against {rough(steps[0]['found'])} of all rows."
    )
