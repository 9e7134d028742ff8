"""Each segment's own drivers: importance within it, as shares of its own rise in loss."""

import numpy as np
import pyarrow as pa

from ...features.training_rows import TrainingRows
from ...models.groups import Groups
from ...models.rows import Indexes
from ...spec.results import Segment
from ...spec.table import OUTCOME
from ...sql.engine import ident
from ...sql.table import Table
from .importance import MOST_COLUMNS, affordable_rows, columns_to_measure, effects_within
from .probe import Probe

FEWEST_ROWS, MOST_ROWS = 20, 1_000  # of one segment
FEWEST_SEGMENTS = 12
LEAST_SHARE = 0.01  # of a driver that is worth naming
STRETCH = 6  # all segments together may take this many times the work of the overall importance


def with_drivers(
    segments: list[Segment], probe: Probe, labelled: Table, rows: TrainingRows
) -> list[Segment]:
    """`segments` are in the order of their codes."""
    if rows.holdout.segment is None or not segments:
        return segments
    recipe, codes = probe.bundle.recipe, rows.holdout.segment
    held = Groups.of(codes, len(segments), rows.holdout.weight)
    budget = affordable_rows(probe, min(len(recipe.inputs), MOST_COLUMNS))
    largest = np.argsort(-held.rows, kind="stable")[: (held.rows >= FEWEST_ROWS).sum()]
    chosen = largest[: max(STRETCH * budget // FEWEST_ROWS, FEWEST_SEGMENTS)]
    found = {}
    if len(chosen):
        each = int(np.clip(STRETCH * budget // len(chosen), FEWEST_ROWS, MOST_ROWS))
        places = _in_turns(held, chosen, each, probe.bundle.manifest.config.seed)
        table = _typed(labelled, list(recipe.inputs), rows.holdout_numbers[places])
        # The first cannot vary here, and the exposure would lead everywhere by design.
        given = {*recipe.segment_by, recipe.exposure}
        columns = [column for column in columns_to_measure(probe, table) if column not in given]
        measured, index = np.unique(codes[places], return_inverse=True)
        effects = effects_within(probe, table, columns, Groups.of(index, len(measured)), 2 * budget)
        found = dict(zip(measured.tolist(), effects, strict=True))

    def described(code: int, segment: Segment) -> Segment:
        own = found.get(code, [])
        clear = [e.column for e in own if e.is_clear and e.share >= LEAST_SHARE]
        note = "" if clear else "none is clear"
        if held.rows[code] < FEWEST_ROWS:
            note = "too few holdout rows to tell"
        elif code not in found:
            note = f"measured in the {len(chosen):,} largest segments only"
        shares = {effect.column: effect.share for effect in own}
        return segment.model_copy(
            update={"drivers": shares, "clear_drivers": clear, "drivers_note": note}
        )

    return [described(code, segment) for code, segment in enumerate(segments)]


def _in_turns(groups: Groups, chosen: Indexes, each: int, seed: int) -> Indexes:
    """Up to `each` random rows of the chosen groups, which take turns, so that the first rows
    stand for the small ones too."""
    usable = np.flatnonzero(np.isin(groups.index, chosen) & (groups.weight > 0))
    mixed = np.random.default_rng(seed).permutation(usable)
    places = mixed[groups.index[mixed].argsort(kind="stable")]
    group = groups.index[places]
    turn = np.arange(len(places)) - group.searchsorted(group)
    return places[turn < each][turn[turn < each].argsort(kind="stable")]


def _typed(labelled: Table, inputs: list[str], numbers: Indexes) -> pa.Table:
    wanted = pa.table({"_sf_row": numbers, "_sf_place": np.arange(len(numbers))})
    source = f"{labelled} join {Table.of_arrow(labelled.db, '_sf_wanted', wanted)} using (_sf_row)"
    columns = ", ".join(map(ident, [*inputs, OUTCOME]))
    return labelled.db.sql(f"select {columns} from {source} order by _sf_place").to_arrow_table()
