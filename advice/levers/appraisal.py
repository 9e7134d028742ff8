"""What each action would gain in each row, and what stands in its way."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import pyarrow as pa

from ...bundle.bundle import Bundle
from ...bundle.scoring import CELLS_PER_BATCH, batch_rows, query_batches
from ...data.batch import Batch
from ...spec.table import ROW
from .actions import Action, applied, stays
from .assumptions import Assumption
from .budget import Allocation, Offers
from .noise import Noise
from .payoff import Outlook, Payoff, Priced
from .support import Support


class Obstacle(IntEnum):
    """The first that an action meets, in this order."""

    TOTAL = 0
    ALREADY_SET = 1
    NOT_ALLOWED = 2
    BLANK = 3
    NO_EVIDENCE = 4
    WITHIN_NOISE = 5
    DOES_NOT_PAY = 6
    OVER_BUDGET = 7  # nothing else can stop it


@dataclass(frozen=True)
class _Tried:
    """One action in a batch of rows."""

    outlook: Outlook
    priced: Priced
    is_supported: np.ndarray
    is_clear: np.ndarray


class Appraisal:
    """Prices every action in every row. What it holds is whole once `offers` has run out."""

    def __init__(
        self, batch: Batch, bundle: Bundle, support: Support, payoff: Payoff, actions: list[Action]
    ) -> None:
        self._db, self._totals, self._bundle = batch.raw.db, batch.totals, bundle
        self._support, self._payoff, self.noise = support, payoff, Noise(self._db, bundle)
        self.actions = actions
        self._places = {frozenset(action.items()): place for place, action in enumerate(actions)}
        self.counts = np.zeros((len(actions), len(Obstacle)), int)  # of rows
        # For each row: the action that came nearest to being taken, and what stopped it.
        self.nearest = np.zeros(batch.rows, np.int16)
        self.obstacles = np.zeros(batch.rows, np.int8)
        self.best = Allocation.nothing(batch.rows)  # of those that may be taken, even at a loss

    def offers(self) -> Iterator[Offers]:
        width = len(self.actions) * max(len(self._bundle.target.classes), 2)
        size = max(min(batch_rows(self._bundle), CELLS_PER_BATCH // width), 1)
        start = 0
        for batch in query_batches(self._db.cursor(), f"from {self._payoff.typed}", size):
            yield self._offers(pa.Table.from_batches([batch]), slice(start, start + len(batch)))
            start += len(batch)

    def _offers(self, before: pa.Table, part: slice) -> Offers:
        shape = (len(before), len(self.actions))
        gains, costs = np.zeros((2, *shape))
        obstacles, pays = np.zeros(shape, np.int8), np.zeros(shape, bool)
        is_total = np.isin(before[ROW].to_numpy(), self._totals)
        tried: list[_Tried] = []
        for place, action in enumerate(self.actions):
            tried.append(found := self._try(action, before, tried))
            now, priced = tried[0].priced, found.priced
            gains[:, place], costs[:, place] = priced.gain_over(now), priced.cost - now.cost
            pays[:, place] = priced.beats(now)
            # With a lever that is there already, it is the same as a smaller action.
            idle = [stays(before[lever], found.outlook.typed[lever]) for lever in action]
            met = [
                is_total,
                np.any(idle, axis=0) | (not action),
                ~priced.is_allowed,
                np.isnan(gains[:, place]),
                ~found.is_supported,
                ~found.is_clear,
                ~pays[:, place],
            ]
            obstacles[:, place] = np.select(met, range(len(met)), Obstacle.OVER_BUDGET)
            self.counts[place] += np.bincount(obstacles[:, place], minlength=len(Obstacle))
        self._keep(part, Offers(gains, costs), obstacles, pays)
        is_offered = obstacles == Obstacle.OVER_BUDGET
        return Offers(np.where(is_offered, gains, 0), np.where(is_offered, costs, 0))

    def _try(self, action: Action, before: pa.Table, tried: list[_Tried]) -> _Tried:
        """`tried` has every smaller action."""
        after = applied(before, action)
        smaller = {
            lever: tried[self._places[frozenset(action.items()) - {(lever, setting)}]]
            for lever, setting in action.items()
        }
        for lever, setting in action.items():
            if isinstance(setting, Assumption):
                rest = smaller[lever]
                outlook = Outlook(after, setting.of(rest.outlook.predictions, self._bundle))
                priced = self._payoff.of(outlook, tried[0].outlook)
                return replace(rest, outlook=outlook, priced=priced)
        rows = self._bundle.encode(self._db, after)
        outlook = Outlook(after, self._bundle.predictor.predict(rows))
        now, is_clear = tried[0].outlook if tried else outlook, np.ones(len(before), bool)
        for lever, rest in smaller.items():
            predictions = (rest.outlook.predictions, outlook.predictions)
            is_real = self.noise.is_clear(lever, (before, after), predictions)
            if not is_real.all():
                # A move that pays without its effect, such as a saving, does not rest on it.
                is_real |= self._payoff.of(Outlook(after, predictions[0]), now).beats(rest.priced)
            is_clear &= is_real
        is_supported = self._support.supports(action, before, after, rows)
        return _Tried(outlook, self._payoff.of(outlook, now), is_supported, is_clear)

    def _keep(self, part: slice, every: Offers, obstacles: np.ndarray, pays: np.ndarray) -> None:
        rows, gains = np.arange(len(obstacles)), np.nan_to_num(every.gains)
        # An allowed action that would pay explains most; then one that got far, and a simple one.
        headway = obstacles + len(Obstacle) * (pays & (obstacles > Obstacle.BLANK))
        sizes = np.array([len(action) for action in self.actions])
        order = headway * (sizes.max() + 1) - sizes
        nearest = np.where(order == order.max(axis=1)[:, None], gains, -np.inf).argmax(axis=1)
        self.nearest[part], self.obstacles[part] = nearest, obstacles[rows, nearest]
        best = np.where(obstacles >= Obstacle.DOES_NOT_PAY, gains, -np.inf).argmax(axis=1)
        self.best.actions[part], self.best.gains[part] = best, gains[rows, best]
        self.best.costs[part] = np.nan_to_num(every.costs[rows, best])
