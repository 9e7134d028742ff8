"""Where a model is weak, in plain words."""

import math

import numpy as np

from ..advice.explain.groups import GroupStudy
from ..advice.explain.probe import expected
from ..models.predictor import Predictions
from ..models.rows import Floats
from ..spec.results import Figures, TrainResult
from .findings import NEARLY_ALL, flagged_share, multiplies
from .groups import SURE_ROWS, group_name
from .names import Names
from .opening import Weakness, gravest, is_skilled
from .segments import SURE_CASES
from .wording import listed, number, rough

NOTABLE_BIAS, GRAVE_BIAS = 0.05, 0.1
PROMISED, NOTABLE_COVERAGE, GRAVE_COVERAGE = 0.9, 0.85, 0.8
NEARLY_RIGHT = 0.95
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
    found = [_unproven(result)]
    if result.task != "multiclass":
        misses = expected(predictions)[:, 0] - y
        luck = 2 * misses.std() / math.sqrt(len(y)) / (abs(y.mean()) or math.inf)
        own = misses.mean() / y.mean() if y.mean() > 0 and not weighted else None
        found.append(bias(result, own if result.classes else result.metrics.get("bias"), luck))
    found += [coverage(result), _leak(result, names), _flags(result), _hardest_class(result)]
    found += [_newcomers(result), _hardest_group(result, study, names), _behind(result)]
    return gravest(*found)


def bias(
    result: TrainResult, share: float | None, luck: float = 0, when: str = ""
) -> Weakness | None:
    if share is None or abs(share) < max(NOTABLE_BIAS, luck):
        return None
    size = f"{rough(abs(share))} too {'high' if share > 0 else 'low'}"
    what = "chances" if result.classes else "predictions"
    return Weakness(
        f"In the test, its {what} were {size} in total{when}.",
        f"it ran {size}{when}" if abs(share) >= GRAVE_BIAS else "",
        "Check its totals against what really happens before you budget on them.",
    )


def coverage(figures: Figures) -> Weakness | None:
    held, rows = figures.metrics.get("coverage"), figures.metrics.get("observations") or 1
    luck = 2 * math.sqrt(PROMISED * (1 - PROMISED) / rows)
    if held is None or held >= min(NOTABLE_COVERAGE, PROMISED - luck):
        return None
    return Weakness(
        f"Its ranges should hold 90% of the outcomes, and held {rough(held)}.",
        "its ranges were too narrow" if held < GRAVE_COVERAGE else "",
        "Leave more margin than its ranges suggest.",
    )


def _unproven(result: TrainResult) -> Weakness | None:
    if not is_skilled(result):
        return Weakness("What it learnt did not hold on rows that it had not seen.")
    if (rows := result.metrics["observations"] or 0) < SURE_ROWS:
        text = f"A test on {rows:,.0f} rows is small, so all of this is rough."
        return Weakness(text, "the test was small")
    return None


def _leak(result: TrainResult, names: Names) -> Weakness | None:
    used = (a.columns for a in result.alerts if a.kind == "leakage")
    kept = [names(c) for columns in used for c in columns if c not in result.excluded]
    # The guess knows these as well.
    known = (*result.segment_by, result.exposure)
    suspects = listed([name for name in dict.fromkeys(kept) if name not in known])
    if not suspects:
        return None
    skill = result.verdict.against_baseline
    return Weakness(
        f"It leans on {suspects}. What is known only afterwards flatters a test.",
        "that may be too good to be true" * bool(skill and skill.change < -TOO_GOOD),
        f"Make sure that you know {suspects} before the outcome.",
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
    if min(precision, recall) > NEARLY_RIGHT:
        return None
    return Weakness(
        f"At its cut-off it missed {rough(1 - recall)} of the rows with {case}, and "
        f"{rough(1 - precision)} of its flags were false alarms."
    )


def _newcomers(result: TrainResult) -> Weakness | None:
    name = "r2" if result.task == "regression" else "auc"
    new, usual = result.newcomers, result.metrics.get(name)
    if not new or usual is None or (new.metrics.get(name) or usual) >= usual:
        return None
    return Weakness(f"It does worse for a value of {new.column} that it has not met before.")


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
    share = f"only {rough(found[worst])}" if found[worst] else "none"
    return Weakness(
        f"It found {share} of the rows with {result.target} = "
        f"{result.classes[worst]}, which it most often took for {result.classes[rival]}."
    )


def _hardest_group(result: TrainResult, study: GroupStudy, names: Names) -> Weakness | None:
    """Where effects multiply, large outcomes have large misses, so a miss counts as a share."""
    is_share = multiplies(result)
    found = []
    for grouping in study.groupings:
        usual = study.error / (grouping.overall[0] if is_share else 1)
        # Of so many groups, one lies two standard errors off by chance.
        spread = math.sqrt(usual * (1 - usual)) if result.classes else usual
        for place in np.flatnonzero(grouping.rows >= SURE_ROWS).tolist():
            error = grouping.error[place] / (
                (grouping.actual[place] or math.inf) if is_share else 1
            )
            luck = 3 * spread / math.sqrt(grouping.rows[place])
            if error > max(NOTABLE_ERROR * usual, usual + luck):
                found.append((error, usual, group_name(grouping, place, names)))
    if not found:
        return None
    error, usual, group = max(found)
    write = rough if is_share or result.classes else number
    figures = f"{write(error)}, against {write(usual)} overall"
    if result.classes:
        return Weakness(f"It errs most where {group}: its error rate is {figures}.")
    return Weakness(f"It misses most where {group}: by {figures}.")
