"""The numbers behind the section "Compare", and the folds."""

from collections.abc import Callable, Iterable
from typing import Any

from ..spec.results import Figures, LeaderboardRow, TrainResult
from .findings import plain_guess
from .tables import SortableTable, column, metric_cell, metric_columns, number_cell
from .wording import ALGORITHMS, LOWER_IS_BETTER, METRICS, metrics_in


def comparison_charts(result: TrainResult) -> dict[str, Any]:
    roles = {"baseline": "baseline", result.algorithm: "winner"}
    folds = [(f"Fold {place}", fold) for place, fold in enumerate(result.folds, 1)]
    folds.append(("Holdout", result))
    return {
        "metrics": _ranking_metrics(result, _algorithms(result)),
        "fold_metrics": _ranking_metrics(result, [figures for _, figures in folds]),
        "folds": [_bar(label, figures) for label, figures in folds],
        "candidates": [
            _bar(ALGORITHMS[line.algorithm], line) | {"role": roles.get(line.algorithm)}
            for line in result.leaderboard
        ],
        "leaderboards": [
            {"label": "Cross-validation", "table": _leaderboard(result, lambda line: line)},
            {"label": "Holdout", "table": _leaderboard(result, lambda line: line.holdout)},
        ],
    }


def _algorithms(result: TrainResult) -> list[LeaderboardRow]:
    return [line for line in result.leaderboard if line.algorithm != "baseline"]


def _defined(result: TrainResult, models: Iterable[Figures | None]) -> list[str]:
    """The metrics that one of the models has, the deciding one first."""
    values = (item for model in filter(None, models) for item in model.metrics.items())
    return metrics_in({name: value for name, value in values if value is not None}, result.metric)


def _ranking_metrics(result: TrainResult, models: Iterable[Figures]) -> list[dict[str, Any]]:
    return [
        {"name": name, "higher": name not in LOWER_IS_BETTER, **METRICS[name]._asdict()}
        for name in _defined(result, models)
        if METRICS[name].ranks
    ]


def _bar(label: str, figures: Figures) -> dict[str, Any]:
    return {"label": label, "metrics": figures.metrics, "undefined": figures.undefined}


def _leaderboard(
    result: TrainResult, figures: Callable[[LeaderboardRow], Figures | None]
) -> SortableTable:
    metrics = _defined(result, map(figures, _algorithms(result)))
    notes = {"baseline": plain_guess(result), result.algorithm: "the winner"}
    return {
        "columns": [
            column("Algorithm", numeric=False),
            *metric_columns(metrics),
            column("Seconds", "The time that its training took."),
        ],
        "rows": [
            [
                {
                    "text": ALGORITHMS[line.algorithm],
                    "note": notes.get(line.algorithm, ""),
                },
                *(metric_cell(figures(line), name) for name in metrics),
                number_cell(round(line.seconds, 2)),
            ]
            for line in result.leaderboard
        ],
    }
