"""The figures of a backtest: in all, and by series, distance or origin."""

import numpy as np

from ...spec.results import Figures
from ..groups import ratio
from ..metrics.figures import defined
from ..rows import Indexes
from .backtest import Stretch

NO_OUTCOMES = "the outcomes are all zero, or do not vary"


def figures_of(stretch: Stretch, algorithm: str) -> Figures:
    return figures_by(stretch, algorithm, np.zeros(len(stretch.actual), np.intp), 1)[0]


def figures_by(stretch: Stretch, algorithm: str, groups: Indexes, size: int) -> list[Figures]:
    y, (_, low, high), errors = (
        stretch.actual,
        stretch.forecasts[algorithm],
        stretch.errors(algorithm),
    )

    def total(values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(groups, values, size).astype(float)

    rows, squares, series = total(), total(errors**2), len(stretch.scales)
    pairs, of_cell = np.unique(groups * series + stretch.cells.series, return_inverse=True)
    scales = stretch.scales[pairs % series]
    scaled = np.nan_to_num(
        ratio(np.sqrt(np.bincount(of_cell, errors**2) / np.bincount(of_cell)), scales)
    )
    measured = {
        "rmsse": ratio(*(np.bincount(pairs // series, one, size) for one in (scaled, scales > 0))),
        "wape": ratio(total(np.abs(errors)), total(np.abs(y))),
        "bias": ratio(total(errors), total(np.abs(y))),
        "coverage": ratio(total((low <= y) & (y <= high)), rows),
        "rmse": np.sqrt(ratio(squares, rows)),
        "mse": ratio(squares, rows),
        "mae": ratio(total(np.abs(errors)), rows),
        "r2": 1 - ratio(squares, total((y - ratio(total(y), rows)[groups]) ** 2)),
        "observations": rows,
    }
    return [_figures(metrics) for metrics in defined(measured)]


def _figures(metrics: dict[str, float | None]) -> Figures:
    reason = NO_OUTCOMES if metrics["observations"] else "there are no rows"
    return Figures(metrics=metrics, undefined={k: reason for k, v in metrics.items() if v is None})
