"""The rows that earlier runs found out of line, batch by batch, and the rows that came since."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from ..bundle.bundle import Bundle
from ..sql.table import Table
from .champion import ChampionOnNewData, Sample
from .error_jump import Yardstick
from .limits import LEAST_ROWS


@dataclass(frozen=True)
class Suspects:
    """A row is known by its print, so a file that is run again brings no further batch."""

    prints: np.ndarray
    batch: np.ndarray  # rising with the run in which a row first came
    size: float  # the last batch's outcomes, over what was expected of them

    def save(self, file: Path) -> None:
        np.savez(file, prints=self.prints, batch=self.batch, size=self.size)

    @classmethod
    def load(cls, file: Path) -> Self:
        with np.load(file) as stored:
            return cls(stored["prints"], stored["batch"], float(stored["size"]))


@dataclass(frozen=True)
class Batches:
    suspects: Suspects | None
    is_suspect: str  # SQL
    prints: np.ndarray  # of all the rows that are new or suspects, in rising order
    batch: np.ndarray  # of each print
    everything: Sample  # some of them, without those of new segments and categories
    new: Sample  # those of `everything` that the champion has not learnt from

    @classmethod
    def of(cls, champion: ChampionOnNewData, suspects: Suspects | None, limit: int) -> Self:
        rows, is_suspect, gone = champion.labelled.rows, "false", 0
        if suspects:
            known = Table.of_arrow(rows.db, "_sf_suspects", pa.table({"print": suspects.prints}))
            is_suspect = f"(_sf_print in (select print from {known}))"
        chosen = f"(_sf_new or {is_suspect})"
        found = rows.where(chosen).select("distinct _sf_print, _sf_new").order("_sf_print")
        prints, is_new = (np.asarray(column) for column in found.fetchnumpy().values())
        batch = np.full(len(prints), suspects.batch.max() + 1 if suspects else 0)
        if suspects:
            _, ours, theirs = np.intersect1d(prints, suspects.prints, return_indices=True)
            batch[ours] = suspects.batch[theirs]
            gone = len(suspects.prints) - len(ours)
        # A last batch that is too small to judge waits with the one before it. Rows that take the
        # place of suspects may be those, exported again, so they do not count.
        while len(set(batch)) > 1 and np.sum(batch == batch.max()) < 2 * LEAST_ROWS + gone:
            batch[batch == batch.max()], gone = batch[batch < batch.max()].max(), 0
        sample = champion.read(chosen, limit)
        sample = sample.take(_familiar(champion.bundle, sample))
        new = sample.take(is_new[prints.searchsorted(sample.prints)])
        return cls(suspects, is_suspect, prints, batch, sample, new)

    @cached_property
    def _numbers(self) -> np.ndarray:
        return self.batch[self.prints.searchsorted(self.everything.prints)]

    @cached_property
    def latest(self) -> Sample:
        return self.everything.take(self._numbers == self.batch.max(initial=0))

    @cached_property
    def earlier(self) -> list[Sample]:
        numbers = np.unique(self._numbers[self._numbers < self.batch.max(initial=0)])
        return [self.everything.take(self._numbers == number) for number in numbers]

    @property
    def first(self) -> Sample | None:
        """What a change is learnt from: the later half of the earlier batches."""
        chosen = self.earlier[len(self.earlier) // 2 :]
        if not chosen:
            return None
        return self.everything.take(np.isin(self.everything.prints, self.whole(chosen)))

    def whole(self, samples: list[Sample]) -> np.ndarray:
        """The prints of all rows of the batches that these are from."""
        some = [prints for one in samples for prints in one.prints[:1]]
        numbers = self.batch[self.prints.searchsorted(np.array(some, self.prints.dtype))]
        return self.prints[np.isin(self.batch, numbers)]

    def objection(self, yardstick: Yardstick) -> str | None:
        """To the new rows, or to one of their batches: many sound rows would hide a bad one."""
        batches = [*self.earlier, self.latest] if self.earlier else []
        parts = [self.new, *(one.take(np.isin(one.prints, self.new.prints)) for one in batches)]
        return next(filter(None, (yardstick.objection(one.rows) for one in parts)), None)

    def as_suspects(self, size: float, alone: bool = False) -> Suspects:
        """`alone` leaves out the earlier batches, which have been settled."""
        kept = self.batch >= (self.batch.max() if alone else 0)
        return Suspects(self.prints[kept], self.batch[kept], size)


def _familiar(bundle: Bundle, sample: Sample) -> np.ndarray:
    """A new store or product is no fault of the data, however badly it is predicted."""
    familiar = np.ones(len(sample.prints), dtype=bool)
    for index, feature in enumerate(bundle.recipe.features):
        matters = bundle.manifest.importance.get(feature.column, 1) > 0.01
        if feature.kind == "category" and (matters or feature.column in bundle.recipe.segment_by):
            familiar &= sample.rows.x[:, index] != len(feature.levels)
    return familiar
