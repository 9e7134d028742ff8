"""Whether a challenger goes live. This only decides; the registry acts."""

import math
from dataclasses import dataclass

import numpy as np

from ..models.metrics.paired import (
    LOSS_NAMES,
    Contrast,
    as_figure,
    describe,
    figure_in,
)
from ..spec.results import Change, Comparison, Evaluation, Record, Verdict
from .baseline import Baseline
from .error_jump import is_below_record
from .limits import LEAST_ROWS, SURE, TOLERANCE

LEAST_SKILL = 0.001  # of the baseline's loss: two guesses differ by less
FIT_LUCK = 0.25  # over the root of the rows compared: 1% for 625 rows
SEGMENT_RISK = 0.005  # of refusing an honest challenger over any one of its segments


@dataclass(frozen=True)
class Champion:
    version: int
    record: Record
    contrast: Contrast | None  # None where it cannot read this data, or predicts something else
    same_data: bool
    same_recipe: bool = False
    refitted: bool = False
    rewritten: bool = False  # many of its rows have other outcomes now


@dataclass(frozen=True)
class Evidence:
    baseline: Baseline
    evaluation: Evaluation
    segment_labels: list[str]
    champion: Champion | None
    accept_data: bool = False
    hold: str | None = None
    change: Change | None = None
    has_moved: bool = False  # the outcome's level, in the history or since the champion
    record_counts: bool = True  # not after a real change, nor that of a champion at fault


def decide(evidence: Evidence) -> Verdict:
    champion, baseline = evidence.champion, evidence.baseline
    skill = baseline.contrast.compare()
    duel = champion.contrast.compare() if champion and champion.contrast else None
    objection = evidence.hold or _no_skill(evidence, skill)
    if champion and duel:
        objection = objection or _worse(champion, duel, evidence.has_moved)
        objection = objection or _worse_segment(champion, evidence)
    if champion and not evidence.accept_data:
        objection = objection or _unproven(champion, evidence)
    change = f" {evidence.change.message}" if evidence.change else ""
    behind = [one.compare().change > 0 for one in _by_segment(baseline.contrast).values()]
    return Verdict(
        promote=not objection,
        reason=objection or _approval(champion, skill, duel) + change,
        champion=champion.version if champion else None,
        baseline=baseline.name,
        against_baseline=skill,
        against_champion=duel,
        champion_refitted=bool(champion and champion.refitted),
        segments_judged=len(behind),
        segments_behind=sum(behind),
        change=evidence.change,
    )


def wins_clearly(contrast: Contrast | None) -> bool:
    return contrast is not None and contrast.rows >= LEAST_ROWS and contrast.compare().high < 0


def has_skill(skill: Comparison, evaluation: Evaluation) -> bool:
    """Sure on the holdout alone; or likely on it, or sure in the folds, with the other agreeing."""
    # On rows of one class, whichever guess is the bolder would win.
    is_one_class = np.count_nonzero(np.sum(evaluation.confusion or [[1], [1]], axis=1)) < 2
    if is_one_class or skill.change > -LEAST_SKILL:
        return False
    if skill.change + SURE / 2 * (skill.high - skill.change) < 0:
        return True
    # The folds know only the overall average, so they must gain what a better guess gains too.
    harder = skill.champion / (figure_in(evaluation.baseline, skill.loss) or skill.champion)
    lines = {line.algorithm: line.folds for line in evaluation.leaderboard}
    pairs = zip(lines["baseline"], lines[evaluation.algorithm], strict=False)
    losses = [(figure_in(guess, skill.loss), figure_in(own, skill.loss)) for guess, own in pairs]
    gains = np.array(
        [1 - own / guess / harder for guess, own in losses if guess and own is not None]
    )
    if skill.high < 0 and len(gains):
        return bool(gains.mean() > -skill.change / 4)
    if len(gains) < 3:
        return False
    return bool(gains.mean() > max(0.02, 3 * gains.std(ddof=1) / np.sqrt(len(gains))))


def _no_skill(evidence: Evidence, skill: Comparison) -> str | None:
    if has_skill(skill, evidence.evaluation):
        return None
    return f"It is no better than the baseline, {evidence.baseline.name} ({describe(skill)})."


def _worse(champion: Champion, duel: Comparison, has_moved: bool) -> str | None:
    # One recipe fitted twice gives two models. The interval knows the rows' noise, not that luck.
    luck = FIT_LUCK / math.sqrt(duel.rows) if champion.same_recipe else 0
    is_worse = duel.low > luck or duel.change > TOLERANCE
    # A backtest lags a level that moves by the luck of its windows, and leaves out the newest
    # rows, which are all that keeps a served model up to date.
    if duel.low > TOLERANCE if has_moved and champion.same_recipe else is_worse:
        return f"It is worse than version {champion.version} ({describe(duel)})."
    if champion.same_data and duel.high >= 0:
        return (
            f"On the same data it is not clearly better than version {champion.version} "
            f"({describe(duel)})."
        )
    return None


def _worse_segment(champion: Champion, evidence: Evidence) -> str | None:
    assert champion.contrast
    # By time, all of a segment's rows miss together, so one recipe wins and loses in it by luck.
    if champion.same_recipe and champion.contrast.has_time:
        return None
    segments = _by_segment(champion.contrast)
    for code, contrast in segments.items():
        duel = contrast.compare(SEGMENT_RISK / len(segments))
        if duel.low > 0 and duel.change > 2 * TOLERANCE:
            label = evidence.segment_labels[code]
            return f"It is clearly worse in the segment {label!r} ({describe(contrast.compare())})."
    return None


def _by_segment(contrast: Contrast) -> dict[int, Contrast]:
    return {code: one for code, one in contrast.segments.items() if one.rows >= LEAST_ROWS}


def _unproven(champion: Champion, evidence: Evidence) -> str | None:
    """Where a spoilt history would mislead both models alike, only the record can tell."""
    if not champion.contrast:
        return (
            f"It cannot be compared with version {champion.version}, which does not fit this "
            "data. Pass --accept-data if the change is meant."
        )
    is_in_doubt = evidence.record_counts and (champion.refitted or champion.rewritten)
    now = evidence.baseline.record
    if not (is_in_doubt and is_below_record(champion.record, now)):
        return None
    return (
        f"Much of the data that version {champion.version} knew has changed, and it is worse than "
        f"its record ({_against_record(champion.record, as_figure(now.loss, now.mean))}). "
        "Pass --accept-data if that is meant."
    )


def _against_record(record: Record, figure: float) -> str:
    recorded = as_figure(record.loss, record.mean)
    return f"{LOSS_NAMES[record.loss]} {figure:.4g} against {recorded:.4g} on other rows"


def _approval(champion: Champion | None, skill: Comparison, duel: Comparison | None) -> str:
    if not champion:
        return f"There was no champion, and it beats the baseline ({describe(skill)})."
    if not duel or (champion.refitted and champion.same_recipe):
        same_loss = champion.record.loss == skill.loss
        record = f" ({_against_record(champion.record, skill.challenger)})" * same_loss
        return (
            f"It beats the baseline ({describe(skill)}). The data has changed too much for a "
            f"comparison with version {champion.version} on the same rows{record}."
        )
    standing = "better than" if duel.high < 0 else "trained on newer data, and as good as"
    refitted = ", whose recipe was refitted on the same rows" * champion.refitted
    return f"It is {standing} version {champion.version}{refitted} ({describe(duel)})."
