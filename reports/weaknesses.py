"""Where a model is weak, in plain words: the gravest first, and none that could be chance."""

import math

import numpy as np

from ..advice.explain.groups import GroupStudy
from ..advice.explain.probe import expected
from ..models.predictor import Predictions
from ..models.rows import Floats
from ..spec.results import Figures, TrainResult
from .findings import NEARLY_ALL, flagged_share
from .groups import group_name
from .names import Names
from .opening import Weakness
from .segments import SURE_CASES, SURE_ROWS
from .wording import number, rough

NOTABLE_BIAS, GRAVE_BIAS = 0.05, 0.1
PROMISED, NOTABLE_COVERAGE, GRAVE_COVERAGE = 0.9, 0.85, 0.8
TOO_GOOD = 0.9  # of the guess's error, saved
NOTABLE_ERROR = 1.25  # times the error of all rows


def weaknesses(
    result: TrainResult,
    y: Floats,
    predictions: Predictions,
    study: GroupStudy,
    names: Names,
    weighted: bool,
) -> list[Weakness]:
    """`y` and `predictions` are of a sample of the holdout, without its weights."""
    found = [_leak(result, names)]
    if result.task != "multiclass":
        misses = expected(predictions)[:, 0] - y
        luck = 2 * misses.std() / math.sqrt(len(y)) / (abs(y.mean()) or math.inf)
        own = misses.mean() / y.mean() if y.mean() > 0 and not weighted else None
        found.append(bias(result, own if result.classes else result.metrics.get("bias"), luck))
    found += [coverage(result), _flags(result), _newcomers(result), _behind(result)]
    found += [_hardest_class(result), _hardest_group(result, study, names)]
    return [weakness for weakness in found if weakness]


def bias(result: TrainResult, share: float | None, luck: float = 0) -> Weakness | None:
    if share is None or abs(share) < max(NOTABLE_BIAS, luck):
        return None
    size = f"{rough(abs(share))} too {'high' if share > 0 else 'low'}"
    what = "chances" if result.classes else "predictions"
    return Weakness(
        f"In the test, its {what} were {size} in total.",
        f"it ran {size}" * (abs(share) >= GRAVE_BIAS),
        "Check its totals against what really happens before you budget on them.",
    )


def coverage(figures: Figures) -> Weakness | None:
    held, rows = figures.metrics.get("coverage"), figures.metrics.get("observations") or 1
    luck = 2 * math.sqrt(PROMISED * (1 - PROMISED) / rows)
    if held is None or held >= min(NOTABLE_COVERAGE, PROMISED - luck):
        return None
    return Weakness(
        f"Its ranges should hold 90% of the outcomes, and held {rough(held)}.",
        "its ranges were too narrow" * (held < GRAVE_COVERAGE),
        "Leave more margin than its ranges suggest.",
    )


def _leak(result: TrainResult, names: Names) -> Weakness | None:
    used = (a.columns for a in result.alerts if a.kind == "leakage")
    suspects = [c for columns in used for c in columns if c not in result.excluded]
    if not suspects:
        return None
    skill = result.verdict.against_baseline
    return Weakness(
        f"{names(suspects[0])} may give the answer away, so the test may flatter it.",
        "that may be too good to be true" * bool(skill and skill.change < -TOO_GOOD),
        f"First make sure that {names(suspects[0])} is known before the outcome.",
    )


def _flags(result: TrainResult) -> Weakness | None:
    precision, recall = (result.metrics.get(name) for name in ("precision", "recall"))
    if result.task != "binary" or recall is None:
        return None
    case, flagged = f"{result.target} = {result.classes[1]}", flagged_share(result)
    if precision is None:
        return Weakness(f"At its cut-off it flags no row as {case}.", "it flags no row")
    if flagged > NEARLY_ALL:
        text = f"At its cut-off it flags nearly everyone, {rough(flagged)} of the rows, as {case}."
        return Weakness(text, "it flags nearly everyone")
    return Weakness(
        f"At its cut-off it missed {rough(1 - recall)} of the rows with {case}, and "
        f"{rough(1 - precision)} of its flags were false alarms."
    )


def _newcomers(result: TrainResult) -> Weakness | None:
    name = "r2" if result.task == "regression" else "auc"
    new, usual = result.newcomers, result.metrics.get(name)
    if not new or usual is None or (new.metrics.get(name) or usual) >= usual:
        return None
    return Weakness(f"It does worse for a {new.column} that it has not met before.")


def _behind(result: TrainResult) -> Weakness | None:
    behind, judged = result.verdict.segments_behind, result.verdict.segments_judged
    if not behind:
        return None
    flaw = "the guess won in most segments" * (2 * behind > judged)
    return Weakness(f"The guess did better in {behind:,} of {judged:,} segments.", flaw)


def _hardest_class(result: TrainResult) -> Weakness | None:
    if result.task != "multiclass" or not result.confusion:
        return None
    counts = np.array(result.confusion)
    rows = counts.sum(axis=1)
    found = np.where(rows >= SURE_CASES, counts.diagonal() / rows.clip(1), 1)
    if found[worst := int(found.argmin())] == 1:
        return None
    rival = int(np.where(np.arange(len(rows)) == worst, -1, counts[worst]).argmax())
    return Weakness(
        f"It found only {rough(found[worst])} of the rows with {result.target} = "
        f"{result.classes[worst]}, which it most often took for {result.classes[rival]}."
    )


def _hardest_group(result: TrainResult, study: GroupStudy, names: Names) -> Weakness | None:
    groups = [(g, int(p)) for g in study.groupings for p in np.flatnonzero(g.rows >= SURE_ROWS)]
    grouping, place = max(groups, key=lambda one: one[0].error[one[1]], default=(None, 0))
    if not grouping or grouping.error[place] <= NOTABLE_ERROR * study.error:
        return None
    where = f"where {group_name(grouping, place, names)}"
    if result.classes:
        return Weakness(
            f"It is wrong most often {where}: in {rough(grouping.error[place])} of rows."
        )
    return Weakness(f"It misses most {where}: by {number(grouping.error[place])} on average.")
