"""A plan of actions in figures: its moves, the rows that it leaves, and its curve of profit."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from ...bundle.bundle import Bundle
from ...bundle.naming import label_of
from ...sql.engine import ident
from ...sql.table import Table
from .actions import FEW_NUMBERS, Action, as_given, value_text
from .appraisal import Appraisal, Obstacle
from .assumptions import Assumption
from .budget import Allocation
from .change import Change
from .recommend import WORDS, settings_after

STEPS = 40  # of the curve, within the plan and beyond it


class ActionTotal(BaseModel):
    settings: dict[str, Any]
    rows: int
    rows_without_evidence: int
    rows_within_noise: int
    expected_gain: float
    expected_cost: float


class Move(BaseModel):
    """A row that moves two levers counts under both, with all its gain and cost."""

    lever: str
    label: str
    before: str
    after: str
    rows: int
    expected_gain: float
    expected_cost: float


class Point(BaseModel):
    """Of acting on so many rows, the best first."""

    rows: int
    profit: float
    spent: float


class Recommended(BaseModel):
    name: str
    version: int
    rows: int
    rows_changed: int
    expected_gain: float
    spent: float  # what counts against the budget
    budget: float | None
    assumed: list[str]  # the effects that the user gave, in words
    actions: list[ActionTotal]
    moves: list[Move]
    no_action: dict[str, int]  # the rows, by why
    curve: list[Point]
    output: str
    report: str | None
    warnings: list[str]
    note: str

    @property
    def peak(self) -> Point:
        return max(self.curve, key=lambda point: point.profit)

    @property
    def near_peak(self) -> list[Point]:
        """The curve, until it has lost so much that its rise would no longer show."""
        top = self.peak
        if top.profit <= 0:
            return self.curve
        ends = (i for i, point in enumerate(self.curve, 1) if point.profit < -top.profit / 2)
        return self.curve[: next(ends, None)]

    @property
    def landmarks(self) -> list[Point]:
        """A few points that show the curve's shape."""
        plan, end = self.rows_changed, self.near_peak[-1].rows
        wanted = [*np.linspace(0, plan, 5), *np.linspace(plan, end, 5), self.peak.rows, self.rows]
        sizes = np.array([point.rows for point in self.curve])
        places = {np.abs(sizes - size).argmin() for size in wanted}
        return [self.curve[place] for place in sorted(places) if place]

    def mark(self, point: Point) -> str:
        if point.rows == self.rows_changed:
            return "the plan"
        return "most profit" * (point == self.peak)


def action_totals(appraisal: Appraisal, plan: Allocation) -> list[ActionTotal]:
    rows, gains, costs = (
        np.bincount(plan.actions, weights, len(appraisal.actions))
        for weights in (None, plan.gains, plan.costs)
    )
    return [
        ActionTotal(
            settings=as_given(action),
            rows=rows[index],
            rows_without_evidence=appraisal.counts[index, Obstacle.NO_EVIDENCE],
            rows_within_noise=appraisal.counts[index, Obstacle.WITHIN_NOISE],
            expected_gain=gains[index],
            expected_cost=costs[index],
        )
        for index, action in enumerate(appraisal.actions)
        if action
    ]


def moves_of(typed: Table, bundle: Bundle, actions: list[Action], plan: Allocation) -> list[Move]:
    """Lever by lever, the commonest first."""
    moves = []
    for lever, example in actions[-1].items():
        settings = list(dict.fromkeys(action.get(lever) for action in actions))
        chosen = np.array([settings.index(action.get(lever)) for action in actions])[plan.actions]
        at = np.flatnonzero(chosen)
        kind = before = typed.select(ident(lever)).to_arrow_table()[0].take(at).combine_chunks()
        after = settings_after(before, lever, actions, plan.actions[at])
        if not pa.types.is_string(before.type) and len(pc.unique(before)) > FEW_NUMBERS:
            kind = pc.greater(after, before)  # ranges of them, with the rises apart from the cuts
        rows = {"kind": kind, "setting": chosen[at], "before": before, "after": after}
        rows |= {"gain": plan.gains[at], "cost": plan.costs[at]}
        ends = [("before", "min_max"), ("after", "min_max")]
        sums = [*ends, ("gain", "count"), ("gain", "sum"), ("cost", "sum")]
        groups = pa.table(rows).group_by(["kind", "setting"], use_threads=False).aggregate(sums)
        for group in groups.sort_by([("gain_count", "descending")]).to_pylist():
            start, end = (_range_text(group[f"{side}_min_max"]) for side, _ in ends)
            if isinstance(example, Assumption):
                start, end = "no", "yes"
            elif isinstance(setting := settings[group["setting"]], Change):
                end += f" ({setting})"
            move = Move(
                lever=lever,
                label=label_of(bundle, lever),
                before=start,
                after=end,
                rows=group["gain_count"],
                expected_gain=group["gain_sum"],
                expected_cost=group["cost_sum"],
            )
            moves.append(move)
    return moves


def rows_left(appraisal: Appraisal, plan: Allocation) -> dict[str, int]:
    counts = np.bincount(appraisal.obstacles[plan.actions == 0], minlength=len(Obstacle))
    found = sorted((one for one in Obstacle if counts[one]), key=lambda one: -counts[one])
    return {WORDS[one][0]: int(counts[one]) for one in found}


def profit_curve(plan: Allocation, best: Allocation) -> list[Point]:
    """The plan's rows by rank, and then each other row that may be given its `best` action."""
    inside, outside = plan.ranked, best.ranked[plan.actions[best.ranked] == 0]
    profit = np.concatenate([[0], plan.gains[inside], best.gains[outside]]).cumsum()
    spent = np.concatenate([[0], plan.costs[inside], best.costs[outside]]).clip(0).cumsum()
    within = np.linspace(0, len(inside), STEPS + 1)
    beyond = np.linspace(len(inside), len(profit) - 1, STEPS + 1)
    sizes = np.unique(np.round([*within, *beyond, profit.argmax()]).astype(int))
    return [Point(rows=size, profit=profit[size], spent=spent[size]) for size in sizes]


def _range_text(ends: dict[str, Any]) -> str:
    return " to ".join(dict.fromkeys(map(value_text, ends.values())))
