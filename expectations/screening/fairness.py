"""The sensitive columns: whether their groups fare alike, and which columns stand in for them."""

import math
from itertools import groupby
from typing import Any

from ..checks import Check, Checks, Rule, or_none_found
from ..profile.sample import Sample
from ..profile.shapes import Distribution
from ..profile.strength import strengths
from .findings import Screening

MAX_GROUPS = 10  # a number with more values is cut into quarters
PROXY_AUC = 0.8
PROXY_R2 = 0.4

# fmt: off
IMPACT = Rule("Disparate impact", "fairness", low=0.8, unit="% of another group's rate",
    remedy="That fails the 80% rule, and a model will repeat it: review it before acting.")
PROXY = Rule("Proxy for a sensitive column", "fairness",
    remedy="Ignoring the sensitive column does not hide it: consider ignoring its proxy too.")
# fmt: on


def sensitive_columns(
    found: Screening, names: list[str], sample: Sample, shapes: dict[str, Distribution]
) -> list[Check]:
    gaps: list[Check] = []
    proxies: list[Check] = []
    for name in names:
        if name in shapes and name != found.target.column:
            is_ordered = sample.kinds[name] in ("number", "date")
            is_continuous = is_ordered and shapes[name].levels > MAX_GROUPS
            gaps += _disparities(found, sample, name, is_continuous)
            proxies += _proxies(found, sample, name, is_continuous)
    return or_none_found(gaps + proxies, IMPACT, PROXY) if names else []


def _disparities(found: Screening, sample: Sample, column: str, quartered: bool) -> Checks:
    """The groups that have an outcome least and most often, where chance does not explain it."""
    target, kind = found.target, sample.kinds[column]
    rates = sample.labelled.records(
        "profile/group_rates", column=column, kind=kind, quartered=quartered, task=target.task
    )
    for index, rows in groupby(rates, key=lambda row: row["class"]):
        groups = list(rows)
        pairs = [
            (low, high) for low in groups[:50] for high in groups[:-51:-1] if _differ(low, high)
        ]
        if pairs:
            low, high = min(pairs, key=lambda pair: pair[0]["rate"] / pair[1]["rate"])
            outcome = repr(target.classes[index]) if target.classes else "above its median"
            ratio = low["rate"] / high["rate"]
            evidence = (
                f"Disparate impact by {column!r}: {target.column!r} is {outcome} for "
                f"{low['rate']:.1%} of {low['label']!r} and {high['rate']:.1%} of "
                f"{high['label']!r}, a ratio of {ratio:.2f}"
            )
            yield IMPACT.judge([column], ratio, evidence).of(repr(low["label"]))


def _proxies(found: Screening, sample: Sample, column: str, is_continuous: bool) -> Checks:
    measure, limit = ("R²", PROXY_R2) if is_continuous else ("AUC", PROXY_AUC)
    others = [name for name in found.features if name != column]
    for name, strength in strengths(sample, others, column, not is_continuous).items():
        evidence = f"{name!r} is a proxy for {column!r} (strength {strength:.2f})"
        measured, fails = f"{measure} {strength:.2f}", strength >= limit
        yield Check(PROXY, [name, column], measured, f"under {limit}", fails, evidence)


def _differ(low: dict[str, Any], high: dict[str, Any]) -> bool:
    rate = (low["rate"] * low["size"] + high["rate"] * high["size"]) / (low["size"] + high["size"])
    error = math.sqrt(max(rate * (1 - rate), 0) * (1 / low["size"] + 1 / high["size"]))
    return bool(high["rate"] - low["rate"] > 2.6 * error)
