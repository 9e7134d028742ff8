"""Text as a feature: a score that adds up the weights of its words and phrases."""

from dataclasses import replace

from ...data.split import Labelled
from ...sql.engine import ident, position, render
from ...sql.table import Table
from ..recipe import LACKS, Recipe
from .history import FOLD, TRAINING_READER


def scored(recipe: Recipe, source: str, reader: str, learnt_from: str | None = None) -> str:
    """The rows that meet `learnt_from` are read by weights that have not seen their outcome."""
    if not recipe.texts:
        return source
    reader = f"if({learnt_from}, {FOLD}, {reader})" if learnt_from else reader
    query = render("text/scores", texts=recipe.texts, source=source, reader=reader, lacks=LACKS)
    return f"({query})"


def without_words(rows: Table, recipe: Recipe) -> Table:
    """For rows that are stored with a version. Their texts may hold names, so only known levels and
    blanks stay."""
    levels = {feature.name: feature.levels for feature in recipe.features}
    cells = [
        f"case when {position(ident(name), levels.get(name, []))} is not null then {ident(name)} "
        f"when {ident(name)} is not null then '…' end as {ident(name)}"
        for name in (text.column for text in recipe.texts)
    ]
    return Table(rows.db, f"(select * replace ({', '.join(cells)}) from {rows})") if cells else rows


def with_text_scores(labelled: Labelled, recipe: Recipe) -> Labelled:
    """Once, since reading text is the slow part. No row's score has seen its own outcome."""
    if not recipe.texts:
        return labelled
    rows = labelled.rows
    for one in recipe.texts:
        Table.of_arrow(rows.db, f"_sf_{one.lookup}", recipe.lookups[one.lookup])
    query = f"from {scored(recipe, str(rows), TRAINING_READER)} order by _sf_row"
    return replace(labelled, rows=rows.create("table", "_sf_with_text", query))
