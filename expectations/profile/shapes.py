"""The shape of each number's distribution, and the values that do not belong to it."""

import math
import re

from pydantic import BaseModel

from ...sql.engine import records, render
from ...sql.table import Table
from .sample import Sample

Z_75, Z_90 = 0.6745, 1.2816  # quantiles of the normal distribution
MIN_REACH = 6  # a fence is at least this many times as far from the median as the outer decile
TAIL_PER_SKEW = 0.35  # how the log of a lognormal's decile over its quartile grows with its skew
MAX_SKEW = 3.0
THIN_TAIL = 3.5  # standard deviations; 1 row in 4,000 lies beyond
CROWD_SHARE, CROWD_ROWS = 0.003, 5
MIN_ROWS = 20


class Distribution(BaseModel):
    """Of the sampled rows. The pairs are a value and its number of rows."""

    repeat_chance: float  # that two rows have the same value
    filled: int
    levels: int
    step: float  # the least distance between two values
    is_whole: bool
    lowest: list[tuple[float, int]]
    highest: list[tuple[float, int]]
    commonest: tuple[float, int] | None
    bulk: float | None  # a value so frequent that the quantiles leave it out
    spread_rows: int
    quantiles: list[float]


class Outliers(BaseModel):
    low: float
    high: float
    count: int = 0  # of the labelled rows beyond the fences
    disguised: int = 0  # the blanks among those rows, which `count` leaves out


def measure_shapes(sample: Sample, columns: list[str]) -> dict[str, Distribution]:
    found = records(sample.rows.db, render("profile/shapes", sample=sample.sql(columns)))
    return {name: Distribution(**shape) for name, shape in zip(columns, found, strict=bool(found))}


def find_outliers(
    labelled: Table, shapes: dict[str, Distribution], disguised: dict[str, list[float]], rows: int
) -> dict[str, Outliers]:
    """One row is an outlier past the very end of the tail; a crowd already where the tail thins."""
    usable = {n: s for n, s in shapes.items() if s.spread_rows >= MIN_ROWS and s.levels > 2}
    if not usable:
        return {}
    tail_end = math.sqrt(2 * math.log(rows)) + 1
    fences = {
        name: [_fences(shape, tail_end), _fences(shape, THIN_TAIL)]
        for name, shape in usable.items()
    }
    counts = iter(
        labelled.run("profile/outliers", fences=fences, disguised=disguised).fetchall()[0]
    )
    found = {}
    for name, (far, near) in fences.items():
        for fence in (far, near):
            beyond = next(counts)
            fence.disguised = next(counts) if name in disguised else 0
            fence.count = beyond - fence.disguised
        found[name] = near if near.count >= CROWD_SHARE * rows + CROWD_ROWS else far
    return found


def _fences(shape: Distribution, deviations: float) -> Outliers:
    """Where a lognormal tail through the quantiles is so many standard deviations out."""
    p10, p25, median, p75, p90 = shape.quantiles
    below, above = median - p10, p90 - median
    noise = 1 / math.sqrt(shape.spread_rows)

    def reach(decile: float, quartile: float, opposite: float) -> float:
        skew = MAX_SKEW
        if decile and quartile and opposite:
            lopsided = math.log(decile / opposite) / Z_90
            long_tailed = math.log(decile / quartile * Z_75 / Z_90) / TAIL_PER_SKEW
            # Two estimates of the skew. Only the second sees tails that are long on both sides.
            # It is also the noisier, so it lowers the first only as far as the rows allow.
            skew = min(lopsided, (lopsided + long_tailed) / 2 + 6 * lopsided * noise)
            skew = min(max(skew, 0.8 * long_tailed, 0) + 3 * noise, MAX_SKEW)
        deciles = math.expm1(skew * deviations) / math.expm1(skew * Z_90)
        return max(deciles * decile, MIN_REACH * max(decile, shape.step))

    low = median - reach(below, median - p25, above)
    high = median + reach(above, p75 - median, below)
    bulk = median if shape.bulk is None else shape.bulk
    return Outliers(low=min(low, bulk), high=max(high, bulk))


def disguised_values(shape: Distribution) -> list[float]:
    """Repeated values that stand apart from the rest, as codes for "unknown" do."""
    if shape.levels < 4 or shape.commonest is None:
        return []
    (lowest, low_rows), (second, second_rows) = shape.lowest
    (highest, high_rows), (penultimate, _) = shape.highest
    # Among few values, such as price tiers, a wide gap is ordinary.
    apart = max((penultimate - second) * (0.5 if shape.levels > 20 else 4), 5)
    ends = ((lowest, low_rows, second - lowest), (highest, high_rows, highest - penultimate))
    found = {end for end, rows, gap in ends if rows >= 3 and gap > apart and _looks_like_code(end)}
    only_negative = lowest < 0 <= second and _looks_like_code(lowest) and shape.levels > 10
    if only_negative and low_rows >= 3 and (second - lowest > 1 or low_rows > 5 * second_rows + 20):
        found.add(lowest)
    commonest, rows = shape.commonest
    stands_out = rows > 20 * shape.filled / shape.levels
    if stands_out and abs(commonest) >= 999 and _is_nines(commonest):
        found.add(commonest)
    return sorted(found)


def _is_nines(value: float) -> bool:
    return bool(re.fullmatch(r"-?9+(\.9+)?", f"{value:.15g}"))


def _looks_like_code(value: float) -> bool:
    return _is_nines(value) or bool(re.fullmatch(r"-\d+|9+[78]|888+|777+|10000+", f"{value:.15g}"))
