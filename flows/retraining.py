"""The flow behind `stratafit train`."""

from functools import partial
from pathlib import Path
from typing import Any

from ..data.sources.handles import holding
from ..registry.attempts import Attempt, Ending
from ..runtime.connection import self_hosted
from ..spec.config import Config
from ..spec.config_file import load_config
from ..spec.results import TrainResult
from ..sql.engine import connect
from ..tasks.conclude import attempted
from ..tasks.features import derive_features, widen
from ..tasks.forecast import judge_forecast, train_forecast
from ..tasks.ingest import find_champion, ingest, split
from ..tasks.judge import judge, unchanged_result
from ..tasks.register import (
    Trained,
    keep_suspects,
    log_checks,
    log_version,
    publish_tables,
    register,
    report,
    start_run,
)
from ..tasks.release import release
from ..tasks.run_page import note, with_page
from ..tasks.series import load_series, validate_series
from ..tasks.step import timing
from ..tasks.train import train
from ..tasks.validate import (
    SuspectRows,
    find_suspects,
    validate,
    validate_features,
    validate_source,
)


@self_hosted
@with_page
def retrain(
    config: str | Path | dict[str, Any] | None = None,
    data: str | Path | None = None,
    target: str | None = None,
    accept_data: bool = False,
    force: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Trains a version, and promotes it if it passes the gate.

    `data` may be a DataFrame. `options` are configuration keys.
    """
    with holding(data) as place:
        settings = load_config(config, data=place, target=target, **options)
        steps = partial(_steps, settings, accept_data, force)
        return attempted(settings.name, steps).model_dump(mode="json")


def _steps(
    config: Config, accept_data: bool, force: bool, attempt: Attempt, folder: Path
) -> Ending | TrainResult:
    with connect(folder, on_disk=True) as db, timing() as seconds:
        champion = find_champion(config.name)
        ingested = ingest(db, config, champion)
        validation = validate_source(ingested)
        if not (force or validation.stop) and (same := unchanged_result(ingested, accept_data)):
            alerts = [alert for alert in same.alerts if alert.kind != "expectation"]
            return same.model_copy(
                update={"seconds": seconds, "alerts": alerts + validation.alerts}
            )
        run = start_run(attempt, ingested)
        note(mlflow_run=run.id)
        try:
            validation.passed()
            labelled, series = split(ingested, champion), None
            if labelled.layout:
                series = load_series(validate_series(labelled, champion, accept_data, validation))
                validation = series.validation
            else:
                suspects = find_suspects(config.name)
                checked = validate(labelled, champion, accept_data, validation, suspects)
                validation = checked.validation
                checked = widen(checked, champion, accept_data)
                features = derive_features(checked)
                validation = validate_features(checked, features.recipe)
        except BaseException as error:
            log_checks(run, validation.stopped_by(error))
            if champion and isinstance(error, SuspectRows):
                keep_suspects(run, champion, error.suspects)
            raise
        log_checks(run, validation)
        challenger: Trained
        if series:
            challenger = train_forecast(series, folder)
            verdict = judge_forecast(challenger, champion, accept_data)
        else:
            if champion and checked.review.suspects:
                keep_suspects(run, champion, checked.review.suspects)
            challenger = train(features, folder)
            verdict = judge(challenger, champion, accept_data)
        result = register(run, challenger, validation, verdict)
        log_version(run, challenger, result)
        publish_tables(run, challenger, result)
        report(run, challenger, result)
        return release(attempt, result, config.gate, seconds)
