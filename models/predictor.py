"""What a version serves: the router over the global model, its correction and the own models."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from ..spec.environment import cores
from .additive import Additive
from .algorithms import ALGORITHMS
from .family import FAMILIES, LARGEST_LOG, Categorical, Family, Tweedie, default_family
from .groups import places_by_group
from .jobs import ahead
from .model import Model, Share, batches
from .rows import Floats, Indexes, Rows

SEGMENT, TIME = -1, -2  # their feature indexes: they are the last columns of `with_context`
GLOBAL, NEWCOMER = -1, -2  # the routes that are no segment's
BATCH_ROWS = 32_768
THREADED_ROWS = 500
TABLES = ("trend", "correction", "widths", "newcomer_widths")


@dataclass(frozen=True)
class Predictions:
    scores: Floats  # (rows, scores)
    values: Floats  # the number, or the index of the predicted class
    probabilities: Floats | None = None  # (rows, classes)
    low: Floats | None = None
    high: Floats | None = None
    spread: Floats | None = None  # of a forest's trees: of the number, or of the probability
    exposure: Floats | None = None  # what the rows' offset multiplies them by

    @classmethod
    def of(cls, scores: Floats, family: Family, threshold: float | None = None) -> Self:
        if not isinstance(family, Categorical):
            return cls(scores, family.mean(scores)[:, 0])
        chances = family.probabilities(scores)
        chosen = chances.argmax(axis=1) if threshold is None else chances[:, 1] >= threshold
        return cls(scores, chosen.astype(float), chances)


@dataclass(frozen=True)
class Explanation:
    """`baseline` and the contributions add up to the prediction, the log-odds of class 1, or the
    predicted class's logit. The rows' offset is part of the baseline."""

    predictions: Predictions
    baseline: Floats
    terms: list[tuple[int, ...]]  # feature indexes, SEGMENT or TIME
    contributions: Floats  # (rows, terms)
    # Of several classes: what each term adds to the logit of the other classes, taken as one.
    rivals: Floats | None = None


@dataclass(frozen=True)
class Predictor:
    """scores = offset + trend + correction + (`newcomer`, the segment's own model, or `model`).

    Calibration is already part of the models' tables and weights.
    """

    algorithm: str
    family: Family
    model: Model
    threshold: float | None = None
    trend: Additive | None = None  # over `with_context`: slopes in time, and the level
    correction: Additive | None = None  # over `with_context`; zero but for the pooled segments
    own: dict[int, Model] = field(default_factory=dict)
    # The logs of the interval's reach below and above the score, over (prediction, segment).
    widths: Additive | None = None
    never_negative: bool = False
    newcomer: Model | None = None  # for the rows of an entity that the others have not met
    newcomer_widths: Additive | None = None

    def predict(self, rows: Rows) -> Predictions:
        plain = self.predictions_from(self.scores(rows), rows)
        if ALGORITHMS[self.algorithm].has_spread:
            plain = replace(plain, spread=self._spread(rows, plain))
        return plain

    def predictions_from(self, scores: Floats, rows: Rows) -> Predictions:
        plain = Predictions.of(self.floored(scores), self.family, self.threshold)
        if self.multiplies and rows.offset is not None:
            plain = replace(plain, exposure=self.family.mean(rows.offset)[:, 0])
        if self.widths is None:
            return plain
        inputs = width_inputs(plain.values, rows)
        reach = np.exp(self.widths.scores(inputs))
        if self.newcomer_widths is not None and rows.newcomer is not None:
            inputs[:, SEGMENT] = np.nan
            reach[rows.newcomer] = np.exp(self.newcomer_widths.scores(inputs[rows.newcomer]))
        ends = plain.scores + np.column_stack([-reach[:, 0], reach[:, -1]])
        low, high = self.family.mean(ends).T
        if self.multiplies:
            low[ends[:, 0] < -LARGEST_LOG] = 0
        return replace(plain, low=self.floored(low), high=high)

    @property
    def multiplies(self) -> bool:
        return isinstance(self.family, Tweedie)

    def floored(self, scores: Floats) -> Floats:
        return np.maximum(scores, 0) if self.never_negative else scores

    def scores(self, rows: Rows) -> Floats:
        scores = np.empty((len(rows), self.family.n_scores))

        def fill(part: slice) -> None:
            batch = rows.take(part)
            for model, at, routed in self._routes(batch):
                scores[part][at] = model.scores(routed.x)
            scores[part] += self.context_scores(batch)

        # Trees take long enough, outside Python's lock, to be worth sharing among the cores.
        threads = (
            cores() if any(m.ensembles for m in self.routed) and len(rows) > THREADED_ROWS else 1
        )
        parts = batches(len(rows), min(BATCH_ROWS, len(rows) // threads + 1))
        list(ahead(fill, parts, threads) if threads > 1 else map(fill, parts))
        return self.floored(rows.plus_offset(scores))

    def context_scores(self, rows: Rows) -> Floats:
        """What the trend and the correction add, whichever model serves a row."""
        context = with_context(rows) if self._context_tables else rows.x
        nothing = np.zeros((len(rows), self.family.n_scores))
        return sum((tables.scores(context) for tables in self._context_tables), nothing)

    @property
    def routed(self) -> list[Model]:
        return [self.model, *self.own.values(), *filter(None, [self.newcomer])]

    @cached_property
    def terms(self) -> list[tuple[int, ...]]:
        models = [*self.routed, *map(Model, self._context_tables)]
        return sorted(set().union(*(m.terms for m in models)) - {()}, key=lambda t: (len(t), t))

    def explain(self, rows: Rows) -> Explanation:
        predictions = self.predict(rows)
        score = self._explained_score(predictions)
        column = {term: index for index, term in enumerate([(), *self.terms])}
        parts, n_scores = np.zeros((len(column), len(rows))), self.family.n_scores
        rivals = np.zeros((len(rows), len(self.terms)), order="F") if n_scores > 1 else None
        for part in batches(len(rows), BATCH_ROWS // n_scores):
            batch = rows.take(part)
            every = np.zeros((len(column), len(batch), n_scores))
            for at, (term, share) in self._shares(batch):
                every[column[term], at] += share
            if rivals is None:
                parts[:, part] = every[:, :, 0]
                continue
            parts[:, part] = every[:, np.arange(len(batch)), score[part]]
            weights = _rival_weights(batch.plus_offset(every[0]), predictions.scores[part])
            rivals[part] = np.einsum("trs,rs->rt", every[1:], weights)
        if rows.offset is not None:
            parts[0] += rows.offset[np.arange(len(rows)), score]
        if self.never_negative:
            parts[0] -= np.minimum(parts.sum(axis=0), 0)
        return Explanation(predictions, parts[0], self.terms, parts[1:].T, rivals)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.model.save(folder / "global")
        for segment, model in self.own.items():
            model.save(folder / f"segment_{segment}")
        if self.newcomer:
            self.newcomer.save(folder / "newcomer")
        tables = [name for name in TABLES if getattr(self, name) is not None]
        for name in tables:
            getattr(self, name).save(folder / f"{name}.npz")
        stored = {
            "algorithm": self.algorithm,
            "family": {"name": type(self.family).__name__, **asdict(self.family)},
            "threshold": self.threshold,
            "never_negative": self.never_negative,
            "own": [*self.own],
            "tables": tables,
        }
        (folder / "predictor.json").write_text(json.dumps(stored), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = json.loads((folder / "predictor.json").read_text(encoding="utf-8"))
        own = {segment: Model.load(folder / f"segment_{segment}") for segment in stored.pop("own")}
        tables = {name: Additive.load(folder / f"{name}.npz") for name in stored.pop("tables")}
        model = Model.load(folder / "global")
        if (folder / "newcomer").exists():
            stored["newcomer"] = Model.load(folder / "newcomer")
        if described := stored.pop("family", None):
            family = FAMILIES[described.pop("name")](**described)
        else:  # format 1 stored the task alone
            family = default_family(stored.pop("task"), len(model.additive.intercept))
        return cls(family=family, model=model, own=own, **stored | tables)

    @property
    def _context_tables(self) -> list[Additive]:
        return [tables for tables in (self.trend, self.correction) if tables is not None]

    def _routes(self, rows: Rows) -> Iterator[tuple[Model, Indexes | slice, Rows]]:
        """Each model that serves some of the rows, with their places and the rows themselves."""
        models, routes = {GLOBAL: self.model, **self.own}, np.full(len(rows), GLOBAL)
        if self.own and rows.segment is not None:
            routes = np.where(np.isin(rows.segment, list(self.own)), rows.segment, routes)
        if self.newcomer and rows.newcomer is not None:
            models[NEWCOMER], routes[rows.newcomer] = self.newcomer, NEWCOMER
        if (routes == GLOBAL).all():
            yield self.model, slice(None), rows
            return
        for route, at in places_by_group(routes).items():
            yield models[route], at, rows.take(at)

    def _shares(self, rows: Rows) -> Iterator[tuple[Indexes | slice, Share]]:
        for model, at, routed in self._routes(rows):
            yield from ((at, share) for share in model.shares(routed.x))
        for tables in self._context_tables:
            yield from ((slice(None), share) for share in Model(tables).shares(with_context(rows)))

    def _explained_score(self, predictions: Predictions) -> Indexes:
        if self.family.n_scores > 1:
            return predictions.values.astype(np.intp)
        return np.zeros(len(predictions.values), dtype=np.intp)

    def _spread(self, rows: Rows, predictions: Predictions) -> Floats:
        spread, score = np.empty(len(rows)), self._explained_score(predictions)
        for model, at, routed in self._routes(rows):
            spread[at] = model.spread(routed.x, predictions.scores[at], self.family, score[at])
        return spread


def _rival_weights(start: Floats, end: Floats) -> Floats:
    """(rows, classes): how much each class's logit counts in that of all but the winner.

    They are the logarithmic means of its shares at both ends (Sato and Vartia), which is exact.
    """
    is_rival = np.arange(end.shape[1]) != end.argmax(axis=1)[:, None]
    ends = np.array([start, end])
    ends -= np.logaddexp.reduce(ends, axis=2, where=is_rival, initial=-np.inf, keepdims=True)
    gap = np.abs(ends[1] - ends[0]) + 1e-300
    means = np.exp(np.where(is_rival, ends.max(axis=0), -np.inf)) * (-np.expm1(-gap) / gap)
    return means / means.sum(axis=1, keepdims=True)


def with_context(rows: Rows) -> Floats:
    """The matrix with two more columns, the time and the segment."""
    x = np.empty((len(rows), rows.x.shape[1] + 2), order="F")
    x[:, :TIME] = rows.x
    x[:, TIME] = np.nan if rows.time is None else rows.time
    x[:, SEGMENT] = segment_column(rows)
    return x


def width_inputs(predicted: Floats, rows: Rows) -> Floats:
    return np.array([predicted, segment_column(rows)]).T


def segment_column(rows: Rows) -> Floats:
    if rows.segment is None:
        return np.full(len(rows), np.nan)
    return np.where(rows.segment < 0, np.nan, rows.segment)
