"""Permutation importance: how much worse the holdout model gets when a column is shuffled."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ...bundle.explain import features_reading
from ...models.groups import Groups
from ...models.metrics.figures import row_losses
from ...models.metrics.paired import as_figure
from ...models.rows import Floats, Indexes
from ...spec.config import Loss
from ...spec.table import OUTCOME
from .probe import Probe, expected, with_column

CELLS = 1_200_000  # rows predicted, times the model's width
FEWEST_ROWS, MOST_ROWS = 300, 4_000
MOST_REPEATS = 5
MOST_COLUMNS = 40  # of a wider table, a quick screening picks these
SCREENING_ROWS = 16
SCREENING_BATCH = 100
SMALL_RISE = 0.01


@dataclass(frozen=True)
class Importance:
    column: str
    rise: float  # of the loss, as a share of the loss with nothing shuffled
    share: float  # of all the columns' rises
    margin: float  # two standard errors of `share`

    @property
    def is_clear(self) -> bool:
        return self.share > self.margin

    @property
    def matters(self) -> bool:
        """A large rise that rests on a few rows is uncertain, but it is not nothing."""
        return self.is_clear or self.rise > SMALL_RISE


def permutation_effects(probe: Probe, holdout: pa.Table) -> tuple[list[Importance], int]:
    """The effects, largest first, and on how many rows. `holdout` is in random order."""
    columns = columns_to_measure(probe, holdout)
    wanted = int(np.clip(affordable_rows(probe, len(columns)), FEWEST_ROWS, MOST_ROWS))
    size = min(wanted, len(holdout))
    whole = Groups.of(np.zeros(size, np.intp), 1)
    return effects_within(probe, holdout.slice(0, size), columns, whole, wanted)[0], size


def affordable_rows(probe: Probe, n_columns: int) -> int:
    return CELLS // (probe.width * (n_columns + 1))


def columns_to_measure(probe: Probe, holdout: pa.Table) -> list[str]:
    columns, levers = list(probe.bundle.recipe.inputs), probe.bundle.manifest.config.levers
    if len(columns) <= MOST_COLUMNS:
        return columns
    moving = _by_movement(probe, holdout)[:MOST_COLUMNS]
    return [column for column in columns if column in moving or column in levers]


def effects_within(
    probe: Probe, table: pa.Table, columns: list[str], groups: Groups, budget: int
) -> list[list[Importance]]:
    """Each group's effects, largest first, with the columns shuffled among its own rows.

    A table of fewer rows than the `budget` is shuffled several times.
    """
    manifest, size = probe.bundle.manifest, len(table)
    loss, repeats = manifest.record.loss, min(max(budget // size, 1), MOST_REPEATS)
    random = np.random.default_rng(manifest.config.seed)
    donors = np.concatenate([_shuffle_within(groups.index, random) for _ in range(repeats)])
    table = table.take(np.tile(np.arange(size), repeats))
    shuffled = [with_column(table, column, table[column].take(donors)) for column in columns]

    outcomes = np.tile(table[OUTCOME].to_numpy().astype(float), len(columns) + 1)
    losses = row_losses(loss, outcomes, probe.predict([table, *shuffled]))
    losses = losses.reshape(-1, repeats, size).mean(axis=1)
    rises = np.array([groups.mean_and_error(own - losses[0]) for own in losses[1:]])
    rises = rises.reshape(len(columns), 2, groups.size).T
    return [
        _ranked(loss, columns, means, errors, max(intact, 1e-300))
        for (means, errors), intact in zip(rises, groups.mean(losses[0]), strict=True)
    ]


def _shuffle_within(group: Indexes, random: np.random.Generator) -> Indexes:
    """For each row, the row of its group that it takes a value from."""
    mixed, donors = random.permutation(len(group)), np.empty(len(group), np.intp)
    donors[group.argsort(kind="stable")] = mixed[group[mixed].argsort(kind="stable")]
    return donors


def _ranked(
    loss: Loss, columns: list[str], means: Floats, errors: Floats, intact: float
) -> list[Importance]:
    total = np.maximum(means, 0).sum() or 1.0
    effects = [
        Importance(
            column,
            rise=as_figure(loss, 1 + float(mean / intact)) - 1,
            share=float(max(mean, 0) / total),
            margin=float(2 * error / total),
        )
        for column, mean, error in zip(columns, means, errors, strict=True)
    ]
    return sorted(effects, key=lambda effect: -effect.share)


def _by_movement(probe: Probe, holdout: pa.Table) -> list[str]:
    """All columns, by how far the predictions move when their features take other values.

    This needs no outcome, so a few rows are enough, and it skips the SQL.
    """
    bundle = probe.bundle
    rows = bundle.encode(probe.db, holdout, holdout=True)
    intact = expected(probe.predict_coded(rows))
    readers = features_reading(bundle.recipe)
    # These also act outside the matrix, through the router, the trend and the offset.
    context = filter(None, [*bundle.recipe.segment_by, bundle.recipe.time, bundle.recipe.exposure])
    movement: dict[str, float] = dict.fromkeys(context, np.inf)
    columns = [column for column in readers if column not in movement]
    size = min(SCREENING_ROWS, len(rows))
    # Values spread from the lowest to the highest, so that a rare extreme is tried too.
    others = np.sort(rows.x, axis=0)[np.linspace(0, len(rows) - 1, size).astype(int)]
    for start in range(0, len(columns), SCREENING_BATCH):
        batch = columns[start : start + SCREENING_BATCH]
        stack = rows.take(np.tile(np.arange(size), len(batch)))
        x = stack.x.copy(order="F")
        for place, column in enumerate(batch):
            x[place * size : (place + 1) * size, readers[column]] = others[:, readers[column]]
        moved = expected(probe.predict_coded(replace(stack, x=x))).reshape(len(batch), size, -1)
        movement |= dict(zip(batch, np.abs(moved - intact[:size]).mean(axis=(1, 2)), strict=True))
    return sorted(movement, key=lambda column: -movement[column])
