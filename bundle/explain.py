"""A prediction taken apart in the user's own column names."""

from dataclasses import dataclass

import numpy as np

from ..features.recipe import Recipe, free_name
from ..models.family import Binomial
from ..models.predictor import SEGMENT, TIME, Predictions, Predictor
from ..models.rows import Floats, Rows
from .bundle import Bundle
from .forecast import PARTS


@dataclass(frozen=True)
class Contributions:
    predictions: Predictions
    baseline: Floats
    terms: list[tuple[str, ...]]
    values: Floats  # (rows, terms)
    effects: Floats  # the same in the outcome's unit, or in percentage points


def served_contributions(bundle: Bundle, rows: Rows) -> Contributions:
    if not bundle.recipe.forecast:
        return contributions(bundle, bundle.served, rows)
    planned, served = bundle.recipe.series.planned, bundle.forecast
    names = [*(free_name(part, planned) for part in PARTS), *planned]
    terms: list[tuple[str, ...]] = [(name,) for name in names]
    values = served.parts(rows)
    return Contributions(served.predict(rows), np.zeros(len(rows)), terms, values, values)


def contributions(bundle: Bundle, predictor: Predictor, rows: Rows) -> Contributions:
    """Terms that read the same columns, such as the parts of one date, are added together."""
    explanation = predictor.explain(rows)
    named = [term_columns(bundle.recipe, term) for term in explanation.terms]
    exposure = [(bundle.recipe.exposure,)] if bundle.recipe.exposure else []
    places = {
        term: place for place, term in enumerate(sorted(dict.fromkeys(named + exposure), key=len))
    }

    def merged(by_term: Floats) -> Floats:
        sums = np.zeros((len(rows), len(places)), order="F")
        for index, term in enumerate(named):
            sums[:, places[term]] += by_term[:, index]
        return sums

    predictions, baseline = explanation.predictions, explanation.baseline
    values = effects = merged(explanation.contributions)
    if explanation.rivals is not None:
        effects = _points(values - merged(explanation.rivals), _winning_odds(predictions.scores))
    elif predictions.probabilities is not None:
        effects = _points(values, predictions.scores[:, 0])
    elif predictor.multiplies:
        if rows.offset is not None:
            values[:, places[exposure[0]]] += rows.offset[:, 0]
            baseline = baseline - rows.offset[:, 0]
        # The gap from the baseline is shared in proportion to the logs, so that the parts add up.
        total, baseline = values.sum(axis=1), np.exp(baseline)
        with np.errstate(invalid="ignore", divide="ignore"):
            per_log = np.where(total != 0, baseline * np.expm1(total) / total, baseline)
        values = effects = values * per_log[:, None]
    return Contributions(predictions, baseline, list(places), values, effects)


def _points(parts: Floats, log_odds: Floats) -> Floats:
    """The gap from the baseline's probability, shared in proportion to the parts of `log_odds`."""
    total = parts.sum(axis=1)
    chance, start = (Binomial().mean(end) for end in (log_odds, log_odds - total))
    with np.errstate(invalid="ignore", divide="ignore"):
        slope = np.where(np.abs(total) > 1e-6, (chance - start) / total, chance * (1 - chance))
        # Huge parts that cancel would each get more than a probability can move.
        slope = np.fmin(slope, 1 / np.abs(parts).max(axis=1, initial=0))
    return parts * (100 * slope[:, None])


def _winning_odds(logits: Floats) -> Floats:
    """The log-odds of the predicted class against all others."""
    ranked = np.sort(logits, axis=1)
    return ranked[:, -1] - np.logaddexp.reduce(ranked[:, :-1], axis=1)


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
