"""A feature's coded values as a person would read them."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...features.recipe import Derived
from ...models import buckets


def is_date(feature: Derived) -> bool:
    return feature.kind == "number" and feature.source_kind == "date" and not feature.date_part


def date_text(days: float) -> str:
    return str(np.datetime64(round(days * 1440), "m")).replace("T", " ").removesuffix(" 00:00")


def range_labels(feature: Derived, edges: Sequence[float]) -> list[str]:
    """One for each range between the edges. A range holds its lower edge."""
    if not (is_date(feature) and edges):
        return buckets.labels([float(f"{edge:.10g}") for edge in edges])
    dates = [date_text(edge) for edge in edges]
    between = [f"{first} to {last}" for first, last in pairwise(dates)]
    return [f"before {dates[0]}", *between, f"{dates[-1]} and later"]
