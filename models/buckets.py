"""Where to cut a number into buckets, at values that read well, and what to call them."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .rows import Floats


def by_count(values: Floats, count: int) -> list[float]:
    """Buckets of about equal size. A very frequent value, such as 0, gets one to itself."""
    ordered = np.sort(values[~np.isnan(values)])
    distinct, starts, sizes = np.unique(ordered, return_index=True, return_counts=True)
    if len(distinct) <= count:
        return [_roundest(low, high) for low, high in pairwise(distinct)]
    edges: list[float] = []
    start = 0
    for remaining in range(count, 1, -1):
        size = (len(ordered) - start) / remaining
        after = int(starts.searchsorted(start + size))
        if sizes[after - 1] > size and starts[after - 1] > start:
            after -= 1
        if after == len(starts):
            break
        cut = int(starts[after])
        # A rounder edge is worth moving a fiftieth of the bucket.
        edges.append(_roundest(ordered[max(start, cut - 1 - int(size / 50))], ordered[cut]))
        start = cut
    return edges


def by_width(values: Floats, count: int) -> list[float]:
    low, high = np.nanmin(values), np.nanmax(values)
    slack = (high - low) / count / 50
    steps = np.linspace(low, high, count + 1)[1:-1].tolist()
    edges = {_roundest(step - slack, step + slack) for step in steps if high > low}
    return sorted(edge for edge in edges if low < edge <= high)


def by_outcome(values: Floats, outcomes: Floats, count: int) -> list[float]:
    """The cuts of a small tree on `outcomes` (rows, columns), none of which is mere noise."""
    from sklearn.tree import DecisionTreeRegressor

    known = ~np.isnan(values)
    distinct, ranks = np.unique(values[known], return_inverse=True)
    # The tree takes a tiny variance for none, and loses one that lies far from zero.
    centred = outcomes[known] - outcomes[known].mean(axis=0)
    scaled = centred / (centred.std() or 1)
    tree = DecisionTreeRegressor(
        max_leaf_nodes=count,
        min_samples_leaf=max(5, len(ranks) // 100),
        min_impurity_decrease=math.log(len(ranks) + 1) / len(ranks),
    ).fit(ranks[:, None], scaled)
    cuts = np.sort(tree.tree_.threshold[tree.tree_.feature == 0]).astype(int)
    return [_roundest(*distinct[cut : cut + 2]) for cut in cuts]


def _roundest(above: float, up_to: float) -> float:
    """The number with the fewest digits that is over `above` and at most `up_to`."""
    if above < 0 <= up_to:
        return 0.0
    magnitude = math.floor(math.log10(max(abs(above), abs(up_to))))
    for digits in range(-magnitude, 16 - magnitude):
        for rounded in (round(float(up_to), digits), round(float(above + up_to) / 2, digits)):
            if above < rounded <= up_to:
                return rounded
    return float(up_to)


def labels(edges: Sequence[float]) -> list[str]:
    """One for each bucket. A bucket holds its lower edge."""
    if not edges:
        return ["any"]
    names = [f"{edge:.15g}" for edge in edges]
    between = [f"{low} to {high}" for low, high in pairwise(names)]
    return [f"under {names[0]}", *between, f"{names[-1]} and over"]
