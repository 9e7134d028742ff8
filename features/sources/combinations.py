"""Combination columns: the declared ones, and those that a search finds."""

import math
from itertools import pairwise

import numpy as np

from ...data.split import Labelled, training_sample
from ...models import buckets
from ...models.glassbox.combinations import find_combinations
from ...models.rows import Rows
from ...spec.errors import InputError
from ...spec.features import BLANK, LEVEL_CAP, TIMES, Part
from ...sql.engine import render
from ...sql.table import Table
from ..matrix import problem_of
from ..recipe import Derived, Recipe, free_name, join_labels
from ..training_rows import load_rows

SEARCH_SAMPLE = 100_000
COARSE_BUCKETS = 4


def learn(recipe: Recipe, labelled: Labelled, found: list[list[Part]] | None = None) -> Recipe:
    """`found` are the results of an earlier search, which is then not repeated."""
    config, target = labelled.config, labelled.dataset.target
    if not (config.combinations or config.find_combinations):
        return recipe
    rows = load_rows(training_sample(labelled.rows, SEARCH_SAMPLE), recipe, config).training
    limit = config.max_combination_levels
    wanted = [[_declared(name, recipe, rows) for name in names] for names in config.combinations]
    if found is None and config.find_combinations:
        found = find_combinations(rows, problem_of(recipe, target, config.seed), limit)
    distinct: dict[frozenset[str], list[Part]] = {}
    for parts in wanted + (found or []):
        distinct.setdefault(frozenset(part.feature for part in parts), parts)
    features = list(recipe.features)
    for parts in distinct.values():
        added = _combination(labelled.rows, recipe, parts, limit)
        added.name = free_name(added.name, [target.column, *(f.name for f in features)])
        features.append(added)
    return recipe.model_copy(update={"features": features})


def sql(recipe: Recipe, source: str, reader: str) -> str:
    if not recipe.combinations:
        return source
    return f"({render('features/combinations', recipe=recipe, source=source)})"


def _declared(name: str, recipe: Recipe, rows: Rows) -> Part:
    if name not in [feature.name for feature in recipe.features]:
        raise InputError(
            f"{name!r} is in a combination, but the models do not use it. `stratafit check` "
            "without the combination says why, and `keep` restores it."
        )
    feature = recipe.features[recipe.index(name)]
    if feature.kind == "category":
        return Part(feature=name, levels=min(len(feature.levels), LEVEL_CAP))
    if feature.kind == "bucket":
        return Part(feature=name, edges=feature.edges)
    return Part(feature=name, edges=buckets.by_count(rows.x[:, recipe.index(name)], COARSE_BUCKETS))


def _combination(coded: Table, recipe: Recipe, parts: list[Part], limit: int) -> Derived:
    found = coded.run("features/cells", recipe=recipe, axes=parts, limit=limit + 1)
    cells = [cell for (cell,) in found.fetchall()]
    if len(cells) > limit:
        cells = cells[: limit - 1]  # "other" is a level too
    labels = [_part_labels(recipe.features[recipe.index(part.feature)], part) for part in parts]
    places = np.transpose(np.unravel_index(cells, [len(side) for side in labels]))
    names = [part.feature for part in parts]
    return Derived(
        name=TIMES.join(names),
        kind="combination",
        parts=names,
        axes=parts,
        cells=cells,
        levels=[
            join_labels([side[place] for side, place in zip(labels, cell, strict=True)], TIMES)
            for cell in places
        ],
    )


def _part_labels(feature: Derived, part: Part) -> list[str]:
    if feature.kind == "category":
        # A real level may be spelt like one of ours.
        own = [f"'{n}'" if n.strip("'") in ("other", BLANK) else n for n in feature.levels]
        padded = own + ["other"] * part.levels
        return [*padded[: part.levels], "other", BLANK]
    if feature.kind == "bucket":
        starts = [0, *(math.ceil(edge) for edge in part.edges), len(feature.levels)]
        return [*(" or ".join(feature.levels[a:b]) for a, b in pairwise(starts)), BLANK]
    return [*buckets.labels(part.edges), BLANK]
