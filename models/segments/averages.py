"""Each segment's own average: the scale on which its errors count, and its simplest model."""

import numpy as np

from ...spec.config import Loss
from ..family import Family, Numeric
from ..groups import Groups, ratio
from ..rows import Floats, Rows
from .pooling import count_segments

FEWEST_ROWS = 10  # that give a segment a scale


def own_averages(rows: Rows, family: Family, n_segments: int) -> Floats:
    """The constant to add to the offset in each segment; NaN where its rows give none."""
    assert rows.segment is not None
    groups = Groups.of(rows.segment, n_segments, rows.unit_weights)
    offset = family.mean(rows.plus_offset(np.zeros(1)))[:, 0]
    if family.linear:
        return groups.mean(rows.outcome - offset)
    totals = groups.sum(rows.outcome)
    return np.log(ratio(np.where(totals > 0, totals, np.nan), groups.sum(offset)))


def on_own_scale(rows: Rows, family: Family, loss: Loss) -> Floats:
    """The rows' weights, over the loss that its own average has in each row's segment.

    Without this, the segments with the largest numbers would make every choice.
    """
    count, weight = count_segments(rows), rows.unit_weights
    if rows.segment is None or not count or not isinstance(family, Numeric):
        return weight
    averages = own_averages(rows, family, count)
    scores = rows.plus_offset(np.nan_to_num(averages)[rows.segment, None])
    groups = Groups.of(rows.segment, count, weight)
    scales = groups.mean(family.losses(scores, rows.outcome, loss))
    levels = groups.mean(rows.outcome**2) if family.linear else 1
    known = (groups.rows >= FEWEST_ROWS) & np.isfinite(averages) & (scales > 1e-20 * levels)
    if not known.any():
        return weight
    usual = np.average(scales[known], weights=groups.total[known])
    return weight * usual / np.append(np.where(known, scales, usual), usual)[rows.segment]
