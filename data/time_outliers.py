"""Times so far from all others that they are typing errors or placeholders, such as 1900-01-01."""

import numpy as np

from ..spec.config import Kind
from ..spec.table import Alert
from ..sql.engine import literal, macro
from ..sql.table import Table

FAR = 3  # times the span of the rows on the near side of a gap
FEW_MOMENTS = 3  # more are a thin history
FEW_ROWS = 3
FEW_SHARE = 0.01
SHORT_GAP = 180  # days; no outlier is as near as this
VAST_GAP = 50 * 365  # days; beyond it, more than a few rows can be outliers
MOST_SHARE = 0.1


def ordinary_times(derived: Table, time: str, is_date: bool) -> str | None:
    """A condition that only the labelled rows with a far-off `time` fail, if there are such."""
    moment = f"floor({time})" if is_date else time
    found = derived.run("split/moments", time=moment).fetchnumpy()
    moments, sizes = np.asarray(found["moment"], float), np.asarray(found["size"])
    if len(moments) < 2:
        return None
    first = _count_first(moments, sizes, is_date)
    last = _count_first(-moments[::-1], sizes[::-1], is_date)
    if not first and not last:
        return None
    low, high = literal(float(moments[first])), literal(float(moments[-1 - last]))
    return f"({moment} between {low} and {high}) is not false"


def time_outlier_alert(derived: Table, column: str, kind: Kind, ordinary: str) -> Alert:
    text = macro("features/macros", "text", column, kind)
    rows, examples = derived.db.execute(
        f"select count(*), list(distinct {text} order by {text})[:4] from {derived} "
        f"where _sf_outcome is not null and not ({ordinary})"
    ).fetchall()[0]
    return Alert(
        kind="outliers",
        columns=[column],
        message=f"{column!r} lies far from all other times in {rows:,} row{'s' * (rows > 1)} "
        f"({', '.join(examples)}), neither trained nor tested on. Correct such a time, or list it "
        "as `missing` under the column's settings; if it is right, --keep the column.",
    )


def _count_first(moments: np.ndarray, sizes: np.ndarray, is_date: bool) -> int:
    """How many of the first moments are outliers."""
    rows = sizes.cumsum()
    # Not the very last moment, which may be an outlier too.
    end = moments[rows.searchsorted((1 - MOST_SHARE) * rows[-1])]
    gaps, spans = np.diff(moments), end - moments[1:]
    is_far = (gaps > FAR * spans) & ((gaps > SHORT_GAP) if is_date else (spans > 0))
    count = 0
    for place in np.flatnonzero(is_far & (rows[:-1] <= MOST_SHARE * rows[-1])):
        beyond = sizes[count : place + 1]
        is_few = len(beyond) <= FEW_MOMENTS and beyond.sum() <= max(FEW_ROWS, FEW_SHARE * rows[-1])
        if is_few or (is_date and gaps[place] > VAST_GAP):
            count = int(place) + 1
    return count
