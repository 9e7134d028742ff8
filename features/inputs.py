"""How rows to score are read: as the training rows were, and in the spellings that can only mean
one thing beside those."""

from collections import defaultdict

import numpy as np

from ..data.split import Labelled
from ..spec.table import ColumnFormat
from .recipe import Recipe
from .sources.columns import MAX_LEVELS, levels_of

POINTS = 2  # numbers that are typically over this are not shares of 1


def input_format(name: str, recipe: Recipe, labelled: Labelled) -> ColumnFormat:
    format = labelled.dataset.formats[name]
    feature = next((one for one in recipe.features if one.name == name), None)
    if format.kind == "number" and format.is_bare and feature:
        sizes = np.abs([edge for edge in feature.cuts or feature.edges if edge])
        counts_percent = bool(len(sizes) and np.median(sizes) > POINTS)
        return format.model_copy(update={"counts_percent": counts_percent})
    is_read_by_words = not feature and name in (text.column for text in recipe.texts)
    if format.kind != "category" or is_read_by_words:
        return format
    cases = defaultdict(list)
    for level in (
        feature.levels if feature else levels_of(labelled.rows, {name: "category"}, MAX_LEVELS)
    ):
        if level.lower() != level.upper():
            cases[level.lower()].append(level)
    alone = {key: levels[0] for key, levels in cases.items() if len(levels) == 1}
    return format.model_copy(update={"spellings": alone | format.spellings})
