"""Text as a feature: a score that adds up the weights of its words and phrases."""

from dataclasses import replace

from ...data.split import Labelled
from ...sql.engine import render
from ...sql.table import Table
from ..recipe import Recipe
from .history import TRAINING_READER


def sql(recipe: Recipe, source: str, reader: str) -> str:
    """Labelled rows have their scores already, since reading text is the slow part."""
    if not recipe.texts or reader == TRAINING_READER:
        return source
    return f"({render('text/scores', texts=recipe.texts, source=source, reader=reader)})"


def with_text_scores(labelled: Labelled, recipe: Recipe) -> Labelled:
    """Each row's are by weights that have not seen its outcome."""
    if not recipe.texts:
        return labelled
    rows = labelled.rows
    for one in recipe.texts:
        Table.of_arrow(rows.db, f"_sf_{one.lookup}", recipe.lookups[one.lookup])
    query = render("text/scores", texts=recipe.texts, source=rows, reader=TRAINING_READER)
    return replace(
        labelled, rows=rows.create("table", "_sf_with_text", f"{query} order by _sf_row")
    )
