"""From labelled rows to the feature recipe."""

from dataclasses import dataclass, replace

import pyarrow as pa

from ..expectations import feature_suite
from ..expectations.screening import Screening
from ..features.columns import learn_recipe
from ..features.combinations import add_combinations
from ..features.history import learn_histories, replaced_columns
from ..features.recipe import Recipe
from ..spec.errors import ValidationError
from ..spec.results import CheckResult
from .data import Labelled, keep_validation
from .step import Run, step


@dataclass(frozen=True)
class Prepared:
    table: Labelled
    screening: Screening
    recipe: Recipe
    histories: list[pa.Table]


@step("Deriving features")
def derive_features(run: Run, table: Labelled, screening: Screening) -> Prepared:
    features, histories = learn_histories(run.db, run.config, table.kinds, table.dataset.target)
    screening.excluded = replaced_columns(run.db, run.config) | screening.excluded
    recipe = learn_recipe(
        run.db, run.config, table.dataset, table.expressions, features, screening.excluded
    )
    return Prepared(table, screening, recipe, histories)


@step("Searching for combinations")
def find_combinations(run: Run, prepared: Prepared) -> Prepared:
    target = prepared.table.dataset.target
    return replace(prepared, recipe=add_combinations(run.db, prepared.recipe, run.config, target))


@step("Validating the features")
def validate_features(run: Run, prepared: Prepared) -> None:
    run.artifact("features.sql").write_text(prepared.recipe.matrix_sql("typed") + "\n", "utf-8")
    validation = feature_suite.validate_features(run.db, prepared.recipe, run.config)
    keep_validation(run, "features", validation)
    if validation.stop:
        raise ValidationError(validation.stop)


def findings(run: Run, prepared: Prepared) -> CheckResult:
    dataset = prepared.table.dataset
    return CheckResult(
        rows_read=dataset.rows_read,
        rows_used=dataset.rows_used,
        task=dataset.target.task,
        target=dataset.target.column,
        classes=dataset.target.classes,
        columns={name: column.kind for name, column in dataset.formats.items()},
        excluded=prepared.screening.excluded,
        alerts=run.alerts,
        strengths=prepared.screening.strengths,
        combinations=prepared.recipe.combinations,
    )
