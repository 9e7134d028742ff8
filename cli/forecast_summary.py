"""What `train` tells a person of a forecast."""

import numpy as np

from ..reports import forecast_wording as words
from ..reports.wording import ALGORITHMS, metric_text
from ..spec.results import Figures, TrainResult
from .terminal import Share, say, table

SHOWN_DISTANCES = 8
SHOWN_SERIES = 4  # at each end
METRICS = ("wape", "bias", "coverage", "rmsse")


def show_forecast(result: TrainResult) -> None:
    backtest = result.backtest
    assert backtest
    span = f"{backtest.origins[0]} to {backtest.origins[-1]}"
    say(f"\nHow good it is, from {len(backtest.origins)} past origins ({span})", "bold")
    say(f"{words.headline(result)} {words.plan(result)}".strip())
    table(
        ["forecast", f"earlier {result.metric}", *METRICS],
        [
            [
                ALGORITHMS[line.algorithm] + " (served)" * (line.algorithm == result.algorithm),
                line.metrics.get(result.metric),
                *_cells(line.holdout),
            ]
            for line in result.leaderboard
        ],
    )
    say(result.choice, "dim")
    say("\nBy distance", "bold")
    steps = np.unique(np.linspace(0, len(backtest.by_distance) - 1, SHOWN_DISTANCES).round())
    table(
        ["ahead", *METRICS, "the rule's wape"],
        [
            [
                step + 1,
                *_cells(backtest.by_distance[step]),
                _cells(backtest.rule_by_distance[step])[0],
            ]
            for step in map(int, steps)
        ],
    )
    tested = [one for one in result.segments if one.metrics["observations"]]
    if len(tested) > 1:
        say("\nBy series", "bold")
        say(words.series_standing(result))
        tested.sort(key=lambda one: -one.gain)
        shown = tested[:SHOWN_SERIES] + tested[SHOWN_SERIES:][-SHOWN_SERIES:]
        rows = [[one.value, *_cells(one), Share(one.gain)] for one in shown]
        table(["the best and the worst", *METRICS, "gain over the rule"], rows)


def _cells(figures: Figures | None) -> list[str]:
    return [metric_text(name, figures.metrics[name] if figures else None) for name in METRICS]
