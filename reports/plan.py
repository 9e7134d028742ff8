"""One page on a plan of actions, for whoever must approve it. It has no script, and it prints."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..advice.levers.summary import Point, Recommended
from ..spec.home import replacing
from .page import templates


@dataclass(frozen=True)
class Scale:
    """From a figure to its place along an axis, in percent. The axis ends at round figures."""

    ticks: list[float]

    @classmethod
    def over(cls, values: list[float], whole: bool = False) -> "Scale":
        from matplotlib.ticker import MaxNLocator

        low, high = min(values), max(values)
        locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole)
        return cls(np.asarray(locator.tick_values(low, high if high > low else 1)).tolist())

    def __call__(self, value: float) -> float:
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


def write_plan(path: Path, done: Recommended) -> None:
    points: list[Point] = done.near_peak
    across = Scale.over([point.rows for point in points], whole=True)
    up = Scale.over([point.profit for point in points])
    page = templates.get_template("plan.html").render(done=done, across=across, up=up)
    with replacing(path.resolve()) as draft:
        draft.write_text(page, "utf-8")
