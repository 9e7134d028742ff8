"""A prediction taken apart in the user's own column names, and its largest parts in words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..features.recipe import Derived, Recipe, free_name
from ..models.predictor import SEGMENT, TIME, Predictions, Predictor
from ..models.rows import Floats, Indexes, Rows
from ..spec.features import TIMES
from .bundle import Bundle
from .forecast import PARTS

REASONS = 3
_POWERS = 10.0 ** np.arange(16)


@dataclass(frozen=True)
class Contributions:
    predictions: Predictions
    baseline: Floats
    terms: list[tuple[str, ...]]
    values: Floats  # (rows, terms)
    logs: Floats | None = None  # where effects multiply: the log of each term's factor


def served_contributions(bundle: Bundle, rows: Rows) -> Contributions:
    if not bundle.recipe.forecast:
        return contributions(bundle, bundle.served, rows)
    planned, served = bundle.recipe.series.planned, bundle.forecast
    names = [*(free_name(part, planned) for part in PARTS), *planned]
    terms: list[tuple[str, ...]] = [(name,) for name in names]
    return Contributions(served.predict(rows), np.zeros(len(rows)), terms, served.parts(rows))


def contributions(bundle: Bundle, predictor: Predictor, rows: Rows) -> Contributions:
    """Terms that read the same columns, such as the parts of one date, are added together."""
    explanation = predictor.explain(rows)
    named = [term_columns(bundle.recipe, term) for term in explanation.terms]
    exposure = [(bundle.recipe.exposure,)] if bundle.recipe.exposure else []
    places = {
        term: place for place, term in enumerate(sorted(dict.fromkeys(named + exposure), key=len))
    }
    values = np.zeros((len(rows), len(places)), order="F")
    for index, term in enumerate(named):
        values[:, places[term]] += explanation.contributions[:, index]
    predictions, baseline = explanation.predictions, explanation.baseline
    if not predictor.multiplies:
        return Contributions(predictions, baseline, list(places), values)
    if rows.offset is not None:
        values[:, places[exposure[0]]] += rows.offset[:, 0]
        baseline = baseline - rows.offset[:, 0]
    # The gap from the baseline is shared in proportion to the logs, so that the parts add up.
    total, baseline = values.sum(axis=1), np.exp(baseline)
    with np.errstate(invalid="ignore", divide="ignore"):
        per_log = np.where(total != 0, baseline * np.expm1(total) / total, baseline)
    return Contributions(predictions, baseline, list(places), values * per_log[:, None], values)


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


def features_reading(recipe: Recipe) -> dict[str, list[int]]:
    """For each input column."""
    sources = {name: expression.columns for name, expression in recipe.expressions.items()}
    for history in recipe.histories:
        sources[history.name] = [c for by in history.by for c in sources.get(by, [by])]
    readers: dict[str, list[int]] = {column: [] for column in recipe.inputs}
    for index in range(len(recipe.features)):
        for name in term_columns(recipe, (index,)):
            for column in sources.get(name, [name]):
                readers[column].append(index)
    return readers


def reasons(bundle: Bundle, rows: Rows, parts: Contributions) -> list[pa.Array]:
    """Each row's three largest contributions. They start with a word, so none is a formula."""
    found = []
    if parts.terms and len(rows):
        largest = _largest(parts.values)
        states = _states(bundle.recipe, rows, parts.terms, largest)
        for chosen, state in zip(largest, states, strict=True):
            amounts = parts.values[np.arange(len(rows)), chosen]
            sizes, nothing = _sizes(amounts), "0"
            if parts.logs is not None:
                sizes, nothing = _sizes(np.exp(parts.logs[np.arange(len(rows)), chosen])), "1"
            way = _directions(bundle, parts, amounts)
            text = pc.binary_join_element_wise(way, sizes, ": ", state, "")
            found.append(pc.if_else(pc.equal(sizes, nothing), "", text))
    return found + [pa.repeat("", len(rows))] * (REASONS - len(found))


def _largest(values: Floats) -> Indexes:
    """(reasons, rows): the terms, from the largest down."""
    sizes = np.abs(values, dtype=np.float32, order="C")
    largest = np.empty((min(REASONS, values.shape[1]), len(values)), np.intp)
    for chosen in largest:
        sizes.argmax(axis=1, out=chosen)
        sizes[np.arange(len(values)), chosen] = -1
    return largest


def _directions(bundle: Bundle, parts: Contributions, amounts: Floats) -> pa.Array:
    target, rising = bundle.target, (amounts > 0).astype(int)
    if target.task == "regression":
        by = " by " if parts.logs is None else TIMES
        return pa.array([f"{way} {target.column}{by}" for way in ("Lowers", "Raises")]).take(rising)
    ways = ("Away from", "Towards")
    words = [f"{way} {target.column} = {label} by " for label in target.classes for way in ways]
    explained = 1 if target.task == "binary" else parts.predictions.values.astype(int)
    return pa.array(words).take(2 * explained + rising)


def _states(
    recipe: Recipe, rows: Rows, terms: list[tuple[str, ...]], chosen: Indexes
) -> Iterator[pa.Array]:
    """For each reason, what holds in the columns of its term: price is 12.5 and region is North."""
    columns = sorted({name for term in terms for name in term})
    parts = np.full((max(map(len, terms)), len(terms)), len(columns), np.uint16)
    for place, term in enumerate(terms):
        parts[: len(term), place] = [columns.index(name) for name in term]
    wanted = parts[:, chosen].ravel()
    groups = np.split(
        wanted.argsort(kind="stable"), np.bincount(wanted, minlength=len(columns)).cumsum()
    )
    # Making text is the slow part, so each different phrase is made once, and then looked up.
    phrases, picks = [pa.nulls(1, pa.string())], np.zeros(len(wanted), np.int32)
    for column, group in zip(columns, groups, strict=False):
        own, places = _phrases(recipe, column, rows, group % len(rows))
        picks[group] = sum(map(len, phrases)) + places
        phrases.append(own)
    every = pa.concat_arrays(phrases)
    for reason in picks.reshape(len(parts), *chosen.shape).swapaxes(0, 1):
        yield pc.binary_join_element_wise(*map(every.take, reason), " and ", null_handling="skip")


def _phrases(recipe: Recipe, column: str, rows: Rows, chosen: Indexes) -> tuple[pa.Array, Indexes]:
    """The different phrases for a column in the chosen rows, and which one each row has."""
    if column == recipe.exposure and rows.offset is not None:
        feature = Derived(name=column, kind="number")
        return _worded(feature, (recipe.usual_exposure * np.exp(rows.offset[chosen, 0])).round(12))
    if column not in (feature.name for feature in recipe.features):
        phrase = f"the {column} of the series" if recipe.forecast else f"the trend in {column}"
        return pa.array([phrase]), np.zeros(len(chosen), np.intp)
    index = recipe.index(column)
    return _worded(recipe.features[index], rows.x[:, index][chosen])


def _worded(feature: Derived, codes: Floats) -> tuple[pa.Array, Indexes]:
    values = pa.array(codes).dictionary_encode()
    words = _words(feature, values.dictionary.to_numpy()).fill_null("blank")
    return pc.binary_join_element_wise(f"{feature.name} is ", words, ""), values.indices.to_numpy()


def _words(feature: Derived, values: Floats) -> pa.Array:
    blank = np.isnan(values)
    if feature.levels:
        codes = pa.array(np.nan_to_num(values).astype(int), mask=blank)
        return pa.array([*feature.levels, "a new value"]).take(codes)
    if feature.source_kind == "date":
        days = np.floor(np.nan_to_num(values)).astype(np.int32)
        return pa.array(days, pa.date32(), mask=blank).cast(pa.string())
    return pa.array(_rounded(values, 6), mask=blank).cast(pa.string())


def _sizes(amounts: Floats) -> pa.Array:
    sizes = pa.array(_rounded(np.abs(amounts), 3)).dictionary_encode()
    return sizes.dictionary.cast(pa.string()).take(sizes.indices)


def _rounded(values: Floats, digits: int) -> Floats:
    """To `digits` significant digits, but never into the whole part."""
    with np.errstate(divide="ignore"):
        places = np.fmin(digits - 1 - np.floor(np.log10(np.abs(values))), len(_POWERS) - 1)
    scale = _POWERS[places.clip(0).astype(np.intp)]
    return np.round(values * scale) / scale
