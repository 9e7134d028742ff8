"""One action for each row: its best, or the best together within a budget (a knapsack)."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...models.rows import Floats, Indexes
from ...sql.engine import Connection

BATCH_ROWS = 65_536
LUMPY = 0.01  # one action with this share of the gain can mislead the order by efficiency
_OPTIONS = "_sf_options"


@dataclass(frozen=True)
class Offers:
    """(rows, actions), against doing nothing, which is action 0. What may not be done gains 0."""

    gains: Floats
    costs: Floats


@dataclass(frozen=True)
class Allocation:
    """For each row."""

    actions: NDArray[np.int16]
    gains: Floats
    costs: Floats

    @classmethod
    def nothing(cls, rows: int) -> Self:
        return cls(np.zeros(rows, np.int16), np.zeros(rows), np.zeros(rows))

    @cached_property
    def ranked(self) -> Indexes:
        """The rows that have an action, from the largest gain down."""
        rows = np.flatnonzero(self.actions)
        return rows[np.argsort(-self.gains[rows], kind="stable")]

    @property
    def spent(self) -> float:
        return float(self.costs.sum(where=self.costs > 0))


def best_plan(batches: Iterable[Offers], rows: int) -> Allocation:
    plan, start = Allocation.nothing(rows), 0
    for offers in batches:
        best = offers.gains.argmax(axis=1)
        batch, chosen = slice(start, start + len(best)), (np.arange(len(best)), best)
        plan.actions[batch] = best
        plan.gains[batch], plan.costs[batch] = offers.gains[chosen], offers.costs[chosen]
        start = batch.stop
    return plan


def plan_within(db: Connection, batches: Iterable[Offers], rows: int, budget: float) -> Allocation:
    """Only added cost counts, and savings are not spent again: any part of the plan fits too.

    Taking each row's steps up its convex hull, the most gain for the money first, falls short of
    the best plan by less than one action's gain.
    """
    start = 0
    for index, offers in enumerate(batches):
        db.register("_sf_offered", _options(offers, start, budget))
        verb = f"insert into {_OPTIONS}" if index else f"create or replace table {_OPTIONS} as"
        db.execute(f"{verb} from _sf_offered")
        start += len(offers.gains)
    plan = _fill(db, "efficiency desc, gain desc", rows, budget)
    if db.execute(f"from {_OPTIONS} where gain > ? limit 1", [LUMPY * plan.gains.sum()]).fetchall():
        return max(plan, _fill(db, "gain desc", rows, budget), key=lambda p: p.gains.sum())
    return plan


def _options(offers: Offers, start: int, budget: float) -> pa.Table:
    """The affordable actions that gain more than any cheaper one of their row."""
    spends = offers.costs.clip(0)
    gains = np.where(spends <= budget, offers.gains, 0)
    actions = np.lexsort((-gains, spends))
    gains, spends = np.take_along_axis(gains, actions, 1), np.take_along_axis(spends, actions, 1)
    cheaper = np.maximum.accumulate(np.pad(gains[:, :-1], ((0, 0), (1, 0))), axis=1)
    row, place = np.nonzero(gains > cheaper)
    action = actions[row, place]
    return pa.table(
        {
            "place": start + row,
            "action": action.astype(np.int16),
            "gain": gains[row, place],
            "cost": offers.costs[row, action],
            "efficiency": _efficiencies(gains, spends)[row, place],
        }
    )


def _efficiencies(gains: Floats, spends: Floats) -> Floats:
    """The added gain for added cost of each step up a row's convex hull, and 0 off the hull."""
    found, rows = np.zeros(gains.shape), np.arange(len(gains))
    gain = spend = np.zeros((len(rows), 1))
    while len(rows):
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            slopes = (gains[rows] - gain) / np.abs(spends[rows] - spend)
        slopes = np.where(gains[rows] > gain, slopes, 0)
        steps, steepest = slopes.argmax(axis=1), slopes.max(axis=1)
        rows, steps = rows[steepest > 0], steps[steepest > 0]
        found[rows, steps] = steepest[steepest > 0]
        gain, spend = gains[rows, steps, None], spends[rows, steps, None]
    return found


def _fill(db: Connection, order: str, rows: int, budget: float) -> Allocation:
    """Moves a row to each option in turn that gains more and still fits."""
    plan, left = Allocation.nothing(rows), budget
    actions, gains, costs = plan.actions.data, plan.gains.data, plan.costs.data  # quick one by one
    query = f"select place, action, gain, cost from {_OPTIONS} order by {order}, place"
    for batch in db.sql(query).to_arrow_reader(BATCH_ROWS):
        columns = [column.to_numpy() for column in batch.columns]
        may_fit = columns[-1] - plan.costs[columns[0]].clip(0) <= left
        for row, action, gain, cost in zip(*(c[may_fit].tolist() for c in columns), strict=True):
            added = max(cost, 0) - max(costs[row], 0)
            if gain > gains[row] and added <= left:
                left -= added
                actions[row], gains[row], costs[row] = action, gain, cost
    return plan
