"""What each combination gains: the holdout's loss with and without what its columns do together.

A combination's own term will not do for that. It holds some of what its columns do alone or in
pairs, and a model can learn the rest of it from the plain columns. So the model is read in each of
the combination's cells, and all that fewer columns can explain is taken out of that table. What is
left is taken away from the holdout's scores. No outcome is used until the losses are compared.
"""

from dataclasses import replace

import numpy as np

from ...features.recipe import Recipe
from ...models.additive import Axis
from ...models.folds import sample
from ...models.groups import Groups
from ...models.metrics.paired import Paired, is_root, losses_on
from ...models.predictor import Predictions
from ...models.rows import Floats, Indexes, Rows
from ...spec.results import CombinationGain
from .probe import Probe

MOST_ROWS = 20_000
CELLS = 200_000  # rows predicted for one combination, times the model's width
FEWEST_SETTINGS, MOST_SETTINGS = 20, 200  # of the other columns, over which a cell is averaged


def combination_gains(probe: Probe, holdout: Rows) -> list[CombinationGain]:
    """In the order of the recipe's combinations."""
    bundle, gains = probe.bundle, []
    if not bundle.recipe.combinations:
        return []
    model, loss, rows = (
        bundle.holdout_model,
        bundle.manifest.record.loss,
        sample(holdout, MOST_ROWS),
    )
    intact = probe.predict_coded(rows)
    for index, feature in enumerate(bundle.recipe.features):
        if feature.kind != "combination":
            continue
        scores = model.floored(intact.scores - _joint_effect(probe, rows, index))
        before, after = (
            losses_on(loss, rows, p) for p in (Predictions.of(scores, model.family), intact)
        )
        found = Paired(loss, before, after, rows).compare()
        # As a share of the mean loss, like a segment's gain, and not of its root.
        gain, low, high = (
            1 - (1 + change) ** (1 + is_root(loss))
            for change in (found.change, found.high, found.low)
        )
        gains.append(
            CombinationGain(columns=feature.parts, gain=gain, low=low, high=high, rows=found.rows)
        )
    return gains


def part_axes(recipe: Recipe, combination: int) -> list[Axis]:
    return [
        Axis(recipe.index(part.feature), None if part.levels else tuple(part.edges), part.levels)
        for part in recipe.features[combination].axes
    ]


def _joint_effect(probe: Probe, rows: Rows, combination: int) -> Floats:
    """(rows, scores). It is zero in a rare or unseen cell."""
    recipe, codes = probe.bundle.recipe, rows.x[:, combination]
    effect = np.zeros((len(rows), probe.bundle.problem.n_scores))
    inside = np.flatnonzero(codes < len(recipe.features[combination].cells))
    if not len(inside):
        return effect
    cells, first, cell = np.unique(codes[inside], return_index=True, return_inverse=True)
    count = np.clip(CELLS // (probe.width * len(cells)), FEWEST_SETTINGS, MOST_SETTINGS)
    settings = np.random.default_rng(probe.bundle.manifest.config.seed).permutation(len(rows))[
        :count
    ]
    grid = rows.take(np.tile(settings, len(cells)))
    grid.x[:, combination] = cells.repeat(len(settings))
    places = []
    for axis in part_axes(recipe, combination):
        places.append(axis.places(rows.x)[inside[first]])
        typical = _middle_rows(axis, rows.x)[places[-1]].repeat(len(settings))
        grid.x[:, axis.feature] = rows.x[typical, axis.feature]
        if rows.segment is not None and [*recipe.segment_by] == [
            recipe.features[axis.feature].name
        ]:
            grid = replace(grid, segment=rows.segment[typical])
    table = probe.predict_coded(grid).scores.reshape(len(cells), len(settings), -1).mean(axis=1)
    sizes = Groups.of(cell, len(cells)).rows
    effect[inside] = _beyond_fewer_columns(table, np.array(places), sizes)[cell]
    return effect


def _middle_rows(axis: Axis, x: Floats) -> Indexes:
    """One row for each place on the axis. All cells at a place get its value, or the column's own
    slope would pass for a joint effect."""
    order = np.lexsort([x[:, axis.feature], axis.places(x)])
    ends = axis.places(x)[order].searchsorted(np.arange(axis.size + 1))
    return order[((ends[:-1] + ends[1:]) // 2).clip(max=len(x) - 1)]


def _beyond_fewer_columns(table: Floats, places: Indexes, sizes: Floats) -> Floats:
    """What is left of the cells' values by the best sum of tables that each lack one column."""
    margins = [
        np.unique(np.delete(places, lacking, axis=0), axis=1, return_inverse=True)[1].ravel()
        for lacking in range(len(places))
    ]
    design = np.hstack([np.eye(margin.max() + 1)[margin] for margin in margins])
    root = np.sqrt(sizes)[:, None]
    return table - design @ np.linalg.lstsq(design * root, table * root)[0]
