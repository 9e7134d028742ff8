"""Refusing to score a batch in which a main driver is broken.

A fault must be beyond chance, and must not be what the training rows show for such a slice.
"""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...bundle.manifest import Manifest
from ...data.entity import ENTITY_ROWS, LEAST_ENTITIES
from ...models.rows import Floats
from ...sql.table import Table
from .breaches import divergence
from .reference import Contract, Driver
from .slices import CONTINUOUS, Slice

NEARLY_ALL = 0.9
USUAL = 0.5  # what holds for this share of the like training rows is no fault
ODD_ROW = 0.05  # any row may be odd with this chance, so one or two never stop a batch
FALSE_STOPS = 0.001
NARROWER = 0.7
UNIT = math.log10(7)
CELLS, FEWEST_ROWS, MOST_ROWS = 1_000_000, 1_000, 20_000  # of the batch, that are looked at


def guard_batch(typed: Table, rows: int, manifest: Manifest, past: pa.Table) -> str | None:
    """Why `typed` should not be scored, if there is a reason. `past` samples the training rows."""
    drivers, inputs = Contract(**manifest.contract).drivers, manifest.recipe.inputs
    if not drivers or ODD_ROW**rows > FALSE_STOPS:
        return None
    most = min(max(CELLS // len(inputs), FEWEST_ROWS), MOST_ROWS)
    sample = typed.where(f"hash(_sf_row) % {rows} < {most}") if rows > most else typed
    batch = Slice(sample, past, {name: format.kind for name, format in inputs.items()})
    for name, (now, before) in batch.read(list(drivers)).items():
        column = _Column(name, drivers[name], now, before, batch, manifest)
        for check in (column.blank, column.unseen, column.collapsed, column.far, column.unit):
            if fault := check():
                return (
                    f"The main driver {name!r} {fault}. Check the {rows:,} rows, or pass "
                    "--accept-data to score them anyway."
                )
    return None


@dataclass(frozen=True)
class _Column:
    name: str
    driver: Driver
    now: Floats
    past: Floats
    batch: Slice
    manifest: Manifest

    def blank(self) -> str | None:
        blank, usual = np.isnan(self.now), self.driver.blank_share
        if not _is_throughout(blank, usual) or self._is_usual(np.isnan(self.past)):
            return None
        return f"is blank or unreadable in {blank.mean():.0%}, against {usual:.0%} in training"

    def unseen(self) -> str | None:
        recipe, filled = self.manifest.recipe, ~np.isnan(self.now)
        features = [f for f in recipe.features if f.column == self.name and f.kind == "category"]
        if self.name in (text.column for text in recipe.texts):  # new spellings are read too
            return None
        if not features or not filled.any() or self._names_entities(len(features[0].levels)):
            return None
        # The sample lacks rare levels, which the model knows.
        if (~np.isin(self.now, self.past)).mean() < NEARLY_ALL:
            return None
        labels = self.batch.labels(self.name)
        unseen = filled & ~pc.is_in(labels, pa.array(features[0].levels)).to_numpy()
        is_new_segment = self.name in recipe.segment_by and self._is_one_value
        if is_new_segment or not _is_throughout(unseen, self._usually_new()):
            return None
        example = labels[unseen.argmax()].as_py()
        return f"has values that training never saw, such as {example!r}, in {unseen.mean():.0%}"

    def collapsed(self) -> str | None:
        set_by_hand = (*self.manifest.config.levers, self.manifest.recipe.exposure)
        may_be_one = self.driver.is_shared or self.name in set_by_hand
        if may_be_one or not self._is_amount or len(np.unique(self.past)) <= CONTINUOUS:
            return None
        values, counts = np.unique(self.now, return_counts=True)
        value, filled = values[counts.argmax()], self.now[~np.isnan(self.now)]
        held, usual = self.now == value, self.past == value
        # The first row only picks the value.
        if held.mean() < USUAL or not _is_throughout(filled[1:] == value, usual.mean()):
            return None
        pairs = self.batch.neighbours(self.name)
        is_shared = any(np.mean(self.past[a] == self.past[b]) >= USUAL for a, b in pairs)
        if is_shared or self._is_usual(usual) or self.batch.is_one_case(self.name):
            return None
        return (
            f"is {value:g} in {held.mean():.0%}, against {usual.mean():.0%} in training "
            "(if you set it on purpose, train with it as a --lever)"
        )

    def far(self) -> str | None:
        if not self.driver.range:
            return None
        low, high = self.driver.range
        far, usual = ((one < low) | (one > high) for one in (self.now, self.past))
        if far.mean() < USUAL or not _is_throughout(far[~np.isnan(self.now)], usual.mean()):
            return None
        if self._is_usual(usual):
            return None
        return f"is far out of range in {far.mean():.0%}: it was within {low:.4g} to {high:.4g}"

    def unit(self) -> str | None:
        now, past = _magnitudes(self.now), _magnitudes(self.past)
        known = ~np.isnan(now)
        if not self._is_amount or ODD_ROW ** known.sum() > FALSE_STOPS or np.isnan(past).all():
            return None
        shift = np.median(now[known]) - np.nanmedian(past)
        is_setting = self._is_one_value and np.nanmin(self.past) <= self.now[0] <= np.nanmax(
            self.past
        )
        if abs(shift) < UNIT or is_setting:
            return None
        # Rows that share a value, a store or a day are a single draw of it.
        draws = 1 if self.driver.is_shared else len(np.unique(now[known]))
        noise = math.sqrt(np.nanvar(past) / draws + self.batch.shared_variance(self.name, past))
        allowed = max(UNIT, noise * math.sqrt(-2 * math.log(FALSE_STOPS)))
        # A unit moves all the values alike. Picking the largest or the smallest narrows them.
        if now[known].std() < NARROWER * np.nanstd(past):
            allowed = max(allowed, 2 * np.nanstd(past))
        like = self.batch.expectations(self.name, past)
        if abs(shift) < allowed or any(
            abs(np.median((now - one)[known])) < UNIT / 2 for one in like
        ):
            return None
        way = "larger" if shift > 0 else "smaller"
        return f"seems to be in another unit: about {10 ** abs(shift):,.0f} times {way} than before"

    @property
    def _is_amount(self) -> bool:
        """A number, but not one that moves on with time."""
        return self.driver.range is not None

    @property
    def _is_one_value(self) -> bool:
        return bool(self.now.min() == self.now.max())

    def _names_entities(self, levels: int) -> bool:
        """New customers are no fault. Format 1 did not note which column names them."""
        manifest = self.manifest
        are_many = levels >= max(LEAST_ENTITIES, manifest.dataset.rows_used / ENTITY_ROWS)
        return self.name == manifest.split.entity or (manifest.format == 1 and are_many)

    def _is_usual(self, held: np.ndarray) -> bool:
        like = self.batch.expectations(self.name, held.astype(float))
        return any(one.mean() >= USUAL for one in like)

    def _usually_new(self) -> float:
        """The share of rows with a level of their own, or of recent rows with a new one."""
        share = np.sum(np.unique(self.past, return_counts=True)[1] == 1) / len(self.past)
        if (arrival := self.manifest.split.arrival) in self.manifest.recipe.inputs:
            time = self.batch.read([str(arrival)])[str(arrival)][1]
            recent = time > np.nanquantile(time, 0.7)
            new = ~np.isin(self.past[recent], self.past[~recent]) & ~np.isnan(self.past[recent])
            share = max(share, new.mean() if recent.any() else 0)
        return float(share)


def _is_throughout(faulty: np.ndarray, usual: float) -> bool:
    """In nearly all rows, which the `usual` share of such rows does not explain."""
    share, usual = faulty.sum() / max(len(faulty), 1), max(usual, ODD_ROW)
    if share < NEARLY_ALL or usual >= USUAL:
        return False
    return bool(len(faulty) * divergence(share, usual) > -math.log(FALSE_STOPS))


def _magnitudes(values: Floats) -> Floats:
    return np.log10(np.abs(np.where(values == 0, np.nan, values)))
