"""A feature's coded values as a person would read them."""

import calendar
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...features.recipe import Derived, Recipe
from ...models import buckets
from ...models.rows import Floats

MOST_LEVELS = 60  # of a column, that a chart lists
FEW_NUMBERS = 31  # are all shown, such as the days of a month
NAMED_PARTS = {"month": [*calendar.month_abbr], "isodow": ["", *calendar.day_abbr]}


def is_date(feature: Derived) -> bool:
    return feature.kind == "number" and feature.source_kind == "date" and not feature.date_part


def free_texts(recipe: Recipe) -> set[str]:
    """The inputs whose cells are never shown."""
    unlisted = {name for name, format in recipe.inputs.items() if format.kind in ("id", "text")}
    return unlisted | {text.column for text in recipe.texts}


def date_text(days: float) -> str:
    return str(np.datetime64(round(days * 1440), "m")).replace("T", " ").removesuffix(" 00:00")


def value_label(feature: Derived, value: float) -> str:
    if feature.date_part in NAMED_PARTS:
        return NAMED_PARTS[feature.date_part][int(value)]
    return date_text(value) if is_date(feature) else f"{value:.10g}"


def range_labels(feature: Derived, edges: Sequence[float], values: Floats) -> list[str]:
    """One for each range between the edges. A range holds its lower edge and not its upper one,
    so one of whole numbers, or of a single value, goes by the `values` that it holds."""
    if is_date(feature) and edges:
        dates = [date_text(edge) for edge in edges]
        between = [f"{first} to {last}" for first, last in pairwise(dates)]
        labels = [f"before {dates[0]}", *between, f"{dates[-1]} and later"]
    else:
        labels = buckets.labels([float(f"{edge:.10g}") for edge in edges])
    distinct = np.unique(values[~np.isnan(values)])
    are_whole = (distinct == distinct.round()).all()
    for place, held in enumerate(np.split(distinct, distinct.searchsorted(edges))):
        if len(held) == 1 or (len(held) and are_whole):
            ends = dict.fromkeys(value_label(feature, end) for end in held[[0, -1]])
            labels[place] = " to ".join(ends)
    return labels
