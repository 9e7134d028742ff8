"""The steps of `improve`."""

from pathlib import Path

from ..advice.improve import remedies
from ..advice.improve.experiments import Experiments
from ..advice.improve.proposals import Clues, propose
from ..advice.improve.rows import TrialRows
from ..spec.config_edit import amend_file
from ..spec.features import LEVEL_CAP
from ..spec.results import ImproveResult
from .features import Prepared
from .step import Run, step


@step("Measuring the model as it is")
def set_up_bench(run: Run, prepared: Prepared) -> Experiments:
    table, excluded = prepared.table, prepared.screening.excluded
    source = TrialRows(
        run.db, run.config, table.dataset, table.expressions, excluded, prepared.recipe
    )
    return Experiments(source)


@step("Looking for remedies")
def try_remedies(run: Run, prepared: Prepared, bench: Experiments) -> ImproveResult:
    tried = remedies.try_each(bench, propose(bench, _clues(run, prepared)))
    joint = remedies.confirm(bench, tried)
    return ImproveResult(
        name=run.config.name,
        algorithm=bench.start.leader.algorithm,
        validation_rows=len(bench.places),
        remedies=tried,
        joint=joint,
    )


@step("Writing the remedies into the configuration")
def apply_remedies(run: Run, result: ImproveResult, file: Path) -> None:
    winners = [remedy for remedy in result.remedies if remedy.recommended]
    amend_file(file, [remedy.settings for remedy in winners])
    for remedy in winners:
        remedy.applied = True


def _clues(run: Run, prepared: Prepared) -> Clues:
    found, config = prepared.screening, run.config
    outliers = found.target_outliers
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
        duplicates={pair.columns[1]: pair.columns[0] for pair in found.duplicates},
        labels=[
            name
            for name, kind in prepared.table.kinds.items()
            if (kind == "category" and name in found.features)
            or (kind == "id" and name not in config.ignore)
        ],
    )
