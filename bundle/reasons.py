"""The largest parts of a prediction in words."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..features.recipe import LACKS, Derived
from ..models.rows import Floats, Indexes, Rows
from .bundle import Bundle
from .explain import Contributions
from .figures import significant
from .naming import chance_of, label_of

REASONS = 3
WAYS = ("Lowers", "Raises")


def reasons(bundle: Bundle, rows: Rows, parts: Contributions) -> list[pa.Array]:
    """Each row's three largest effects. They start with a word, so none is a formula."""
    found = []
    if parts.terms and len(rows):
        largest = _largest(parts.effects)
        states = _states(bundle, rows, parts.terms, largest)
        for chosen, state in zip(largest, states, strict=True):
            amounts = parts.effects[np.arange(len(rows)), chosen]
            way, sizes = _directions(bundle, parts, amounts), _sizes(bundle, amounts)
            found.append(pc.binary_join_element_wise(way, sizes, state, "").fill_null(""))
    return found + [pa.repeat("", len(rows))] * (REASONS - len(found))


def statement(bundle: Bundle, feature: Derived, values: pa.Array) -> pa.Array:
    """That one feature has each of these `values`, which are words, or null for a blank."""
    subject, unit = label_of(bundle, feature.name), ""
    if summary := bundle.recipe.event_columns.get(feature.name):
        if summary.statistic in ("pace", "overdue"):
            subject, unit = subject.removesuffix(", against usual"), " times the usual"
        is_count = not summary.amount and summary.statistic != "overdue"
        subject = f"the {'number of ' * is_count}{subject}"
    values = pc.binary_join_element_wise(values, unit, "").fill_null("blank")
    return pc.binary_join_element_wise(f"{subject} is ", values, "")


def _largest(values: Floats) -> Indexes:
    """(reasons, rows): the terms, from the largest down."""
    sizes = np.abs(values, dtype=np.float32, order="C")
    largest = np.empty((min(REASONS, values.shape[1]), len(values)), np.intp)
    for chosen in largest:
        sizes.argmax(axis=1, out=chosen)
        sizes[np.arange(len(values)), chosen] = -1
    return largest


def _directions(bundle: Bundle, parts: Contributions, amounts: Floats) -> pa.Array:
    target = bundle.target
    moved = [chance_of(bundle, name) for name in target.classes]
    moved = moved or [label_of(bundle, target.column)]
    explained = parts.predictions.values.astype(int) if len(moved) > 2 else len(moved) - 1
    words = pa.array([f"{way} {what} by " for what in moved for way in WAYS])
    return words.take(2 * explained + (amounts > 0))


def _sizes(bundle: Bundle, amounts: Floats) -> pa.Array:
    """Up to the colon. Null for an effect of nothing."""
    in_points = bool(bundle.target.classes)
    sizes = pa.array(significant(np.abs(amounts), 2 if in_points else 3)).dictionary_encode()
    numbers, units = sizes.dictionary, ": "
    if in_points:
        units = pc.if_else(pc.equal(numbers, 1), " percentage point: ", " percentage points: ")
    words = pc.binary_join_element_wise(numbers.cast(pa.string()), units, "")
    return pc.if_else(pc.equal(numbers, 0), None, words).take(sizes.indices)


def _states(
    bundle: Bundle, rows: Rows, terms: list[tuple[str, ...]], chosen: Indexes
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
        own, places = _phrases(bundle, column, rows, group % len(rows))
        picks[group] = sum(map(len, phrases)) + places
        phrases.append(own)
    every = pa.concat_arrays(phrases)
    for reason in picks.reshape(len(parts), *chosen.shape).swapaxes(0, 1):
        yield pc.binary_join_element_wise(*map(every.take, reason), " and ", null_handling="skip")


def _phrases(bundle: Bundle, column: str, rows: Rows, chosen: Indexes) -> tuple[pa.Array, Indexes]:
    """The different phrases for a column in the chosen rows, and which one each row has."""
    recipe, label = bundle.recipe, label_of(bundle, column)
    if column in (texts := [text.column for text in recipe.texts]) and rows.mentions is not None:
        score = next(
            i for i, one in enumerate(recipe.features) if one.score and one.column == column
        )
        phrases = rows.mentions[chosen, texts.index(column)]
        return _mentions(label, np.where(np.isnan(rows.x[chosen, score]), "", phrases))
    if column == recipe.exposure and rows.offset is not None:
        feature = Derived(name=column, kind="number")
        codes = (recipe.usual_exposure * np.exp(rows.offset[chosen, 0])).round(12)
    elif column in (feature.name for feature in recipe.features):
        feature, codes = recipe.features[recipe.index(column)], rows.x[chosen, recipe.index(column)]
    else:
        phrase = f"the {label} of the series" if recipe.forecast else f"the trend in {label}"
        return pa.array([phrase]), np.zeros(len(chosen), np.intp)
    values = pa.array(codes).dictionary_encode()
    words = _words(feature, values.dictionary.to_numpy())
    return statement(bundle, feature, words), values.indices.to_numpy()


def _mentions(label: str, phrases: np.ndarray) -> tuple[pa.Array, Indexes]:
    found = pa.array(phrases, pa.string()).dictionary_encode(null_encoding="encode")
    verb, negated = "mentions", "does not mention"
    if re.search("[^isu]s$", label):
        verb, negated = "mention", "do not mention"

    def worded(phrase: str | None) -> str:
        if not phrase:
            return f"{label} {verb} nothing of note" if phrase is None else f"{label} is blank"
        return f'{label} {negated if phrase[0] == LACKS else verb} "{phrase.removeprefix(LACKS)}"'

    words = pa.array(map(worded, found.dictionary.to_pylist()), pa.string())
    return words, found.indices.to_numpy()


def _words(feature: Derived, values: Floats) -> pa.Array:
    blank = np.isnan(values)
    if feature.levels:
        codes = pa.array(np.nan_to_num(values).astype(int), mask=blank)
        return pa.array([*feature.levels, "a new value"]).take(codes)
    if feature.source_kind == "date":
        days = np.floor(np.nan_to_num(values)).astype(np.int32)
        return pa.array(days, pa.date32(), mask=blank).cast(pa.string())
    return pa.array(significant(values, 6), mask=blank).cast(pa.string())
