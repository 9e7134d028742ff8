"""The steps behind `stratafit improve`. They need no Prefect server, and register nothing."""

from pathlib import Path

from ..spec.config import Config
from ..spec.results import ImproveResult
from ..tasks import data, features, improving
from ..tasks.kept_remedies import keep_remedies
from ..tasks.step import open_run


def improve(config: Config, apply_to: Path | None = None) -> ImproveResult:
    # The champion lends its split, so that its holdout stays unseen. Its contract is for `train`.
    with open_run(config, accept_data=True) as run:
        data.find_champion(run)
        table = data.split_rows(run, data.ingest(run))
        prepared = features.derive_features(run, table, data.validate_data(run, table))
        prepared = features.find_combinations(run, prepared)
        bench = improving.set_up_bench(run, prepared)
        result = improving.try_remedies(run, prepared, bench)
        if apply_to and result.joint:
            improving.apply_remedies(run, result, apply_to)
        keep_remedies(run, result.remedies)
    return result
