"""The family of a number, and the offset that its exposure gives."""

from ...data.split import Labelled, training_sample
from ...models.family import NUMBER_FAMILIES
from ...models.selection.family_choice import EVIDENCE, Pilot, choose_family
from ...spec.config import Config
from ...spec.errors import InputError
from ...sql.engine import ident, render
from ...sql.table import Table
from ..matrix import problem_of
from ..recipe import Recipe
from ..training_rows import load_rows

PILOT_ROWS = 100_000


def learn(recipe: Recipe, labelled: Labelled) -> Recipe:
    config, target, rows = labelled.config, labelled.dataset.target, labelled.rows
    if target.classes:
        if config.exposure or config.family != "auto":
            raise InputError(
                f"`family` and `exposure` are for a number, not for {target.task} classes."
            )
        return recipe
    facts = "min(_sf_outcome), bool_and(_sf_outcome = round(_sf_outcome))"
    ((lowest, is_whole),) = rows.where("_sf_trainable").select(facts).fetchall()
    _check_range(config, lowest)
    recipe = recipe.model_copy(update={"exposure": config.exposure})
    if config.exposure:
        usual = training_sample(rows, PILOT_ROWS).select(f"median({ident(config.exposure)})")
        recipe.usual_exposure = usual.fetchall()[0][0]
    if config.family != "auto":
        recipe.family, recipe.family_reason = config.family, "The configuration names it."
    elif lowest < 0:
        recipe.family_reason = "The outcome can be negative."
    if recipe.family_reason and not config.exposure:
        return recipe
    sample = training_sample(Table(rows.db, sql(recipe, str(rows))), PILOT_ROWS)
    pilot = Pilot(
        load_rows(sample, recipe, config).training, problem_of(recipe, target, config.seed)
    )
    if config.family == "auto":
        recipe.family, recipe.family_reason = choose_family(pilot, lowest == 0, is_whole)
    return _with_or_without_exposure(recipe, config, pilot)


def sql(recipe: Recipe, source: str, reader: str = "") -> str:
    if not recipe.exposure:
        return source
    return f"({render('features/offset', recipe=recipe, source=source)})"


def _check_range(config: Config, lowest: float) -> None:
    needs = "`exposure`" if config.family == "auto" else f"The family {config.family}"
    multiplies = config.exposure or config.family not in ("auto", "normal")
    if multiplies and lowest < 0:
        raise InputError(
            f"{needs} needs outcomes of 0 or more, and {config.target!r} goes down to {lowest:g}. "
            "Keep such rows out with `filters`, or use the family normal without an exposure."
        )
    if config.family == "gamma" and lowest == 0:
        raise InputError(
            f"{needs} needs outcomes over 0, and {config.target!r} has zeros. Use tweedie."
        )


def _with_or_without_exposure(recipe: Recipe, config: Config, pilot: Pilot) -> Recipe:
    """The exposure stays a feature too only where the outcome is clearly not in proportion."""
    others = [feature for feature in recipe.features if feature.name != config.exposure]
    needed = {*config.segment_by, *config.keep}.union(*config.combinations)
    if not config.exposure or config.exposure in needed or len(others) in (0, len(recipe.features)):
        return recipe
    family = NUMBER_FAMILIES[recipe.family]
    without = pilot.means(family, recipe.index(config.exposure))
    if pilot.gain(family.loss, pilot.means(family), without)[1] < EVIDENCE:
        return recipe.model_copy(update={"features": others})
    note = (
        f" It is not quite proportional to {config.exposure!r}, which is therefore a feature too."
    )
    return recipe.model_copy(update={"family_reason": recipe.family_reason + note})
