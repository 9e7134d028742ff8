"""The checks of the feature table: its width, and the cells of its combinations."""

from ...data.split import Labelled
from ...features.encoder import training_matrix
from ...features.recipe import Recipe
from ...spec.config import Config
from ...spec.features import LEVEL_CAP, Feature
from ...sql.engine import render
from ...sql.table import Table
from ..checks import Checks, Rule, Validation
from ..suites.runner import run_checks
from .columns import few_levels, limited

THIN_CELL = 10  # rows

# fmt: off
WIDTH = Rule("Features", "cardinality", high=50,
    remedy="Over 50 are hard to read and easy to overfit: put the weak ones in `ignore`.")
ROWS = Rule("Training rows for each parameter", "cardinality", low=5,
    remedy="With under 5 rows each, effects are uncertain: add rows, or ignore some columns.")
COMBINATIONS = Rule("Combinations", "cardinality", high=10,
    remedy="Over 10 are hard to read and easy to overfit: declare fewer in `combinations`.")
CELLS = Rule("Levels of a combination", "cardinality", high=LEVEL_CAP + 1,
    remedy="Combine coarser columns, or lower `max_combination_levels`.")
OTHER = Rule("Rows in a combination's rest", "cardinality", high=0.05, unit="%",
    remedy="They get no effect: combine coarser columns, or raise `max_combination_levels`.")
THIN = Rule("Rows in a combination's thin cells", "cardinality", high=0.2, unit="%",
    remedy="Their effects are mostly noise: combine coarser columns, or add rows.")
# fmt: on


def check_features(labelled: Labelled, recipe: Recipe) -> Validation:
    """The suite sees the table that the warehouse holds as `features`."""
    rows, config = labelled.rows, labelled.config
    matrix = training_matrix(recipe, rows)
    query = render(
        "features/table", recipe=recipe, source=matrix, target=config.target, cap=LEVEL_CAP
    )
    checks = [*_width(rows, recipe, config), *_combinations(matrix, recipe, config)]
    return run_checks("features", Table(rows.db, f"({query})"), rows.count(), checks)


def _width(labelled: Table, recipe: Recipe, config: Config) -> Checks:
    # A date's parts are one feature to the user, and the combinations have their own rule.
    count = len({feature.column for feature in recipe.features if feature.kind != "combination"})
    for rule in (WIDTH, *limited(WIDTH, config.limits, "max_features")):
        yield rule.judge([], count, f"There are {count:,} features")
    rows = labelled.count("_sf_split = 'train' and _sf_trainable")
    parameters = sum(map(_parameters, recipe.features))
    evidence = f"There are {rows:,} training rows for {parameters:,} parameters"
    yield ROWS.judge([], rows / max(parameters, 1), evidence)
    count = len(recipe.combinations)
    yield COMBINATIONS.judge([], count, f"There are {count} combinations")


def _parameters(feature: Feature) -> int:
    return 1 if feature.kind == "number" else min(len(feature.levels) - 1, LEVEL_CAP)


def _combinations(matrix: Table, recipe: Recipe, config: Config) -> Checks:
    declared = [set(parts) for parts in config.combinations]
    for index, feature in enumerate(recipe.features):
        if feature.kind != "combination":
            continue
        columns = [recipe.features[recipe.index(part)].column for part in feature.parts]
        name, levels = f"The combination {feature.name!r}", len(feature.levels)
        coverage = matrix.run("profile/coverage", index=index, thin=THIN_CELL)
        other, thin, has_other = coverage.fetchall()[0]
        # A combination that the search found is not the user's to mend, and must not stop a run.
        own = limited(CELLS, config.limits, "max_levels") if set(columns) in declared else []
        for rule in (CELLS, *own):
            check = rule.judge(columns, levels, f"{name} has {levels:,} levels")
            yield few_levels(check, feature.name, spare=has_other)  # "other" is no level
        evidence = f'{name} has too many cells: {other:.1%} of the rows fall in "other"'
        yield OTHER.judge(columns, other, evidence)
        evidence = (
            f"{name} is thinly covered: {thin:.1%} of the rows are in cells of under {THIN_CELL}"
        )
        yield THIN.judge(columns, thin, evidence)
