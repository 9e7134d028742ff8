"""The lookup tables of a glass box or a GLM, read off on grids that a chart can show."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..advice.explain.combinations import part_axes
from ..advice.explain.labels import date_text, is_date, range_labels
from ..features.recipe import Derived, Recipe
from ..models.additive import Additive, Term
from ..models.rows import Floats
from ..spec.features import BLANK
from ..spec.table import Target
from .drivers import output_labels
from .wording import cell_value

MOST_SINGLE, MOST_JOINT = 40, 15
MOST_CLASSES = 5  # of each term: those that it moves most
CURVE_POINTS = 60
MOST_LEVELS = 20
HEAT_PLACES = 10
RANKING_ROWS = 500


@dataclass(frozen=True)
class Ticks:
    """The places at which a term is read along one feature."""

    codes: Floats
    values: list[Any]
    ordered: bool = False  # whether `values` lie on a scale, or are labels


def term_charts(
    model: Additive, recipe: Recipe, target: Target, x: Floats
) -> dict[str, Any] | None:
    """The terms that vary most among the rows `x` come first."""
    by_features: dict[tuple[int, ...], list[Term]] = defaultdict(list)
    for term in model.terms:
        by_features[_plain_features(recipe, term)].append(term)
    nothing = np.zeros_like(model.intercept)
    sums = {key: Additive(nothing, tuple(terms)) for key, terms in by_features.items() if key}
    sizes = {key: part.scores(x[:RANKING_ROWS]).std(axis=0).max() for key, part in sums.items()}
    ranked = sorted((key for key in sums if sizes[key] > 0), key=lambda key: -sizes[key])
    if not ranked:
        return None

    def charts(orders: tuple[int, ...], most: int) -> list[dict[str, Any]]:
        chosen = [key for key in ranked if len(key) in orders][:most]
        return [_chart(sums[key], key, recipe, target, x) for key in chosen]

    unit = "Added to the log-odds" if target.classes else f"Added to {target.column}"
    multiplies = not target.classes and recipe.family != "normal"
    return {
        "unit": f"Multiplies {target.column} by" if multiplies else unit,
        "factors": multiplies,  # the tables then hold their logs
        "single": charts((1,), MOST_SINGLE),
        "joint": charts((2, 3), MOST_JOINT),
    }


def _plain_features(recipe: Recipe, term: Term) -> tuple[int, ...]:
    """A combination stands for its parts."""
    parts = [[*map(recipe.index, recipe.features[i].parts)] or [i] for i in term.features]
    return tuple(sorted({index for indexes in parts for index in indexes}))


def _chart(
    model: Additive, features: tuple[int, ...], recipe: Recipe, target: Target, x: Floats
) -> dict[str, Any]:
    read = {index for term in model.terms for index in term.features}
    combinations = {i: part_axes(recipe, i) for i in read if recipe.features[i].parts}
    axes = [axis for term in model.terms for axis in term.axes]
    axes += [axis for own in combinations.values() for axis in own]
    sloped = {term.slope.feature for term in model.terms if term.slope}

    def ticks_of(index: int) -> Ticks:
        feature, values = recipe.features[index], x[:, index]
        if feature.levels:
            return _levels(feature, values, MOST_LEVELS if len(features) == 1 else HEAT_PLACES)
        if len(features) == 1:
            return _scale(feature, values)
        edges = sorted({e for axis in axes if axis.feature == index for e in axis.edges or ()})
        return _ranges(feature, values, [] if index in sloped else edges)

    ticks = [ticks_of(index) for index in features]
    mesh = np.meshgrid(*(own.codes for own in ticks), indexing="ij")
    grid = np.full((mesh[0].size, x.shape[1]), np.nan, order="F")
    grid[:, features] = np.column_stack([codes.ravel() for codes in mesh])
    for index, own in combinations.items():
        cells = np.ravel_multi_index([a.places(grid) for a in own], [a.size for a in own])
        codes = {cell: code for code, cell in enumerate(recipe.features[index].cells)}
        grid[:, index] = [codes.get(cell, np.nan) for cell in cells.tolist()]
    scores, labels = model.scores(grid), output_labels(target)
    return {
        "axes": [
            {"column": recipe.features[index].name, "values": own.values, "ordered": own.ordered}
            for index, own in zip(features, ticks, strict=True)
        ],
        "outputs": [
            {"label": labels[k], "table": scores[:, k].reshape(mesh[0].shape)}
            for k in np.argsort(-np.ptp(scores, axis=0), kind="stable")[:MOST_CLASSES]
        ],
    }


def _levels(feature: Derived, values: Floats, most: int) -> Ticks:
    labels = feature.levels if feature.ordered else feature.levels[:most]
    return _with_blank(np.arange(len(labels), dtype=float), labels, values)


def _scale(feature: Derived, values: Floats) -> Ticks:
    codes = _quantiles(values, CURVE_POINTS)
    shown = [date_text(days) for days in codes] if is_date(feature) else codes.tolist()
    if len(codes) <= 2:
        return _ranges(feature, values, [])
    return replace(_with_blank(codes, shown, values), ordered=True)


def _ranges(feature: Derived, values: Floats, edges: list[float]) -> Ticks:
    """The table's own ranges where they are few, or else some values that occur."""
    codes = _quantiles(values, HEAT_PLACES)
    if 0 < len(edges) < min(HEAT_PLACES, len(codes) - 1):
        codes = np.array([np.nextafter(edges[0], -np.inf), *edges])
        return _with_blank(codes, range_labels(feature, edges), values)
    write = date_text if is_date(feature) else cell_value
    return _with_blank(codes, [write(code) for code in codes], values)


def _quantiles(values: Floats, count: int) -> Floats:
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    if len(distinct) <= count:
        return distinct
    shares = np.linspace(0.01, 0.99, count)
    found = np.unique(np.quantile(known, shares, method="nearest"))
    return found if len(found) > count // 2 else np.quantile(distinct, shares, method="nearest")


def _with_blank(codes: Floats, labels: list[Any], values: Floats) -> Ticks:
    if np.isnan(values).any():
        return Ticks(np.append(codes, np.nan), [*labels, BLANK])
    return Ticks(codes, labels)
