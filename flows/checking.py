"""The steps of a retrain up to its validated features. They need no Prefect server."""

from ..spec.config import Config
from ..spec.home import Home
from ..spec.results import CheckResult
from ..sql.engine import connect
from ..tasks.features import derive_features, widen
from ..tasks.ingest import find_champion, ingest, split
from ..tasks.series import load_series, validate_series
from ..tasks.validate import find_suspects, validate, validate_features, validate_source


def check(config: Config, accept_data: bool = False, against_champion: bool = True) -> CheckResult:
    with Home().workspace() as folder, connect(folder, on_disk=True) as db:
        champion = find_champion(config.name) if against_champion else None
        ingested = ingest(db, config, champion)
        validation = validate_source(ingested).passed()
        labelled = split(ingested, champion)
        if labelled.layout:
            series = load_series(validate_series(labelled, champion, accept_data, validation))
            return series.features.findings(series.validation)
        suspects = find_suspects(config.name) if champion else None
        checked = validate(labelled, champion, accept_data, validation, suspects)
        checked = widen(checked, champion, accept_data)
        features = derive_features(checked)
        return features.findings(validate_features(checked, features.recipe))
