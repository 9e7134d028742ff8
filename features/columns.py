"""Learning the recipe from the training rows: date parts, bucket edges and levels."""

from collections.abc import Collection

import numpy as np

from ..data.expressions import Expression
from ..models import buckets
from ..models.rows import Floats
from ..spec.config import Buckets, Config, Kind
from ..spec.errors import InputError, ValidationError
from ..spec.table import Dataset, Target
from ..sql.engine import Connection, render
from .recipe import Derived, HistoryFeature, Recipe, free_name
from .training_rows import labelled_source, training_sample

MAX_LEVELS = 10_000  # rarer levels of a category count as unseen
MAX_SEGMENTS = 10_000
EDGE_SAMPLE = 100_000
DATE_PARTS = {"month": "month", "week": "week", "day": "day", "isodow": "weekday", "hour": "hour"}


def learn_recipe(
    db: Connection,
    config: Config,
    dataset: Dataset,
    expressions: dict[str, Expression],
    histories: list[HistoryFeature],
    excluded: Collection[str],
) -> Recipe:
    """The recipe without its combinations, from the table `labelled`."""
    kinds = column_kinds(dataset, expressions)
    recipe = Recipe(
        histories=histories,
        segment_by={column: kinds[column] for column in config.segment_by},
        time=config.time,
        time_kind=kinds[config.time] if config.time else "number",
    )
    kinds |= {history.name: "number" for history in histories}
    left_out = {config.target, *excluded, *config.ignore}
    usable = {name: kind for name, kind in kinds.items() if name not in left_out}
    drafts = [draft for name, kind in usable.items() for draft in _drafts(name, kind, config)]
    for draft in drafts:
        if draft.date_part:
            draft.name = free_name(draft.name, kinds)
    numbers = _learn_numbers(db, recipe, [d for d in drafts if d.ordered], config, dataset.target)
    for draft in drafts:
        if draft.kind == "category":
            draft.levels = _levels(db, {draft.column: draft.source_kind}, MAX_LEVELS)
        if draft.levels or draft.name in numbers:
            recipe.features.append(draft)
    if not recipe.features:
        raise ValidationError("No usable feature: no column varies among the training rows.")
    if recipe.segment_by:
        recipe.segments = _levels(db, recipe.segment_by, MAX_SEGMENTS + 1)
    if len(recipe.segments) > MAX_SEGMENTS:
        raise InputError(
            f"{' and '.join(map(repr, config.segment_by))} would make over {MAX_SEGMENTS:,} "
            "segments, which is the limit. Segment by a coarser column."
        )
    _list_inputs(recipe, dataset, expressions)
    return recipe


def column_kinds(dataset: Dataset, expressions: dict[str, Expression]) -> dict[str, Kind]:
    kinds = {name: column.kind for name, column in dataset.formats.items()}
    return kinds | {name: expression.kind for name, expression in expressions.items()}


def _drafts(column: str, kind: Kind, config: Config) -> list[Derived]:
    settings = config.settings(column)
    if kind != "number" and (settings.buckets or settings.monotone):
        raise InputError(f"{column!r} is not a number, so it takes no `buckets` or `monotone`.")
    draft = Derived(name=column, column=column, kind="number", source_kind=kind)
    if column in config.segment_by or kind not in ("number", "date"):
        draft.kind = "category"
    elif kind == "date":
        parts = [{"name": f"{column} ({name})", "date_part": p} for p, name in DATE_PARTS.items()]
        return [draft, *(draft.model_copy(update=part) for part in parts)]
    elif settings.monotone:
        draft.monotone = 1 if settings.monotone == "increasing" else -1
    return [draft]


def _learn_numbers(
    db: Connection, recipe: Recipe, drafts: list[Derived], config: Config, target: Target
) -> set[str]:
    """Sets the drafts' edges and ranges, and names those that are worth keeping."""
    sample = training_sample(db, EDGE_SAMPLE)
    query = render("features/values", numbers=drafts, source=labelled_source(recipe), sample=sample)
    outcome, *columns = (
        column.to_numpy().astype(float) for column in db.sql(query).to_arrow_table().columns
    )
    outcomes = outcome[:, None]
    if target.task == "multiclass":
        outcomes = (outcomes == np.arange(len(target.classes))).astype(float)
    kept = set()
    for draft, values in zip(drafts, columns, strict=True):
        if np.isnan(values).all():
            continue
        chosen = config.settings(draft.column).buckets
        draft.edges = _edges(np.clip(values, -1e30, 1e30), outcomes, chosen or Buckets())
        if chosen:
            draft.kind, draft.cuts, draft.levels = (
                "bucket",
                draft.edges,
                buckets.labels(draft.edges),
            )
            draft.edges = [index + 0.5 for index in range(len(draft.cuts))]
        elif draft.edges:
            draft.edge_labels = buckets.labels(draft.edges)
        if draft.edges or not draft.date_part:
            kept.add(draft.name)
    _learn_ranges(db, [draft for draft in drafts if draft.name in kept], recipe)
    return kept


def _edges(values: Floats, outcomes: Floats, chosen: Buckets) -> list[float]:
    if chosen.method == "manual":
        return chosen.edges
    if chosen.method == "recommended":
        return buckets.by_outcome(values, outcomes, chosen.count)
    return (buckets.by_width if chosen.method == "width" else buckets.by_count)(
        values, chosen.count
    )


def _learn_ranges(db: Connection, drafts: list[Derived], recipe: Recipe) -> None:
    # Dates, the time and running totals leave their range in the normal course of things.
    growing = {recipe.time, *(history.name for history in recipe.histories)}
    bounded = [d for d in drafts if d.source_kind == "number" and d.column not in growing]
    if bounded:
        query = render("features/ranges", columns=[d.column for d in bounded], source="labelled")
        for draft, (low, high) in zip(bounded, db.execute(query).fetchall()[0], strict=True):
            draft.range = (low, high)


def _levels(db: Connection, columns: dict[str, Kind], limit: int) -> list[str]:
    query = render("features/levels", columns=columns, source="labelled", limit=limit)
    return [level for (level,) in db.execute(query).fetchall()]


def _list_inputs(recipe: Recipe, dataset: Dataset, expressions: dict[str, Expression]) -> None:
    needed = {feature.column for feature in recipe.features} | {recipe.time, *recipe.segment_by}
    needed |= {column for history in recipe.histories for column in history.by}
    sources = {c for name, e in expressions.items() if name in needed for c in e.columns}
    # An expression may build on another, which then reads only some of the same sources.
    recipe.expressions = {k: e for k, e in expressions.items() if set(e.columns) <= sources}
    recipe.inputs = {k: v for k, v in dataset.formats.items() if k in needed | sources}
