"""Which candidate wins: the best by the metric, unless a more explainable one ties with it."""

from collections.abc import Sequence

import numpy as np

from ...spec.config import NUMBER_METRICS
from ..groups import Groups
from ..metrics.figures import figures_by_group
from ..metrics.grouped import Grouped
from ..parts import Parts
from .candidates import Candidate

LOSS_METRICS = (*NUMBER_METRICS, "log_loss")  # these rank as the rows' losses do
LOSS_NOISE, METRIC_NOISE = 1.0, 1.5  # standard errors
NEGLIGIBLE = 0.003  # a share of the loss, or points of another metric
CLEAR = 2.5  # standard errors
PARTS = 20  # a metric's noise is seen across this many parts of the rows


def choose_winner(candidates: Sequence[Candidate]) -> tuple[Candidate, str]:
    """`candidates` run from the most explainable to the least. Also gives the reason, in words."""
    metric = candidates[0].validation.metric
    best = min(candidates, key=lambda candidate: candidate.loss)
    tied = [
        candidate
        for candidate in candidates
        if not has_higher_loss(candidate, best, LOSS_NOISE, NEGLIGIBLE)
    ]
    if len(candidates) == 1:
        return best, "It was the only candidate left."
    if metric in LOSS_METRICS:
        if tied[0] is best:
            return best, f"It had the best cross-validated {metric}."
        return tied[0], _tie(metric, best)
    # F1 and its like are noisy: a model with worse probabilities needs a clear lead on them.
    eligible = [e for e in candidates if any(e is t for t in tied) or _leads(e, best, CLEAR)]
    top = max(eligible, key=_merit)
    winner = next(candidate for candidate in eligible if not _leads(top, candidate, METRIC_NOISE))
    if winner is not top:
        return winner, _tie(metric, top)
    if (rival := max(candidates, key=_merit)) is not top:
        return top, (
            f"Its cross-validated {metric} was within noise of {rival.algorithm}'s, "
            "and its probabilities were better."
        )
    return top, f"It had the best cross-validated {metric}."


def has_higher_loss(candidate: Candidate, other: Candidate, errors: float, share: float) -> bool:
    """Whether it is higher by both that many paired standard errors and that share."""
    gap, error = candidate.validation.gain(other.scores, candidate.scores)
    significant = gap > max(errors * error, share * other.loss)
    return significant and candidate.loss > candidate.validation.perfect


def _tie(metric: str, best: Candidate) -> str:
    return (
        f"Its cross-validated {metric} was within noise of {best.algorithm}'s, "
        "and it is easier to explain."
    )


def _leads(candidate: Candidate, other: Candidate, errors: float) -> bool:
    gaps = _merits(candidate, PARTS) - _merits(other, PARTS)
    gaps = gaps[np.isfinite(gaps)]
    error = gaps.std(ddof=1) / np.sqrt(len(gaps)) if len(gaps) > 2 else np.inf
    return bool(_merit(candidate) - _merit(other) > max(errors * error, NEGLIGIBLE))


def _merit(candidate: Candidate) -> float:
    return float(np.nan_to_num(_merits(candidate, 1)[0], nan=-1))


def _merits(candidate: Candidate, parts: int) -> np.ndarray:
    validation = candidate.validation
    groups = Groups.of(np.arange(len(validation.fold)) % parts, parts, validation.weight)
    y, family = validation.rows.outcome, validation.problem.family
    whole, metric = Parts.whole(Grouped(candidate.predictions, y, groups)), validation.metric
    return figures_by_group(whole, family, metric == "auc")[metric]
