"""The expectations of the feature table: its width, and the cells of its combinations."""

from collections.abc import Iterator

from ..features.encoder import training_matrix
from ..features.recipe import Recipe
from ..spec.config import Config
from ..spec.features import LEVEL_CAP, Feature
from ..sql.table import Table
from .data_suite import limited
from .validation import Measurement, Rule, Validation, validate

THIN_CELL = 10  # rows

# fmt: off
WIDTH = Rule("features", "cardinality", high=50,
    remedy="Over 50 are hard to read and easy to overfit: put the weak ones in `ignore`.")
ROWS = Rule("rows_per_parameter", "cardinality", low=5,
    remedy="With under 5 rows each, effects are uncertain: add rows, or ignore some columns.")
COMBINATIONS = Rule("combinations", "cardinality", high=10,
    remedy="Over 10 are hard to read and easy to overfit: declare fewer in `combinations`.")
CELLS = Rule("combination_levels", "cardinality", high=LEVEL_CAP + 1,
    remedy="Combine coarser columns, or lower `max_combination_levels`.")
OTHER = Rule("combination_other_share", "cardinality", high=0.05,
    remedy="They get no effect: combine coarser columns, or raise `max_combination_levels`.")
THIN = Rule("combination_thin_share", "cardinality", high=0.2,
    remedy="Their effects are mostly noise: combine coarser columns, or add rows.")
# fmt: on


def validate_features(labelled: Table, recipe: Recipe, config: Config) -> Validation:
    return validate(
        "features", [*_width(labelled, recipe, config), *_combinations(labelled, recipe, config)]
    )


def _width(labelled: Table, recipe: Recipe, config: Config) -> Iterator[Measurement]:
    # A date's parts are one feature to the user, and the combinations have their own rule.
    count = len({feature.column for feature in recipe.features if feature.kind != "combination"})
    evidence = f"There are {count:,} features"
    yield Measurement(WIDTH, [], count, evidence)
    yield from limited(config.limits, "max_features", "cardinality", [], count, evidence)
    rows = labelled.count("_sf_split = 'train' and _sf_trainable")
    parameters = sum(map(_parameters, recipe.features))
    evidence = f"There are {rows:,} training rows for {parameters:,} parameters"
    yield Measurement(ROWS, [], rows / max(parameters, 1), evidence)
    count = len(recipe.combinations)
    yield Measurement(COMBINATIONS, [], count, f"There are {count} combinations")


def _parameters(feature: Feature) -> int:
    return 1 if feature.kind == "number" else min(len(feature.levels) - 1, LEVEL_CAP)


def _combinations(labelled: Table, recipe: Recipe, config: Config) -> Iterator[Measurement]:
    declared = [set(parts) for parts in config.combinations]
    matrix = training_matrix(recipe, labelled)
    for index, feature in enumerate(recipe.features):
        if feature.kind != "combination":
            continue
        columns = [recipe.features[recipe.index(part)].column for part in feature.parts]
        name, levels = f"The combination {feature.name!r}", len(feature.levels)
        evidence = f"{name} has {levels:,} levels"
        yield Measurement(CELLS, columns, levels, evidence)
        # A combination that the search found is not the user's to mend, and must not stop a run.
        if set(columns) in declared:
            yield from limited(
                config.limits, "max_levels", "cardinality", columns, levels, evidence
            )
        other, thin = matrix.records("profile/coverage", index=index, thin=THIN_CELL)[0].values()
        evidence = f'{name} has too many cells: {other:.1%} of the rows fall in "other"'
        yield Measurement(OTHER, columns, other, evidence)
        evidence = (
            f"{name} is thinly covered: {thin:.1%} of the rows are in cells of under {THIN_CELL}"
        )
        yield Measurement(THIN, columns, thin, evidence)
