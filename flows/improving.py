"""The steps behind `stratafit improve`. They need no Prefect server, and register nothing."""

from pathlib import Path

from ..advice.improve.kept import keep_remedies
from ..spec.config import Config
from ..spec.errors import InputError
from ..spec.home import Home
from ..spec.results import ImproveResult
from ..sql.engine import connect
from ..tasks.features import derive_features
from ..tasks.improve import apply_remedies, measure_as_it_is, try_remedies
from ..tasks.ingest import find_champion, ingest, split
from ..tasks.validate import validate


def improve(config: Config, apply_to: Path | None = None) -> ImproveResult:
    with Home().workspace() as folder, connect(folder) as db:
        # The champion lends its split, so that its holdout stays unseen, but not its contract.
        champion = find_champion(config.name)
        labelled = split(ingest(db, config, champion), champion)
        if labelled.layout:
            raise InputError(
                "This table is a set of series, and a forecast has no settings to improve. Add "
                "planned columns to it; or pass --forecast off to model its rows one by one."
            )
        features = derive_features(validate(labelled, None, True))
        result = try_remedies(features, measure_as_it_is(features))
    if apply_to and result.joint:
        result = apply_remedies(result, apply_to)
    keep_remedies(Home(), config.name, result.remedies)
    return result
