"""The lookup tables of a glass box or a GLM, read off on grids that a chart can show."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..advice.explain.combinations import part_axes
from ..advice.explain.labels import (
    FEW_NUMBERS,
    MOST_LEVELS,
    NAMED_PARTS,
    date_text,
    is_date,
    range_labels,
)
from ..bundle.figures import significant
from ..features.recipe import Derived, Recipe
from ..models import buckets
from ..models.additive import Additive, Term
from ..models.groups import Groups
from ..models.rows import Floats, Indexes
from ..spec.features import BLANK
from ..spec.table import Target
from .drivers import output_labels
from .names import Names

MOST_SINGLE, MOST_JOINT = 40, 15
MOST_CLASSES = 5  # of each term: those that it moves most
CURVE_POINTS = 60
MOST_PLACES = (MOST_LEVELS, FEW_NUMBERS, 12)  # down a map, across it, and from map to map
RANGES = 10  # of a number with more values than places
RANKING_ROWS = 500


@dataclass(frozen=True)
class Ticks:
    """The places at which a term is read along one feature."""

    codes: Floats
    values: list[Any]
    places: Indexes | None = None  # of each row, or -1; None where the values lie on a scale
    left_out: int = 0  # levels


def term_charts(
    model: Additive, recipe: Recipe, target: Target, x: Floats, names: Names
) -> dict[str, Any] | None:
    """The terms that vary most among the rows `x` come first."""
    by_features: dict[tuple[int, ...], list[Term]] = defaultdict(list)
    for term in model.terms:
        by_features[_plain_features(recipe, term)].append(term)
    nothing = np.zeros_like(model.intercept)
    sums = {key: Additive(nothing, tuple(terms)) for key, terms in by_features.items() if key}
    some = x[:: max(len(x) // RANKING_ROWS, 1)]
    sizes = {key: part.scores(some).std(axis=0).max() for key, part in sums.items()}
    ranked = sorted((key for key in sums if sizes[key] > 0), key=lambda key: -sizes[key])
    if not ranked:
        return None

    def charts(orders: tuple[int, ...], most: int) -> list[dict[str, Any]]:
        chosen = [key for key in ranked if len(key) in orders][:most]
        return [_chart(sums[key], key, recipe, target, x, names) for key in chosen]

    unit, factors = _unit(recipe, target)
    return {
        "unit": unit,
        "factors": factors,  # the tables then hold their logs
        "single": charts((1,), MOST_SINGLE),
        "joint": charts((2, 3), MOST_JOINT),
    }


def _unit(recipe: Recipe, target: Target) -> tuple[str, bool]:
    if target.task == "multiclass":
        return "Added to the class's log-odds", False
    if target.classes:
        return f"Factor on the odds of {output_labels(target)[0]}", True
    if recipe.family == "normal":
        return f"Added to {target.column}", False
    return f"Multiplies {target.column} by", True


def _plain_features(recipe: Recipe, term: Term) -> tuple[int, ...]:
    """A combination stands for its parts."""
    parts = [[*map(recipe.index, recipe.features[i].parts)] or [i] for i in term.features]
    return tuple(sorted({index for indexes in parts for index in indexes}))


def _chart(
    model: Additive,
    features: tuple[int, ...],
    recipe: Recipe,
    target: Target,
    x: Floats,
    names: Names,
) -> dict[str, Any]:
    read = {index for term in model.terms for index in term.features}
    combinations = {i: part_axes(recipe, i) for i in read if recipe.features[i].parts}
    axes = [axis for term in model.terms for axis in term.axes]
    axes += [axis for own in combinations.values() for axis in own]
    sloped = {term.slope.feature for term in model.terms if term.slope}

    def ticks_of(index: int, most: int) -> Ticks:
        feature, values = recipe.features[index], x[:, index]
        if feature.levels:
            return _levels(feature, values, most, model, x)
        is_scale = feature.date_part not in NAMED_PARTS and len(_distinct(values)) > 2
        if len(features) == 1 and is_scale:
            return _scale(feature, values)
        edges = sorted({e for axis in axes if axis.feature == index for e in axis.edges or ()})
        return _ranges(feature, values, [] if index in sloped else edges, most)

    # The most levels go down the page, which has room for them.
    order = sorted(features, key=lambda index: -max(len(recipe.features[index].levels), RANGES))
    ticks = [ticks_of(index, most) for index, most in zip(order, MOST_PLACES, strict=False)]
    mesh = np.meshgrid(*(own.codes for own in ticks), indexing="ij")
    grid = np.full((mesh[0].size, x.shape[1]), np.nan, order="F")
    grid[:, order] = np.column_stack([codes.ravel() for codes in mesh])
    for index, own in combinations.items():
        cells = np.ravel_multi_index([a.places(grid) for a in own], [a.size for a in own])
        codes = {cell: code for code, cell in enumerate(recipe.features[index].cells)}
        grid[:, index] = [codes.get(cell, np.nan) for cell in cells.tolist()]
    scores, labels, occurs = model.scores(grid), output_labels(target), _occurring(ticks)
    return {
        "axes": [
            {
                "column": names.of_feature(recipe.features[index]),
                "values": own.values,
                "ordered": own.places is None,
                "ranked": bool(recipe.features[index].levels)
                and not recipe.features[index].ordered,
                "left_out": own.left_out,
            }
            for index, own in zip(order, ticks, strict=True)
        ],
        "outputs": [
            {
                "label": labels[k],
                "table": np.where(occurs, significant(scores[:, k]).reshape(occurs.shape), np.nan),
            }
            for k in np.argsort(-np.ptp(scores, axis=0), kind="stable")[:MOST_CLASSES]
        ],
    }


def _occurring(ticks: list[Ticks]) -> np.ndarray:
    """The cells that hold a row. In the others, the model's figure rests on nothing."""
    occurs = np.full([len(own.codes) for own in ticks], len(ticks) == 1)
    if len(ticks) > 1:
        places = np.array([own.places for own in ticks])
        occurs[tuple(places[:, (places >= 0).all(axis=0)])] = True
    return occurs


def _levels(feature: Derived, values: Floats, most: int, model: Additive, x: Floats) -> Ticks:
    """Of too many levels, those on whose rows the term does most in all."""
    count = len(feature.levels)
    kept = _distinct(values[values < count]).astype(np.intp)
    if len(kept) > most:
        levels = Groups.of(np.nan_to_num(values, nan=-1), count)
        effects = levels.sum(np.abs(model.scores(x)).max(axis=1))[kept]
        kept = np.sort(kept[np.argsort(-effects, kind="stable")[:most]])
    places = np.where(np.isin(values, kept), kept.searchsorted(values), -1)
    labels = [feature.levels[code] for code in kept]
    return _with_blank(Ticks(kept.astype(float), labels, places, count - len(kept)), values)


def _scale(feature: Derived, values: Floats) -> Ticks:
    codes = _distinct(values)
    if len(codes) > CURVE_POINTS:
        shares = np.linspace(0.01, 0.99, CURVE_POINTS)
        found = np.unique(np.nanquantile(values, shares, method="nearest"))
        is_enough = len(found) > CURVE_POINTS // 2
        codes = found if is_enough else np.quantile(codes, shares, method="nearest")
    shown = [date_text(days) for days in codes] if is_date(feature) else codes.tolist()
    return _with_blank(Ticks(codes, shown), values)


def _ranges(feature: Derived, values: Floats, edges: list[float], most: int) -> Ticks:
    """The table's own ranges where they fit, else each value, else ranges of equally many rows.
    So every row is in one. Each is read at its middle row."""
    if not 0 < len(edges) < most:
        edges = buckets.by_count(values, most if len(_distinct(values)) <= most else RANGES)
    known, ranges = ~np.isnan(values), np.searchsorted(edges, values, "right")
    filled, counts = np.unique(ranges[known], return_counts=True)
    middles = np.sort(values[known])[counts.cumsum() - 1 - counts // 2]
    labels = range_labels(feature, edges, values)
    ticks = Ticks(middles, [labels[place] for place in filled], filled.searchsorted(ranges))
    return _with_blank(ticks, values)


def _distinct(values: Floats) -> Floats:
    return np.unique(values[~np.isnan(values)])


def _with_blank(ticks: Ticks, values: Floats) -> Ticks:
    if not (blank := np.isnan(values)).any():
        return ticks
    places = None if ticks.places is None else np.where(blank, len(ticks.codes), ticks.places)
    codes, labels = np.append(ticks.codes, np.nan), [*ticks.values, BLANK]
    return replace(ticks, codes=codes, values=labels, places=places)
