"""Whether rows like this one were ever given a setting: if not, its effect on them is a guess."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ...bundle.bundle import PAST, Bundle
from ...models.rows import Floats, Indexes, Rows
from ...spec.table import OUTCOME
from ...sql.engine import Connection, ident, render
from ...sql.table import Table
from .actions import Action, stays
from .change import Change
from .latest import keep_latest

OUTCOMES = "outcomes.parquet"  # of the sampled rows, in their order
CELLS, FEWEST_ROWS, MOST_ROWS = 2_000_000, 5000, 50_000
ENOUGH = 5  # rows that were given the setting
SURPRISE = 10  # the log-likelihood that tells a gap from chance
THIN = 0.02  # of the setting's usual share: a few odd rows are no evidence
COMMON = 0.02  # a number in this share of the rows is a setting of its own
NEAR, BEYOND = 0.05, 0.02  # shares of a lever's range
BLANK = -1e31  # below every number

Mask = NDArray[np.bool_]
Scale = Callable[[pa.ChunkedArray], Floats]  # from a column to numbers
Box = tuple[Floats, Floats]  # open bounds, for each column


def keep_support_sample(labelled: Table, bundle: Bundle) -> None:
    """Stores a sample of `labelled` with the version, so that any column can be a lever later."""
    inputs = bundle.recipe.inputs
    limit = min(max(CELLS // max(len(inputs), 1), FEWEST_ROWS), MOST_ROWS)
    weight = (bundle.manifest.config.model_extra or {}).get("weight")
    outcomes = [OUTCOME, "_sf_key", "_sf_split", f"{ident(weight) if weight else 1} as _sf_weight"]
    for file, columns in ((PAST, list(map(ident, inputs))), (OUTCOMES, outcomes)):
        query = render("levers/support", source=labelled, columns=columns, limit=limit)
        Table(labelled.db, f"({query})").write_parquet(bundle.folder / file)
    if bundle.recipe.forecast:
        keep_latest(labelled, bundle)


def sampled_outcomes(bundle: Bundle) -> pa.Table | None:
    """Release 0.1.0 stored none."""
    file = bundle.folder / OUTCOMES
    return pq.ParquetFile(file).read() if file.exists() else None


def is_label(bundle: Bundle, column: str) -> bool:
    """Whether its values have no order, even if they are written as numbers."""
    kinds = (feature.kind for feature in bundle.recipe.features if feature.column == column)
    return "category" in kinds or pa.types.is_string(bundle.past[column].type)


class Support:
    def __init__(self, db: Connection, bundle: Bundle, rows: int | None = None) -> None:
        self.past = bundle.past.slice(0, rows)
        self._segments = _segment_places(bundle.encode(db, self.past))
        self._shares_effects = bool(bundle.recipe.forecast)  # a series learns from its like
        # A forecast is of periods that no row has had, so when a setting was given says nothing.
        self._apart = [bundle.recipe.time] * self._shares_effects
        self._segment_count = len(bundle.recipe.segments) + 1
        self._bundle = bundle
        self._reaches: dict[tuple[str, Any], _Reach] = {}

    def supports(self, action: Action, before: pa.Table, after: pa.Table, rows: Rows) -> Mask:
        """For each row: every lever that the action moves has been there in like rows."""
        supported = np.ones(len(before), bool)
        for column, value in action.items():
            idle = stays(before[column], after[column])
            if isinstance(value, Change):
                low, high = (end.as_py() for end in pc.min_max(self.past[column]).values())
                values = after[column].to_numpy()
                supported &= idle | ((low <= values) & (values <= high))
            else:
                supported &= idle | self._reach(column, value).holds(after, rows)
        return supported

    def _reach(self, column: str, value: Any) -> "_Reach":
        if (column, value) not in self._reaches:
            given = _given(self.past[column], value, exactly=is_label(self._bundle, column))
            segments = np.bincount(self._segments, given, self._segment_count) > 0
            segments[1:] |= self._shares_effects and segments.any()
            context = self.past.drop(list({column, *self._apart}))
            self._reaches[column, value] = _learn_reach(context, given, segments)
        return self._reaches[column, value]


@dataclass(frozen=True)
class _Reach:
    """Where one setting was given."""

    segments: Mask
    scales: dict[str, Scale]
    gaps: list[Box]

    def holds(self, table: pa.Table, rows: Rows) -> Mask:
        held = self.segments[_segment_places(rows)]
        if self.gaps:
            x = np.array([scale(table[name]) for name, scale in self.scales.items()]).T
            for gap in self.gaps:
                held &= ~_inside(x, gap)
        return held


def _learn_reach(context: pa.Table, given: Mask, segments: Mask) -> _Reach:
    if given.sum() < ENOUGH:
        return _Reach(np.zeros_like(segments), {}, [])
    scales: dict[str, Scale] = {}
    gaps = []
    for place, name in enumerate(context.column_names):
        if not pa.types.is_string(context[name].type):
            scales[name] = as_numbers
            continue
        scales[name] = _level_shares(context[name], given)
        if not scales[name](context[name]).all():
            low, high = _everywhere(context.num_columns)
            high[place] = np.finfo(np.float32).tiny
            gaps.append((low, high))
    if scales:
        x = np.array([scale(context[name]) for name, scale in scales.items()]).T
        gaps += [_widened(gap, x[given]) for gap in _empty_leaves(x, given)]
    return _Reach(segments, scales, gaps)


def _given(column: pa.ChunkedArray, value: Any, exactly: bool) -> Mask:
    """The rows that had the value or, where the lever is a dial, one near it."""
    wanted = pa.array([value], column.type)
    equal = pc.is_in(column, wanted).to_numpy()
    if exactly or equal.mean() >= COMMON:
        return equal
    numbers, number = as_numbers(column), as_numbers(wanted)[0]
    known = numbers[column.is_valid().to_numpy()]
    if not len(known):
        return equal
    spread = np.ptp(np.quantile(known, [0.01, 0.99])) or np.ptp(known)
    in_range = known.min() - BEYOND * spread <= number <= known.max() + BEYOND * spread
    return in_range & (np.abs(numbers - number) <= NEAR * spread)


def as_numbers(column: pa.ChunkedArray | pa.Array) -> Floats:
    """In the single precision that the tree compares in."""
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.int64()).cast(pa.float64(), safe=False)
    values = column.to_numpy(zero_copy_only=False).clip(-1e30, 1e30)
    return np.nan_to_num(values, nan=BLANK).astype(np.float32)


def _level_shares(column: pa.ChunkedArray, given: Mask) -> Scale:
    """A level stands for how often it was given the setting; one too rare to tell, the average."""
    levels = pc.unique(column)

    def places(values: pa.ChunkedArray) -> Indexes:
        return pc.index_in(values, levels).fill_null(len(levels)).to_numpy()

    rows = np.bincount(places(column), minlength=len(levels) + 1)
    shares = np.bincount(places(column), given, len(rows)) / rows.clip(1)
    shares = np.where(rows * given.mean() >= ENOUGH, shares, given.mean()).astype(np.float32)
    return lambda values: shares[places(values)]


def _empty_leaves(x: Floats, given: Mask) -> Iterator[Box]:
    """Of a tree that splits only where the setting's share differs by more than chance."""
    from sklearn.tree import DecisionTreeClassifier

    least = SURPRISE / math.log(2) / len(x)
    model = DecisionTreeClassifier(criterion="entropy", min_impurity_decrease=least, random_state=0)
    tree, leaves = model.fit(x, given).tree_, model.apply(x)
    counts = np.bincount(leaves, given, tree.node_count)
    is_empty = counts < np.maximum(ENOUGH, THIN * given.mean() * tree.n_node_samples)
    pending = [(0, *_everywhere(x.shape[1]))]
    while pending:
        node, low, high = pending.pop()
        if tree.children_left[node] >= 0:
            below, above = high.copy(), low.copy()
            below[tree.feature[node]] = above[tree.feature[node]] = tree.threshold[node]
            pending.append((tree.children_left[node], low, below))
            pending.append((tree.children_right[node], above, high))
        elif is_empty[node]:
            yield low, high


def _widened(gap: Box, given: Floats) -> Box:
    """Until each side touches a row that had the setting: a tree's cuts fall only near the edge."""
    low, high = gap[0].copy(), gap[1].copy()
    for column in _bounded(gap):
        start, end = low[column], high[column]
        low[column], high[column] = -np.inf, np.inf
        values = given[_inside(given, (low, high)), column]
        low[column] = values[values <= start].max(initial=-np.inf)
        high[column] = values[values >= end].min(initial=np.inf)
    return low, high


def _inside(x: Floats, box: Box) -> Mask:
    columns = _bounded(box)
    within = (x[:, columns] > box[0][columns]) & (x[:, columns] < box[1][columns])
    return np.asarray(within.all(axis=1))


def _bounded(box: Box) -> Indexes:
    return np.flatnonzero(np.isfinite(box).any(axis=0))


def _everywhere(columns: int) -> Box:
    return np.full(columns, -np.inf), np.full(columns, np.inf)


def _segment_places(rows: Rows) -> Indexes:
    """A blank or unseen segment is 0, and so is every row of a model without segments."""
    if rows.segment is None:
        return np.zeros(len(rows), np.intp)
    return rows.segment.astype(np.intp) + 1
