"""A prediction taken apart in the user's own column names, and its largest parts in words."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..models.predictor import SEGMENT, TIME, Predictions, Predictor
from ..models.rows import Floats, Indexes, Rows
from ..sql.recipe import Derived, Recipe
from .bundle import Bundle

REASONS = 3


@dataclass(frozen=True)
class Contributions:
    predictions: Predictions
    baseline: Floats
    terms: list[tuple[str, ...]]
    values: Floats  # (rows, terms)


def contributions(bundle: Bundle, predictor: Predictor, rows: Rows) -> Contributions:
    """Terms that read the same columns, such as the parts of one date, are added together."""
    explanation = predictor.explain(rows)
    named = [term_columns(bundle.recipe, term) for term in explanation.terms]
    places = {term: place for place, term in enumerate(sorted(dict.fromkeys(named), key=len))}
    values = np.zeros((len(rows), len(places)), order="F")
    for index, term in enumerate(named):
        values[:, places[term]] += explanation.contributions[:, index]
    return Contributions(explanation.predictions, explanation.baseline, list(places), values)


def term_columns(recipe: Recipe, term: tuple[int, ...]) -> tuple[str, ...]:
    columns: set[str] = set()
    for index in term:
        if index == SEGMENT:
            columns |= recipe.segment_by.keys()
        elif index == TIME:
            columns.add(str(recipe.time))
        else:
            feature = recipe.features[index]
            parts = [recipe.features[recipe.index(name)] for name in feature.parts]
            columns |= {part.column for part in parts or [feature]}
    return tuple(sorted(columns))


def reasons(bundle: Bundle, rows: Rows, parts: Contributions) -> list[pa.Array]:
    """Each row's three largest contributions. They start with a word, so none is a formula."""
    sizes, every_row, found = np.abs(parts.values, order="C"), np.arange(len(rows)), []
    for _ in range(min(REASONS, len(parts.terms))):
        largest = sizes.argmax(axis=1)
        amounts = parts.values[every_row, largest]
        shown = _rounded(np.abs(amounts), 3)
        sizes[every_row, largest] = -1
        text = pc.binary_join_element_wise(
            _directions(bundle, parts.predictions, amounts),
            shown,
            ": ",
            _circumstances(bundle.recipe, rows, parts.terms, largest),
            "",
        )
        found.append(pc.if_else(pc.equal(shown, "0"), "", text))
    return found + [pa.repeat("", len(rows))] * (REASONS - len(found))


def _directions(bundle: Bundle, predictions: Predictions, amounts: Floats) -> pa.Array:
    target, rising = bundle.target, (amounts > 0).astype(int)
    if target.task == "regression":
        return pa.array([f"{way} {target.column} by " for way in ("Lowers", "Raises")]).take(rising)
    ways = ("Away from", "Towards")
    words = [f"{way} {target.column} = {label} by " for label in target.classes for way in ways]
    explained = 1 if target.task == "binary" else predictions.values.astype(int)
    return pa.array(words).take(2 * explained + rising)


def _circumstances(
    recipe: Recipe, rows: Rows, terms: list[tuple[str, ...]], chosen: Indexes
) -> pa.Array:
    """ "price is 12.5 and region is North", for the term that each row chose."""
    order = np.argsort(chosen.astype(np.uint16), kind="stable")
    groups = np.split(order, np.bincount(chosen, minlength=len(terms)).cumsum()[:-1])
    texts = [
        pc.binary_join_element_wise(*(_state(recipe, name, rows, group) for name in term), " and ")
        for term, group in zip(terms, groups, strict=True)
        if len(group)
    ]
    back = np.empty_like(order)
    back[order] = np.arange(len(order))
    return pa.concat_arrays(texts or [pa.array([], pa.string())]).take(back)


def _state(recipe: Recipe, column: str, rows: Rows, chosen: Indexes) -> pa.Array:
    if column not in (feature.name for feature in recipe.features):
        return pa.repeat(f"the trend in {column}", len(chosen))
    index = recipe.index(column)
    value = _words(recipe.features[index], rows.x[:, index][chosen]).fill_null("blank")
    return pc.binary_join_element_wise(f"{column} is ", value, "")


def _words(feature: Derived, values: Floats) -> pa.Array:
    blank = np.isnan(values)
    if feature.levels:
        codes = pa.array(np.nan_to_num(values).astype(int), mask=blank)
        return pa.array([*feature.levels, "a new value"]).take(codes)
    if feature.source_kind == "date":
        days = np.floor(np.nan_to_num(values)).astype(np.int32)
        return pa.array(days, pa.date32(), mask=blank).cast(pa.string())
    return _rounded(values, 6)


def _rounded(values: Floats, digits: int) -> pa.Array:
    """To `digits` significant digits, but never into the whole part."""
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = 10 ** np.clip(digits - 1 - np.floor(np.log10(np.abs(values))), 0, 15)
    return pa.array(np.round(values * scale) / scale, mask=np.isnan(values)).cast(pa.string())
