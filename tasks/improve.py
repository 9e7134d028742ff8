"""The steps of `improve`."""

from pathlib import Path

from ..advice.improve import remedies
from ..advice.improve.experiments import Experiments
from ..advice.improve.forecasts import try_drops
from ..advice.improve.proposals import Clues, propose
from ..advice.improve.rows import TrialRows
from ..spec.config_edit import amend_file
from ..spec.features import LEVEL_CAP
from ..spec.results import ImproveResult
from .features import Features
from .series import Series
from .step import step


@step("Measuring the model as it is")
def measure_as_it_is(features: Features) -> Experiments:
    return Experiments(TrialRows(features.labelled, features.recipe))


@step("Looking for remedies")
def try_remedies(features: Features, experiments: Experiments) -> ImproveResult:
    tried = remedies.try_each(experiments, propose(experiments, _clues(features)))
    joint = remedies.confirm(experiments, tried)
    return ImproveResult(
        name=features.labelled.config.name,
        algorithm=experiments.start.leader.algorithm,
        validation_rows=len(experiments.places),
        remedies=tried,
        joint=joint,
    )


@step("Trying the forecast without planned columns")
def try_on_forecast(series: Series) -> ImproveResult:
    features = series.features
    return try_drops(series.rows.panel, features.recipe.series, features.labelled.config)


@step("Writing the remedies into the configuration")
def apply_remedies(result: ImproveResult, file: Path) -> ImproveResult:
    amend_file(file, [remedy.settings for remedy in result.remedies if remedy.recommended])
    marked = [
        remedy.model_copy(update={"applied": remedy.recommended}) for remedy in result.remedies
    ]
    return result.model_copy(update={"remedies": marked})


def _clues(features: Features) -> Clues:
    found, config = features.screening, features.labelled.config
    outliers = found.outliers.get(config.target)
    determines = [pair.columns for pair in found.determines]
    many_levels = {name for name, column in found.columns.items() if column.levels > LEVEL_CAP}
    return Clues(
        fences=(outliers.low, outliers.high) if outliers else None,
        disguised=found.disguised,
        repeats=[
            *(pair.columns for pair in found.collinear),
            *determines,
            *([parent, child] for child, parent in determines),
        ],
        parents=[parent for child, parent in determines if child in many_levels],
        duplicates=found.duplicates,
        labels=[
            name
            for name, kind in features.labelled.kinds.items()
            if (kind == "category" and name in found.features)
            or (kind == "id" and name not in config.ignore)
        ],
    )
