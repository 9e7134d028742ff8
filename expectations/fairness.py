"""The sensitive columns: whether their groups fare alike, and which columns stand in for them."""

import math
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from ..spec.table import Target
from ..sql.engine import records, render
from .pairs import Pair
from .sample import Sample
from .strength import strengths

MAX_GROUPS = 10  # a number with more values is cut into quarters
PROXY_AUC = 0.8
PROXY_R2 = 0.4


class Disparity(BaseModel):
    """The groups that have `outcome` least and most often."""

    column: str
    outcome: str
    groups: tuple[str, str]
    rates: tuple[float, float]


def disparities(sample: Sample, column: str, levels: int, target: Target) -> list[Disparity]:
    """Only those that chance does not explain."""
    query = render(
        "profile/group_rates",
        source=sample.labelled,
        column=column,
        kind=sample.kinds[column],
        quartered=_is_continuous(sample, column, levels),
        task=target.task,
    )
    found = []
    for index, rows in groupby(records(sample.rows.db, query), key=lambda row: row["class"]):
        groups = list(rows)
        pairs = [
            (low, high) for low in groups[:50] for high in groups[:-51:-1] if _differ(low, high)
        ]
        if pairs:
            low, high = min(pairs, key=lambda pair: pair[0]["rate"] / pair[1]["rate"])
            found.append(
                Disparity(
                    column=column,
                    outcome=repr(target.classes[index]) if target.classes else "above its median",
                    groups=(low["label"], high["label"]),
                    rates=(low["rate"], high["rate"]),
                )
            )
    return found


def proxies(sample: Sample, column: str, levels: int, features: list[str]) -> list[Pair]:
    """[feature, sensitive column], where the feature alone tells the other well."""
    classes = not _is_continuous(sample, column, levels)
    found = strengths(sample, [name for name in features if name != column], column, classes)
    return [
        Pair(columns=[name, column], strength=strength)
        for name, strength in found.items()
        if strength >= (PROXY_AUC if classes else PROXY_R2)
    ]


def _is_continuous(sample: Sample, column: str, levels: int) -> bool:
    return sample.kinds[column] in ("number", "date") and levels > MAX_GROUPS


def _differ(low: dict[str, Any], high: dict[str, Any]) -> bool:
    rate = (low["rate"] * low["size"] + high["rate"] * high["size"]) / (low["size"] + high["size"])
    error = math.sqrt(max(rate * (1 - rate), 0) * (1 / low["size"] + 1 / high["size"]))
    return bool(high["rate"] - low["rate"] > 2.6 * error)
