"""A feature for each column: its date parts, bucket edges and levels."""

import numpy as np

from ...data.split import Labelled, training_sample
from ...models import buckets
from ...models.phrases import LEAST_ROWS
from ...models.rows import Floats
from ...spec.config import Buckets, Config, Kind
from ...spec.errors import InputError, ValidationError
from ...sql.engine import render
from ...sql.table import Table
from ..recipe import Derived, Recipe, Text, free_name

MAX_LEVELS = 10_000  # rarer levels of a category count as unseen
MAX_SEGMENTS = 10_000
EDGE_SAMPLE = 100_000
DATE_PARTS = {"month": "month", "week": "week", "day": "day", "isodow": "weekday", "hour": "hour"}


def learn(recipe: Recipe, labelled: Labelled) -> Recipe:
    recipe = columns_of(recipe, labelled)
    if not recipe.features:
        raise ValidationError("No usable feature: no column varies among the training rows.")
    return recipe


def columns_of(recipe: Recipe, labelled: Labelled) -> Recipe:
    config, recipe = labelled.config, recipe.model_copy(update={"features": [*recipe.features]})
    kinds: dict[str, Kind] = labelled.kinds | {one.name: "number" for one in recipe.histories}
    left_out = {config.target, *labelled.excluded, *config.ignore}
    usable = {name: kind for name, kind in kinds.items() if name not in left_out}
    drafts = [draft for name, kind in usable.items() for draft in _drafts(name, kind, config)]
    texts = {text.column: text for text in recipe.texts if text.column in usable}
    drafts = [d for d in drafts if d.column not in texts or d.source_kind == "category"]
    drafts += [draft for text in texts.values() for draft in _word_drafts(text)]
    for draft in drafts:
        if draft.date_part or draft.score:
            draft.name = free_name(draft.name, kinds)
    numbers = _learn_numbers(labelled, recipe, [d for d in drafts if d.ordered])
    for draft in drafts:
        if draft.kind == "category":
            by, least = (
                {draft.column: draft.source_kind},
                LEAST_ROWS if draft.column in texts else 1,
            )
            draft.levels = levels_of(labelled.rows, by, MAX_LEVELS, least)
        if draft.levels or draft.name in numbers:
            recipe.features.append(draft)
    if recipe.segment_by:
        recipe.segments = levels_of(labelled.rows, recipe.segment_by, MAX_SEGMENTS + 1)
    if len(recipe.segments) > MAX_SEGMENTS:
        raise InputError(
            f"{' and '.join(map(repr, config.segment_by))} would make over {MAX_SEGMENTS:,} "
            "segments, which is the limit. Segment by a coarser column."
        )
    return recipe


def sql(recipe: Recipe, source: str, reader: str) -> str:
    return f"({render('features/columns', recipe=recipe, source=source)})"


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


def _word_drafts(text: Text) -> list[Derived]:
    """With one score, a phrase that raises it never lowers the prediction."""
    names = [f"words for {label}" for label in text.classes] or ["words"]
    return [
        Derived(
            name=f"{text.column} ({name})",
            column=text.column,
            kind="number",
            source_kind="text",
            score=score,
            monotone=0 if text.classes else 1,
        )
        for name, score in zip(names, text.score_columns, strict=True)
    ]


def _learn_numbers(labelled: Labelled, recipe: Recipe, drafts: list[Derived]) -> set[str]:
    """Sets the drafts' edges and ranges, and names those that are worth keeping."""
    config, target = labelled.config, labelled.dataset.target
    sample = training_sample(labelled.rows, EDGE_SAMPLE).arrow("features/values", numbers=drafts)
    outcome, *columns = (one.to_numpy().astype(float) for one in sample.columns)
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
    _learn_ranges(labelled.rows, [draft for draft in drafts if draft.name in kept], recipe)
    return kept


def _edges(values: Floats, outcomes: Floats, chosen: Buckets) -> list[float]:
    if chosen.method == "manual":
        return chosen.edges
    if chosen.method == "recommended":
        return buckets.by_outcome(values, outcomes, chosen.count)
    return (buckets.by_width if chosen.method == "width" else buckets.by_count)(
        values, chosen.count
    )


def _learn_ranges(rows: Table, drafts: list[Derived], recipe: Recipe) -> None:
    # Dates, the time and running totals leave their range in the normal course of things.
    growing = {recipe.time, *(history.name for history in recipe.histories)}
    growing |= {name for name, column in recipe.event_columns.items() if column.grows}
    bounded = [d for d in drafts if d.source_kind == "number" and d.column not in growing]
    if bounded:
        ranges = rows.run("features/ranges", columns=[d.column for d in bounded]).fetchall()[0]
        for draft, (low, high) in zip(bounded, ranges, strict=True):
            draft.range = (low, high)


def levels_of(rows: Table, columns: dict[str, Kind], limit: int, least: int = 1) -> list[str]:
    found = rows.run("features/levels", columns=columns, limit=limit, least=least)
    return [level for (level,) in found.fetchall()]
