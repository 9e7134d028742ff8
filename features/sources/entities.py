"""Whether a row's customer, or the like, is one that the model was fitted on."""

from ...data.split import Labelled
from ...sql.engine import render
from ..recipe import Recipe
from .history import SERVED_READER


def learn(recipe: Recipe, labelled: Labelled) -> Recipe:
    split = labelled.split
    if not split.entity or split.is_blind:
        return recipe
    entity = {split.entity: labelled.kinds[split.entity]}
    lookups = recipe.lookups | {"entities": labelled.rows.arrow("features/entities", by=entity)}
    return recipe.model_copy(update={"entity": entity, "lookups": lookups})


def sql(recipe: Recipe, source: str, reader: str) -> str:
    if not recipe.entity:
        return source
    is_served = reader == SERVED_READER
    return f"({render('features/newcomers', by=recipe.entity, source=source, served=is_served)})"


def naming_features(recipe: Recipe) -> list[int]:
    """Those that say nothing of a new entity: its name, its history, and their combinations."""
    names = {*recipe.entity}
    names |= {one.name for one in recipe.histories if one.by.keys() & recipe.entity.keys()}
    return [at for at, one in enumerate(recipe.features) if names & {one.column, *one.parts}]


def without_entity(recipe: Recipe) -> Recipe:
    """For a model that treats new entities like the others. It may then not need the column."""
    lookups = {name: rows for name, rows in recipe.lookups.items() if name != "entities"}
    plain = recipe.model_copy(update={"entity": {}, "lookups": lookups})
    read = plain.columns.union(*(one.columns for one in plain.expressions.values()))
    return plain.model_copy(update={"inputs": {n: f for n, f in plain.inputs.items() if n in read}})
