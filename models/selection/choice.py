"""Which candidate wins: the best by the metric, unless a more explainable one ties with it."""

from collections.abc import Sequence

import numpy as np

from ..groups import Groups
from ..metrics.figures import figures_by_group
from .candidates import Entry

LOSS_METRICS = ("r2", "rmse", "mse", "mae", "log_loss")  # these rank as the rows' losses do
LOSS_NOISE, METRIC_NOISE = 1.0, 1.5  # standard errors
NEGLIGIBLE = 0.003  # a share of the loss, or points of another metric
CLEAR = 2.5  # standard errors
PARTS = 20  # a metric's noise is seen across this many parts of the rows


def choose_winner(entries: Sequence[Entry]) -> tuple[Entry, str]:
    """`entries` run from the most explainable to the least. Also gives the reason, in words."""
    metric = entries[0].judge.metric
    best = min(entries, key=lambda entry: entry.loss)
    tied = [entry for entry in entries if not has_higher_loss(entry, best, LOSS_NOISE, NEGLIGIBLE)]
    if len(entries) == 1:
        return best, "It was the only candidate left."
    if metric in LOSS_METRICS:
        if tied[0] is best:
            return best, f"It had the best cross-validated {metric}."
        return tied[0], _tie(metric, best)
    # F1 and its like are noisy: a model with worse probabilities needs a clear lead on them.
    eligible = [e for e in entries if any(e is t for t in tied) or _leads(e, best, CLEAR)]
    top = max(eligible, key=_merit)
    winner = next(entry for entry in eligible if not _leads(top, entry, METRIC_NOISE))
    if winner is not top:
        return winner, _tie(metric, top)
    if (rival := max(entries, key=_merit)) is not top:
        return top, (
            f"Its cross-validated {metric} was within noise of {rival.algorithm}'s, "
            "and its probabilities were better."
        )
    return top, f"It had the best cross-validated {metric}."


def has_higher_loss(entry: Entry, other: Entry, errors: float, share: float) -> bool:
    """Whether it is higher by both that many paired standard errors and that share."""
    judge = entry.judge
    whole = Groups.of(np.zeros(len(judge.fold), dtype=np.intp), 1, judge.weight)
    gap, error = whole.mean_and_error(judge.losses(entry.scores) - judge.losses(other.scores))
    return entry.loss > judge.perfect and gap[0] > max(errors * error[0], share * other.loss)


def _tie(metric: str, best: Entry) -> str:
    return (
        f"Its cross-validated {metric} was within noise of {best.algorithm}'s, "
        "and it is easier to explain."
    )


def _leads(entry: Entry, other: Entry, errors: float) -> bool:
    gaps = _merits(entry, PARTS) - _merits(other, PARTS)
    gaps = gaps[np.isfinite(gaps)]
    error = gaps.std(ddof=1) / np.sqrt(len(gaps)) if len(gaps) > 2 else np.inf
    return bool(_merit(entry) - _merit(other) > max(errors * error, NEGLIGIBLE))


def _merit(entry: Entry) -> float:
    return float(np.nan_to_num(_merits(entry, 1)[0], nan=-1))


def _merits(entry: Entry, parts: int) -> np.ndarray:
    judge = entry.judge
    groups = Groups.of(np.arange(len(judge.fold)) % parts, parts, judge.weight)
    y, task = judge.rows.outcome, judge.problem.task
    return figures_by_group(entry.predictions, y, task, groups, judge.metric == "auc")[judge.metric]
