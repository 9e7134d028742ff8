"""What is said of a backtested forecast."""

import numpy as np

from ...spec.config import Config, Loss
from ...spec.results import (
    Backtest,
    Comparison,
    Evaluation,
    Figures,
    LeaderboardRow,
    Record,
    Segment,
)
from .backtest import PREFERRED, Backtested, Stretch
from .figures import figures_by, figures_of
from .rules import RULES


def loss_for(config: Config) -> Loss:
    """Unless a `metric` asks for the outcome's own unit, each series counts on its own scale."""
    if config.metric in ("r2", "rmse", "mse"):
        return "rmse"
    return "mae" if config.metric == "mae" else "rmsse"


def algorithms_for(config: Config) -> list[str]:
    like = {"glm": "glassbox", "forest": "boosting"}
    return [name for name in PREFERRED if name in {like.get(a, a) for a in config.algorithm}]


def compared(stretch: Stretch, before: np.ndarray, after: np.ndarray, loss: Loss) -> Comparison:
    """Two forecasts of the stretch's cells, by their errors."""
    change, low, high = stretch.change(before, after, loss)
    old, new = (stretch.loss_of(errors, loss) for errors in (before, after))
    return Comparison(
        loss=loss, rows=len(before), champion=old, challenger=new, change=change, low=low, high=high
    )


def evaluate(
    tested: Backtested, unplanned: Backtested | None, loss: Loss, labels: list[str]
) -> Evaluation:
    earlier, later, winner = tested.earlier, tested.later, tested.served.algorithm
    panel, ahead = tested.served.panel, tested.served.ahead
    rule = later.best_rule(loss)
    origins, of_cell = np.unique(later.cells.origin, return_inverse=True)
    by_series = [figures_by(later, one, later.cells.series, panel.series) for one in (winner, rule)]
    sizes = (~np.isnan(panel.y)).sum(axis=0).tolist()
    backtest = Backtest(
        last_period=panel.calendar.text(panel.periods - 1),
        series=panel.series,
        origins=[panel.calendar.text(origin - 1) for origin in origins],
        rule=rule,
        against_rule=compared(later, later.errors(rule), later.errors(winner), loss),
        by_distance=figures_by(later, winner, later.cells.distance - 1, ahead),
        rule_by_distance=figures_by(later, rule, later.cells.distance - 1, ahead),
        unplanned=unplanned and figures_of(unplanned.later, unplanned.served.algorithm),
    )
    return Evaluation(
        **dict(figures_of(later, winner)),
        algorithm=winner,
        metric=loss,
        choice=_choice(tested),
        baseline=figures_of(later, rule),
        training=Figures(),
        folds=figures_by(later, winner, of_cell, len(origins)),
        leaderboard=[
            LeaderboardRow(
                **dict(figures_of(earlier, name) if name in earlier.forecasts else Figures()),
                algorithm=name,
                holdout=figures_of(later, name),
            )
            for name in later.forecasts
        ],
        segments=[
            Segment(**dict(own), value=label, rows=size, model="global", gain=_gain(own, guess))
            for label, size, own, guess in zip(labels, sizes, *by_series, strict=True)
        ],
        backtest=backtest,
    )


def record_of(tested: Backtested, loss: Loss) -> Record:
    later = tested.later
    own, rule = (later.errors(a) ** 2 for a in (tested.served.algorithm, later.best_rule(loss)))
    panel = tested.served.panel
    # Half a period early, since a period's rows may be dated a little before its usual day.
    reached = panel.calendar.times(np.array([panel.periods - 1]))[0] - panel.calendar.days / 2
    return Record(
        loss="rmse",
        rows=len(own),
        mean=own.mean(),
        deviation=own.std(),
        baseline=rule.mean(),
        reached=reached,
    )


def _gain(own: Figures, rule: Figures) -> float:
    ours, theirs = own.metrics["rmse"], rule.metrics["rmse"]
    return 1 - ours / theirs if ours is not None and theirs else 0


def _choice(tested: Backtested) -> str:
    if tested.is_overturned:
        return (
            "A rule of thumb won at the earlier origins, which had little history, and clearly "
            "lost at the later ones. These had a say, so their figures may be a little kind."
        )
    if tested.served.algorithm in RULES:
        return "No model beat this rule of thumb at the earlier origins, so it is served."
    return "It was chosen at the earlier origins, and its figures are from the later ones."
