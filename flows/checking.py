"""From the source to validated features: all of `check`, and the first half of a retrain."""

from ..spec.config import Config
from ..spec.results import CheckResult
from ..spec.table import Dataset
from ..tasks import data, features
from ..tasks.step import Run, open_run


def prepare(run: Run, dataset: Dataset) -> features.Prepared:
    table = data.split_rows(run, dataset)
    if run.champion:
        data.check_contract(run, dataset)
    screening = data.validate_data(run, table)
    prepared = features.derive_features(run, table, screening)
    prepared = features.find_combinations(run, prepared)
    features.validate_features(run, prepared)
    return prepared


def check(config: Config, accept_data: bool = False, against_champion: bool = True) -> CheckResult:
    with open_run(config, accept_data) as run:
        if against_champion:
            data.find_champion(run)
        return features.findings(run, prepare(run, data.ingest(run)))
