"""The numbers behind the section "Compare", and the folds."""

from collections.abc import Callable
from typing import Any

from ..spec.results import Figures, LeaderboardRow, TrainResult
from .tables import SortableTable, column, metric_cell, metric_columns, number_cell
from .wording import ALGORITHMS, LOWER_IS_BETTER, METRICS, metrics_in


def comparison_charts(result: TrainResult) -> dict[str, Any]:
    roles = {"baseline": "baseline", result.algorithm: "winner"}
    folds = [(f"Fold {place}", fold) for place, fold in enumerate(result.folds, 1)]
    return {
        "metrics": [
            {"name": name, "higher": name not in LOWER_IS_BETTER, **METRICS[name]._asdict()}
            for name in metrics_in(result.metrics, result.metric)
            if METRICS[name].ranks
        ],
        "folds": [
            {"label": label, "metrics": figures.metrics}
            for label, figures in [*folds, ("Holdout", result)]
        ],
        "candidates": [
            {
                "label": ALGORITHMS[line.algorithm],
                "role": roles.get(line.algorithm),
                "metrics": line.metrics,
            }
            for line in result.leaderboard
        ],
        "leaderboards": [
            {"label": "Cross-validation", "table": _leaderboard(result, lambda line: line)},
            {"label": "Holdout", "table": _leaderboard(result, lambda line: line.holdout)},
        ],
    }


def _leaderboard(
    result: TrainResult, figures: Callable[[LeaderboardRow], Figures | None]
) -> SortableTable:
    models = [figures(line) for line in result.leaderboard if line.algorithm != "baseline"]
    defined = {
        name: value
        for model in filter(None, models)
        for name, value in model.metrics.items()
        if value is not None
    }
    metrics = metrics_in(defined, result.metric)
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
                    "note": "the winner" if line.algorithm == result.algorithm else "",
                },
                *(metric_cell(figures(line), name) for name in metrics),
                number_cell(round(line.seconds, 2)),
            ]
            for line in result.leaderboard
        ],
    }
