"""The family of a number, and the offset that its exposure gives."""

from ...data.sources.cells import counted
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
STRAY_SHARE = 0.02  # of the rows and of the sum: a few refunds do not make sales a signed number
_FACTS = """
    min(_sf_outcome), bool_and(_sf_outcome = round(_sf_outcome)), count_if(_sf_outcome < 0),
    greatest(
        count_if(_sf_outcome < 0) / count(*),
        sum(greatest(-_sf_outcome, 0)) / nullif(sum(abs(_sf_outcome)), 0)
    )
"""


def learn(recipe: Recipe, labelled: Labelled) -> Recipe:
    config, target, rows = labelled.config, labelled.dataset.target, labelled.rows
    if target.classes:
        if config.exposure or config.family != "auto":
            raise InputError(
                f"`family` and `exposure` are for a number, not for {target.task} classes."
            )
        return recipe
    ((lowest, is_whole, negatives, negative_share),) = (
        rows.where("_sf_trainable").select(_FACTS).fetchall()
    )
    is_signed = negatives > 0 and negative_share > STRAY_SHARE
    _check_range(config, lowest, is_signed)
    recipe = recipe.model_copy(update={"exposure": config.exposure})
    if config.exposure:
        usual = training_sample(rows, PILOT_ROWS).select(f"median({ident(config.exposure)})")
        recipe.usual_exposure = usual.fetchall()[0][0]
    if config.family != "auto":
        recipe.family, recipe.family_reason = config.family, "The configuration names it."
    elif is_signed:
        recipe.family_reason = "The outcome can be negative."
    if config.exposure or not recipe.family_reason:
        sample = training_sample(Table(rows.db, sql(recipe, str(rows))), PILOT_ROWS)
        training = load_rows(sample, recipe, config).training
        pilot = Pilot(training, problem_of(recipe, target, config.seed))
        if config.family == "auto":
            recipe.family, recipe.family_reason = choose_family(pilot, lowest <= 0, is_whole)
        recipe = _with_or_without_exposure(recipe, config, pilot)
    if negatives and recipe.family != "normal":
        recipe.family_reason += f" It is negative in {counted(negatives, 'row')}, fitted as zero."
    return recipe


def sql(recipe: Recipe, source: str, reader: str = "") -> str:
    if not recipe.exposure:
        return source
    return f"({render('features/offset', recipe=recipe, source=source)})"


def _check_range(config: Config, lowest: float, is_signed: bool) -> None:
    needs = "`exposure`" if config.family == "auto" else f"The family {config.family}"
    multiplies = config.exposure or config.family not in ("auto", "normal")
    if multiplies and is_signed:
        raise InputError(
            f"{needs} needs outcomes of 0 or more, and {config.target!r} goes down to {lowest:g}. "
            "Keep such rows out with `filters`, or use the family normal without an exposure."
        )
    if config.family == "gamma" and lowest <= 0:
        raise InputError(
            f"{needs} needs outcomes over 0, and {config.target!r} has zeros or less. Use tweedie."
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
