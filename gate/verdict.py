"""Whether a challenger goes live. This only decides; the registry acts."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ..models.metrics.paired import LOSS_NAMES, Paired, as_figure, describe, figure_in, record_of
from ..spec.results import Comparison, Evaluation, Record, Verdict

LEAST_SKILL = 0.001  # of the baseline's loss: two guesses differ by less
SURE = 1.7  # widens a 95% interval to 99.9%
MOST_WORSE = 0.05  # on newer data, even within noise
FIT_LUCK = 0.25  # over the root of the rows compared: 1% for 625 rows
SEGMENT_WORSE = 0.10
SEGMENT_RISK = 0.005  # of refusing an honest challenger over any one of its segments
SEGMENT_ROWS = 10
MANY_SEGMENTS = 8  # enough to show how much their fits differ by luck
COLLAPSED = 0.5  # of the champion's skill


@dataclass(frozen=True)
class Champion:
    version: int
    record: Record
    paired: Paired | None  # None where it cannot read this data, or predicts something else
    same_data: bool
    same_recipe: bool = False
    refitted: bool = False
    same_clock: bool = False  # both have the same time column


@dataclass(frozen=True)
class Refit:
    """Mean row losses on the older rows, which both of a version's models learnt from."""

    holdout_model: float
    served: float


@dataclass(frozen=True)
class Evidence:
    baseline: Paired
    evaluation: Evaluation
    refit: Refit
    segment_labels: list[str]
    champion: Champion | None
    accept_data: bool = False


def decide(evidence: Evidence) -> Verdict:
    champion, skill = evidence.champion, evidence.baseline.compare()
    paired = champion.paired if champion else None
    duel = paired.compare() if paired else None
    objection = _no_skill(skill, evidence.evaluation) or _bad_refit(evidence, skill)
    if champion and paired and duel:
        objection = (
            objection or _worse(champion, duel) or _worse_segment(champion, paired, evidence)
        )
    if champion and not evidence.accept_data:
        objection = _older(champion, evidence.baseline) or objection or _collapsed(champion, skill)
        if champion.refitted:
            objection = objection or _below_record(champion, evidence.baseline)
        if not duel:
            objection = objection or (
                f"It cannot be compared with version {champion.version}, which does not fit this "
                "data. Pass --accept-data if the change is meant."
            )
    return Verdict(
        promote=not objection,
        reason=objection or _approval(champion, skill, duel),
        champion=champion.version if champion else None,
        against_baseline=skill,
        against_champion=duel,
        champion_refitted=bool(champion and champion.refitted),
    )


def has_skill(skill: Comparison, evaluation: Evaluation) -> bool:
    """Sure on the holdout alone; or likely on it, or sure in the folds, with the other agreeing."""
    # On rows of one class, whichever guess is the bolder would win.
    is_one_class = np.count_nonzero(np.sum(evaluation.confusion or [[1], [1]], axis=1)) < 2
    if is_one_class or skill.change > -LEAST_SKILL:
        return False
    if skill.change + SURE * (skill.high - skill.change) < 0:
        return True
    lines = {line.algorithm: line.folds for line in evaluation.leaderboard}
    pairs = zip(lines["baseline"], lines[evaluation.algorithm], strict=False)
    losses = [(figure_in(guess, skill.loss), figure_in(own, skill.loss)) for guess, own in pairs]
    gains = np.array([1 - own / guess for guess, own in losses if guess and own is not None])
    if skill.high < 0 and len(gains):
        return bool(gains.mean() > -skill.change / 4)
    if len(gains) < 3:
        return False
    return bool(gains.mean() > max(0.02, 3 * gains.std(ddof=1) / np.sqrt(len(gains))))


def _no_skill(skill: Comparison, evaluation: Evaluation) -> str | None:
    if has_skill(skill, evaluation):
        return None
    return f"It is no better than the baseline, a guess that uses no feature ({describe(skill)})."


def _bad_refit(evidence: Evidence, skill: Comparison) -> str | None:
    holdout_model, served = (
        as_figure(skill.loss, m) for m in (evidence.refit.holdout_model, evidence.refit.served)
    )
    # With more rows to fit, a flexible model hugs each less closely: up to its loss on unseen ones.
    hugging = max(skill.challenger - holdout_model, 0)
    if served <= 1.1 * holdout_model + 0.75 * hugging + 0.01 * skill.champion:
        return None
    return (
        f"Refitted with the holdout rows, it is worse on the older rows ({LOSS_NAMES[skill.loss]} "
        f"{served:.4g} against {holdout_model:.4g}), so the holdout may hold a bad batch."
    )


def _worse(champion: Champion, duel: Comparison) -> str | None:
    # One recipe fitted twice gives two models. The interval knows the rows' noise, not that luck.
    luck = FIT_LUCK / math.sqrt(duel.rows) if champion.same_recipe else 0
    if duel.low > luck or duel.change > MOST_WORSE:
        return f"It is worse than version {champion.version} ({describe(duel)})."
    if champion.same_data and duel.high >= 0:
        return (
            f"On the same data it is not clearly better than version {champion.version} "
            f"({describe(duel)})."
        )
    return None


def _worse_segment(champion: Champion, paired: Paired, evidence: Evidence) -> str | None:
    if paired.rows.segment is None:
        return None
    order = np.argsort(paired.rows.segment, kind="stable")
    codes, starts = np.unique(paired.rows.segment[order], return_index=True)
    groups = zip(codes, np.split(order, starts[1:]), strict=True)
    judged = [(code, rows) for code, rows in groups if code >= 0 and len(rows) >= SEGMENT_ROWS]
    risk = SEGMENT_RISK / max(len(judged), 1)
    duels = [paired.take(rows).compare(risk) for _, rows in judged]
    bar = SEGMENT_WORSE
    if champion.same_recipe and champion.same_clock and len(judged) >= MANY_SEGMENTS:
        bar = max(bar, _forecast_luck([duel.change for duel in duels], risk))
    for (code, rows), duel in zip(judged, duels, strict=True):
        if duel.low > 0 and duel.change > bar:
            return (
                f"It is clearly worse in the segment {evidence.segment_labels[code]!r} "
                f"({describe(paired.take(rows).compare())})."
            )
    return None


def _forecast_luck(changes: list[float], risk: float) -> float:
    """A segment's forecasts all miss together when its level wanders, which its rows cannot show.
    The scatter among the segments does."""
    logs = np.log(np.maximum(1 + np.array(changes), 1e-9))
    lower, middle, upper = np.quantile(logs, [0.16, 0.5, 0.84])
    return float(np.expm1(middle + ndtri(1 - risk) * (upper - lower) / 2))


def _older(champion: Champion, baseline: Paired) -> str | None:
    """Twins cannot show it: the challenger is tested on a past that the champion has left."""
    times, reached = baseline.rows.time, champion.record.reached
    if not champion.same_clock or times is None or reached is None or times.max() >= reached:
        return None
    return (
        f"Its data ends before version {champion.version}'s does, so the file may be an older "
        "export. Pass --accept-data if the newest rows were removed on purpose."
    )


def _collapsed(champion: Champion, skill: Comparison) -> str | None:
    record = champion.record
    if record.loss != skill.loss or not record.baseline:
        return None
    recorded = 1 - as_figure(record.loss, record.mean / record.baseline)
    if -skill.change >= COLLAPSED * recorded or -skill.low >= recorded:
        return None
    return (
        f"Its skill has collapsed: its {LOSS_NAMES[skill.loss]} is {-skill.change:.0%} below the "
        f"baseline's, where version {champion.version} had {recorded:.0%}. Pass --accept-data if "
        "the outcome has really become harder to predict."
    )


def _below_record(champion: Champion, baseline: Paired) -> str | None:
    """A refitted recipe suffers from a spoilt column as the challenger does; the record did not."""
    then, now = champion.record, record_of(baseline)
    if then.loss != now.loss or not (then.mean and now.baseline):
        return None
    noise = math.hypot(*(record.deviation / math.sqrt(record.rows) for record in (then, now)))
    # Rows that are harder for the baseline too are no sign of a fault.
    expected = then.mean * max(now.baseline / then.baseline, 1)
    if now.mean - expected < 2 * noise or as_figure(now.loss, now.mean / expected) < 1 + MOST_WORSE:
        return None
    return (
        f"It shares too few rows with version {champion.version}, and is worse than its record "
        f"({_against_record(then, as_figure(now.loss, now.mean))}). "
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
