"""The steps behind `stratafit improve`. They need no Prefect server, and register nothing."""

from pathlib import Path

from ..advice.improve.kept import keep_remedies
from ..spec.config import Config
from ..spec.home import Home
from ..spec.results import ImproveResult
from ..sql.engine import connect
from ..tasks.features import derive_features, widen
from ..tasks.improve import apply_remedies, measure_as_it_is, try_on_forecast, try_remedies
from ..tasks.ingest import find_champion, ingest, split
from ..tasks.series import load_series, validate_series
from ..tasks.validate import NO_CHECKS, validate


def improve(config: Config, apply_to: Path | None = None) -> ImproveResult:
    with Home().workspace() as folder, connect(folder, on_disk=True) as db:
        # The champion lends its split, so that its holdout stays unseen, but not its contract.
        champion = find_champion(config.name)
        labelled = split(ingest(db, config, champion), champion)
        if labelled.layout:
            result = try_on_forecast(load_series(validate_series(labelled, None, True, NO_CHECKS)))
        else:
            features = derive_features(widen(validate(labelled, None, True), None, True))
            result = try_remedies(features, measure_as_it_is(features))
    if apply_to and result.joint:
        result = apply_remedies(result, apply_to)
    keep_remedies(Home(), config.name, result.remedies)
    return result
