"""Testing a forecast as it is used: from past origins, with only what was known at each.

The newest periods are two stretches. The whole fit is made anew before each: the algorithm is
chosen on the earlier one, and its figures are those of the later one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..family import Floats
from ..rows import Indexes
from .forecaster import Forecaster, fit_forecaster
from .intervals import widening
from .panel import TINY, Cells, Panel
from .rules import RULES, rules_of

FEWEST_ORIGINS, MOST_ORIGINS = 4, 12  # in a stretch
ENOUGH_SERIES = 200  # times origins
SURELY_BETTER = 0.02  # by which another algorithm must beat the preferred one
MISLEADING = 0.05  # by which planned columns must raise the loss to be left out
RESAMPLES, RESAMPLED_SERIES, RESAMPLED_BLOCKS = 60, 1000, 8
PREFERRED = ("blend", "glassbox", "boosting")


@dataclass(frozen=True)
class Stretch:
    cells: Cells
    actual: Floats
    scales: Floats  # of each series: the root of its mean squared step before the stretch ended
    forecasts: dict[str, Floats]  # by algorithm: (3, cells), with the interval's ends

    def errors(self, algorithm: str) -> Floats:
        return self.forecasts[algorithm][0] - self.actual

    def loss_of(self, errors: Floats, metric: str, weights: Any = 1.0) -> float:
        """The metric is "rmsse", "rmse" or "mae"."""
        series, size = self.cells.series, len(self.scales)
        counts = np.bincount(series, weights * np.ones(len(series)), size)
        sums = np.bincount(series, weights * np.abs(errors) ** (1 if metric == "mae" else 2), size)
        if metric == "rmsse":
            scaled = np.sqrt(sums / (counts + TINY)) / np.where(self.scales > 0, self.scales, 1)
            counts = counts / np.bincount(series, minlength=size).clip(1) * (self.scales > 0)
            sums = scaled * counts
        return float(sums.sum() / (counts.sum() + TINY)) ** (0.5 if metric == "rmse" else 1)

    def take(self, chosen: np.ndarray) -> "Stretch":
        forecasts = {name: values[:, chosen] for name, values in self.forecasts.items()}
        return Stretch(self.cells.take(chosen), self.actual[chosen], self.scales, forecasts)

    def loss(self, algorithm: str, metric: str) -> float:
        return self.loss_of(self.errors(algorithm), metric)

    def best_rule(self, metric: str) -> str:
        rules = [name for name in self.forecasts if name in RULES]
        return min(rules, key=lambda rule: self.loss(rule, metric))

    def change(self, before: Floats, after: Floats, metric: str) -> tuple[float, float, float]:
        """By what share the loss of the errors `after` is higher, and the 95% interval of that.

        The series are resampled, and so are the periods, whose shocks the series share.
        """
        rng, series = np.random.default_rng(0), len(self.scales)
        chosen = np.flatnonzero(rng.permutation(series)[self.cells.series] < RESAMPLED_SERIES)
        some = self.take(chosen)
        blocks = np.unique(some.cells.period, return_inverse=True)[1]
        blocks = blocks * RESAMPLED_BLOCKS // (blocks.max(initial=0) + 1)
        logs = []
        for _ in range(RESAMPLES):
            weights = rng.exponential(size=series)[some.cells.series]
            weights *= rng.exponential(size=RESAMPLED_BLOCKS)[blocks]
            old, new = (some.loss_of(one[chosen], metric, weights) for one in (before, after))
            logs.append(np.log((new + TINY) / (old + TINY)))
        ratio = (self.loss_of(after, metric) + TINY) / (self.loss_of(before, metric) + TINY)
        change, low, high = ratio * np.exp(np.array([0, -2, 2]) * np.std(logs)) - 1
        return change, low, high


@dataclass(frozen=True)
class Backtested:
    served: Forecaster
    earlier: Stretch
    later: Stretch
    is_overturned: bool  # the later stretch had a say in what is served


def backtested(
    panel: Panel, ahead: int, algorithms: Sequence[str], metric: str, seed: int
) -> Backtested:
    models = [name for name in PREFERRED if name in algorithms]
    first, second = stretch_starts(panel, ahead)
    earlier = _tested(panel, ahead, models, range(first, second), seed, {})
    factors = _widenings(earlier, panel)
    later = _tested(panel, ahead, models, range(second, panel.periods), seed, factors)
    winner, is_overturned = _winner(earlier, later, models, metric)
    factor = factors.get(winner, 1) * _widenings(later, panel)[winner]
    served = fit_forecaster(panel, ahead, [winner], seed).widened({winner: factor})
    return Backtested(served, earlier, later, is_overturned)


def plan_misleads(tested: Backtested, unplanned: Backtested, metric: str, is_needed: bool) -> bool:
    """Whether the forecast without the planned columns should be served. Over both stretches, since
    a column that merely drifts with the series may suit one of them."""
    if tested.served.algorithm in RULES or unplanned.served.algorithm in RULES:
        return unplanned.served.algorithm not in RULES
    planned, plain = (
        sum(stretch.loss(one.served.algorithm, metric) for stretch in (one.earlier, one.later))
        for one in (tested, unplanned)
    )
    return not is_needed and planned > (1 + MISLEADING) * plain


def later_stretch(served: Forecaster, seed: int) -> Stretch:
    """A stored forecaster's test, made again."""
    panel, ahead = served.panel, served.ahead
    periods = range(stretch_starts(panel, ahead)[1], panel.periods)
    return _tested(panel, ahead, [served.algorithm], periods, seed, {})


def stretch_since(served: Forecaster, first: int) -> Stretch:
    """From the origins that `served` would have had since then. It is not fitted anew."""
    panel = served.panel
    origins = np.unique(np.linspace(first, panel.periods - 1, FEWEST_ORIGINS).astype(np.intp))
    cells = panel.cells_after(origins, served.ahead, panel.periods)
    actual = panel.y[cells.period, cells.series]
    return Stretch(cells, actual, step_scales(panel.y), served.compared(cells))


def on_cells(panel: Panel, ahead: int, algorithm: str, cells: Cells, seed: int) -> Floats:
    """Another recipe's forecasts of a stretch's cells, fitted on what came before them."""
    fitted = fit_forecaster(panel.until(cells.origin.min()), ahead, [algorithm], seed)
    own = replace(cells, planned=panel.planned[cells.period, cells.series])
    return replace(fitted, panel=panel).compared(own)[algorithm][0]


def stretch_starts(panel: Panel, ahead: int) -> tuple[int, int]:
    """A stretch is a year long where there is room, so that every season is tested."""
    periods = panel.periods
    year = max((cycle.length for cycle in panel.cycles if cycle.length < 60), default=0)
    length = max(min(max(2 * ahead, year, 6), periods // 5), ahead)
    return periods - length - min(length, (periods - length) // 4), periods - length


def _tested(
    panel: Panel, ahead: int, models: list[str], periods: range, seed: int, wider: dict[str, float]
) -> Stretch:
    past = panel.until(periods.start)
    fitted = fit_forecaster(past, ahead, [*models, *rules_of(past)], seed).widened(wider)
    cells = panel.cells_after(_origins(panel, ahead, periods), ahead, periods.stop)
    forecasts = replace(fitted, panel=panel).compared(cells)
    actual = panel.y[cells.period, cells.series]
    return Stretch(cells, actual, step_scales(panel.y[: periods.stop]), forecasts)


def step_scales(y: Floats) -> Floats:
    """The root of each series' mean squared step from one known period to the next."""
    series, period = np.nonzero(~np.isnan(y.T))
    is_step = np.diff(series) == 0
    squares = np.bincount(series[1:], np.diff(y[period, series]) ** 2 * is_step, y.shape[1])
    return np.sqrt(squares / np.bincount(series[1:], is_step, y.shape[1]).clip(1))


def _origins(panel: Panel, ahead: int, periods: range) -> Indexes:
    last = max(periods.stop - ahead, periods.start + len(periods) // 3)
    count = np.clip(ENOUGH_SERIES // panel.series, FEWEST_ORIGINS, MOST_ORIGINS)
    return np.unique(np.linspace(periods.start, last, count).round().astype(np.intp))


def _widenings(stretch: Stretch, panel: Panel) -> dict[str, float]:
    found = stretch.forecasts.items()
    return {name: widening(one, stretch.actual, panel.multiplies) for name, one in found}


def _winner(earlier: Stretch, later: Stretch, models: list[str], metric: str) -> tuple[str, bool]:
    """The earlier stretch chooses. Its fit had the least history, so a rule that wins there is
    still overturned where the model then clearly wins, and by more."""
    losses = {name: earlier.loss(name, metric) for name in earlier.forecasts}
    model = min(models, key=lambda name: losses[name] * (1 + SURELY_BETTER * (name != models[0])))
    rule = earlier.best_rule(metric)
    if losses[model] < losses[rule]:
        return model, False
    change, _, high = later.change(later.errors(rule), later.errors(model), metric)
    is_overturned = high < 0 and (1 + change) * losses[model] <= losses[rule]
    return model if is_overturned else rule, is_overturned
