"""A retrain's result: put together, and kept beside the report and with the MLflow run."""

from ..registry import runs
from ..spec.home import replacing
from ..spec.results import TrainResult, Verdict
from .features import Prepared, findings
from .step import Run
from .training import Challenger


def result_of(
    run: Run,
    run_id: str,
    prepared: Prepared,
    challenger: Challenger,
    verdict: Verdict,
    action: tuple[bool, str],
) -> TrainResult:
    name, version = run.config.name, challenger.bundle.version or 0
    return TrainResult(
        **dict(findings(run, prepared)),
        **dict(challenger.evaluation),
        name=name,
        version=version,
        run_id=run_id,
        promoted=action[0],
        reason=action[1],
        verdict=verdict,
        fingerprint=prepared.table.dataset.fingerprint,
        segment_by=run.config.segment_by,
        report=str(run.home.report(name, version)),
        warehouse=str(run.home.warehouse(name)),
        seconds=run.seconds,
    )


def keep_result(run: Run, result: TrainResult) -> None:
    result.seconds = run.seconds
    text = result.model_dump_json()
    run.artifact("result.json").write_text(text, "utf-8")
    runs.log_outcome(run.home, result)
    with replacing(run.home.result(result.name, result.version)) as draft:
        draft.write_text(text, "utf-8")
