"""What the training rows say of rows like a batch's, which may be one store's or one day's."""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa

from ...data.split import Labelled, sampled
from ...features.recipe import Recipe
from ...models.rows import Floats, Indexes
from ...spec.config import Kind
from ...sql.engine import macro
from ...sql.table import Table

CONTINUOUS = 20  # different values
BINS = 10
LEAST_PAIRS = 5
KEYS, KEY_ROWS = 6, 50_000


class Slice:
    """Each input as numbers, a blank as NaN: in the batch, and in the `past` training rows."""

    def __init__(self, batch: Table, past: pa.Table, kinds: dict[str, Kind]) -> None:
        self._tables = batch, Table.of_arrow(batch.db, "_sf_past", past)
        self._kinds = kinds

    def read(self, names: list[str]) -> dict[str, tuple[Floats, Floats]]:
        cells = ", ".join(macro("profile/macros", "as_number", n, self._kinds[n]) for n in names)
        now, past = (table.select(cells).fetchnumpy().values() for table in self._tables)
        return {
            name: (np.ma.filled(new, np.nan), np.ma.filled(old, np.nan))
            for name, new, old in zip(names, now, past, strict=True)
        }

    @cached_property
    def _all(self) -> dict[str, tuple[Floats, Floats]]:
        """Read only once a driver looks wrong."""
        return self.read(list(self._kinds))

    def labels(self, name: str) -> pa.ChunkedArray:
        text = macro("features/macros", "text", name, self._kinds[name])
        return self._tables[0].select(text).to_arrow_table().column(0)

    def expectations(self, name: str, measure: Floats) -> Iterator[Floats]:
        """For each other input, each batch row's mean `measure` among the past rows like it."""
        known = ~np.isnan(measure)
        for other, (now, past) in self._all.items():
            if other != name:
                size, new, old = self._cells(other, now, past)
                rows = np.bincount(old[known], minlength=size + 1)
                rows[size] = 0
                means = np.bincount(old[known], measure[known], size + 1) / np.maximum(rows, 1)
                yield np.where(rows > 0, means, measure[known].mean())[new]

    def neighbours(self, name: str) -> Iterator[tuple[Indexes, Indexes]]:
        """Pairs of past rows that agree where the batch's do: in each such input, and in all."""
        fixed = [self._all[other][1] for other in self._fixed if other != name]
        for columns in [[one] for one in fixed] + [fixed] * (len(fixed) > 1):
            order = np.lexsort(columns)
            same = np.all([one[order[1:]] == one[order[:-1]] for one in columns], axis=0)
            if same.sum() >= LEAST_PAIRS:
                yield order[1:][same], order[:-1][same]

    def shared_variance(self, name: str, measure: Floats) -> float:
        """The part of the past `measure`'s variance that the rows of such a slice share."""
        gaps = [(measure[one] - measure[other]) ** 2 / 2 for one, other in self.neighbours(name)]
        within = [np.nanmean(gap) for gap in gaps if np.isfinite(gap).any()]
        return float(max(np.nanvar(measure) - min(within, default=np.inf), 0))

    def is_one_case(self, name: str) -> bool:
        """A row that is repeated to try out the settings of one input."""
        varying = [other for other, (now, _) in self._all.items() if len(np.unique(now)) > 1]
        return len(varying) <= 1 and any(
            other != name and self._kinds[other] == "number" for other in self._fixed
        )

    @cached_property
    def _fixed(self) -> list[str]:
        """The inputs that have one value in the batch. A number's must be a believable one."""
        return [
            name
            for name, (now, past) in self._all.items()
            if now.min() == now.max()
            if self._kinds[name] != "number" or ((past <= now[0]).any() and (past >= now[0]).any())
        ]

    def _cells(self, name: str, now: Floats, past: Floats) -> tuple[int, Indexes, Indexes]:
        """The number of cells, which also stands for none, and each row's. A blank has none:
        one broken join blanks many columns at once."""
        values = np.unique(past[~np.isnan(past)])
        is_ordered = self._kinds[name] in ("number", "date") and len(values) > CONTINUOUS
        if not is_ordered or (name in self._fixed and now[0] in values):
            new, old = (
                np.where(np.isin(one, values), values.searchsorted(one), len(values))
                for one in (now, past)
            )
            return len(values), new, old
        edges = np.nanquantile(past, np.arange(1, BINS) / BINS)
        # Time moves on, but a number beyond all that is known may share the driver's fault.
        last = np.inf if self._kinds[name] == "date" else values[-1]
        new, old = (
            np.where((one >= values[0]) & (one <= last), edges.searchsorted(one), BINS)
            for one in (now, past)
        )
        return BINS, new, old


def shared_inputs(labelled: Labelled, recipe: Recipe, names: Collection[str]) -> set[str]:
    """Those that are fixed, as a day's weather is, by a column that `Slice` will not get to see."""
    left_out = [labelled.split.arrival, labelled.config.id, *labelled.config.ignore]
    keys = [key for key in left_out if key in labelled.kinds and key not in recipe.inputs][:KEYS]
    pairs = [(name, key) for name in names for key in keys]
    if not pairs:
        return set()
    found = sampled(labelled.rows, KEY_ROWS).run("profile/fixed_by", pairs=pairs).fetchall()[0]
    return {name for (name, _), is_fixed in zip(pairs, found, strict=True) if is_fixed}
