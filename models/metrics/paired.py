"""Comparing two models row by row on the same rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import stdtrit

from ...spec.config import Loss
from ...spec.results import Comparison, Figures, Record
from ..family import number_losses
from ..groups import Groups
from ..parts import Parts, totals
from ..predictor import Predictions
from ..rows import Floats, Rows
from ..segments.pooling import count_segments
from .figures import row_losses

LOSS_NAMES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "rmsle": "RMSLE",
    "rmsse": "RMSSE",
    "log_loss": "log loss",
    "root_poisson_deviance": "root Poisson deviance",
    "root_gamma_deviance": "root Gamma deviance",
    "root_tweedie_deviance": "root Tweedie deviance",
}


def as_figure(loss: str, mean: float) -> float:
    """A mean row loss in the units that people know."""
    return math.sqrt(max(mean, 0)) if is_root(loss) else mean


def is_root(loss: str) -> bool:
    return loss not in ("mae", "log_loss")


def figure_in(figures: Figures, loss: Loss) -> float | None:
    if not loss.endswith("deviance"):
        return figures.metrics.get(loss)
    deviance = figures.metrics.get("deviance")
    return None if deviance is None else as_figure(loss, deviance)


def guess_losses(loss: Loss, learnt_from: Rows, rows: Rows, n_classes: int) -> Floats:
    """The row losses of the best guess that `learnt_from` gives without any feature."""
    known, y = learnt_from.outcome, rows.outcome
    if loss == "log_loss":
        counts = np.bincount(known.astype(int), minlength=n_classes) + 0.5
        return np.asarray(-np.log(counts / counts.sum())[y.astype(int)])
    return number_losses(loss, y, usual_outcome(loss, learnt_from) * rows.exposure)


def usual_outcome(loss: Loss | None, rows: Rows) -> float:
    """For each unit of exposure: the mean, or the median where that is the better guess."""
    y, exposure, weight = rows.outcome, rows.exposure, rows.unit_weights
    if loss == "mae":
        rates, weight = y / exposure, weight * exposure
        return float(np.quantile(rates, 0.5, weights=weight, method="inverted_cdf"))
    return float(weight @ y / (weight @ exposure))


def losses_on(loss: Loss, rows: Rows, predictions: Predictions) -> Floats:
    return row_losses(loss, rows.outcome, predictions)


@dataclass(frozen=True)
class Paired:
    """Each row's loss under the model in place, and under the one that would replace it."""

    loss: Loss
    before: Floats
    after: Floats
    rows: Rows  # for their keys, weights and segments

    def take(self, chosen: np.ndarray) -> "Paired":
        rows = self.rows.without_matrix.take(chosen)
        return Paired(self.loss, self.before[chosen], self.after[chosen], rows)

    def compare(self, risk: float = 0.025) -> Comparison:
        return _contrasts(Parts.whole(self), 1, _as_one)[0].compare(risk)


@dataclass(frozen=True)
class Contrast:
    """What paired losses come to. Rows that share a key count as one."""

    loss: Loss
    rows: int
    before: float  # the mean loss
    after: float
    ratio: float
    keys: int
    scatter: float  # the sum of the squares of each key's influence on the ratio
    segments: dict[int, "Contrast"] = field(default_factory=dict)  # those that have rows
    has_time: bool = False

    @staticmethod
    def of(parts: Parts[Paired]) -> "Contrast":
        """The rows of one key are in one part."""
        whole, first = _contrasts(parts, 1, _as_one)[0], next(iter(parts))
        size = max(count_segments(part.rows) for part in parts)
        found = _contrasts(parts, size, lambda rows: np.asarray(rows.segment)) if size else []
        segments = {code: one for code, one in enumerate(found) if one.rows}
        return replace(whole, segments=segments, has_time=first.rows.time is not None)

    def compare(self, risk: float = 0.025) -> Comparison:
        """The interval leaves out `risk` on each side."""
        ratio, freedom = self.ratio, max(self.keys - 1, 1)
        margin = stdtrit(freedom, 1 - risk) * math.sqrt(self.scatter * self.keys / freedom)
        if self.keys < 2:
            margin = ratio + 1
        low, change, high = (as_figure(self.loss, ratio + m) - 1 for m in (-margin, 0, margin))
        return Comparison(
            loss=self.loss,
            rows=self.rows,
            champion=as_figure(self.loss, self.before),
            challenger=as_figure(self.loss, self.after),
            change=change,
            low=max(low, -1),
            high=high,
        )


def _as_one(rows: Rows) -> np.ndarray:
    return np.zeros(len(rows), dtype=np.intp)


def _contrasts(
    parts: Parts[Paired], size: int, group_of: Callable[[Rows], np.ndarray]
) -> list[Contrast]:
    def means(part: Paired) -> dict[str, np.ndarray]:
        groups = Groups.of(index := group_of(part.rows), size, part.rows.weight)
        rows = np.bincount(index[index >= 0], minlength=size)
        losses = {"before": groups.sum(part.before), "after": groups.sum(part.after)}
        return losses | {"rows": rows, "total": groups.total}

    sums = totals(map(means, parts))
    total = np.where(sums["total"] > 0, sums["total"], 1)
    before, after = sums["before"] / total, sums["after"] / total
    # A perfect model's loss is rounding noise, which is nothing to divide by.
    floor = np.maximum(np.maximum(before, 1e-12 * after), 1e-300)
    ratio = np.where(np.maximum(before, after) > 0, after / floor, 1.0)

    def influences(part: Paired) -> dict[str, np.ndarray]:
        part = part if (index := group_of(part.rows)).min(initial=0) >= 0 else part.take(index >= 0)
        groups = Groups.of(group_of(part.rows), size, part.rows.weight)
        keys = np.arange(len(part.rows)) if part.rows.key is None else part.rows.key
        distinct, cell = np.unique(keys, return_inverse=True)
        group = np.zeros(len(distinct), dtype=np.intp)
        if size > 1:
            cells, cell = np.unique(cell * size + groups.index, return_inverse=True)
            group = cells % size
        gaps = (
            groups.weight / total[groups.index] * (part.after - ratio[groups.index] * part.before)
        )
        squares = (np.bincount(cell, gaps) / floor[group]) ** 2
        return {
            "keys": np.bincount(group, None, size),
            "scatter": np.bincount(group, squares, size),
        }

    sums |= totals(map(influences, parts))
    loss, columns = next(iter(parts)).loss, (before, after, ratio, sums["keys"], sums["scatter"])
    found = zip(*(column.tolist() for column in (sums["rows"], *columns)), strict=True)
    return [Contrast(loss, *one) for one in found]


def record_of(baseline: Paired) -> Record:
    """`baseline` pairs always guessing with a holdout model, on its holdout."""
    weights, times = baseline.rows.weight, baseline.rows.time
    mean = np.average(baseline.after, weights=weights)
    worst = None
    if times is not None and len(times) >= 100:
        quarters = np.array_split(times.argsort(kind="stable"), 4)
        weight = baseline.rows.unit_weights
        worst = max(np.average(baseline.after[one], weights=weight[one]) for one in quarters)
    return Record(
        loss=baseline.loss,
        rows=len(baseline.after),
        mean=mean,
        deviation=math.sqrt(np.average((baseline.after - mean) ** 2, weights=weights)),
        baseline=np.average(baseline.before, weights=weights),
        worst=worst,
        reached=None if times is None else np.quantile(times, 0.95, method="lower"),
    )


def describe(comparison: Comparison) -> str:
    return (
        f"{LOSS_NAMES[comparison.loss]} {comparison.challenger:.4g} against "
        f"{comparison.champion:.4g} on {comparison.rows:,} unseen rows: {comparison.change:+.1%}, "
        f"95% interval {comparison.low:+.1%} to {comparison.high:+.1%}"
    )
