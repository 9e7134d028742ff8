"""Moving the alias: the one act of a retrain that changes what users get."""

from ..registry import aliases
from ..registry.attempts import CANCELLED, Attempt, Ending
from ..registry.catalog import CHALLENGER, read_catalog
from ..registry.labels import how_to_approve
from ..registry.stored import write_result
from ..runtime.flow_runs import is_cancelled
from ..spec.config import Gate
from ..spec.errors import CancelledError
from ..spec.home import Home
from ..spec.results import TrainResult
from .step import step

LAPSED = "Someone moved the champion alias during this run, so the comparison has lapsed."


@step("Acting on the verdict")
def release(attempt: Attempt, result: TrainResult, gate: Gate, seconds: dict[str, float]) -> Ending:
    home, verdict = Home(), result.verdict
    write_result(home, result.model_copy(update={"seconds": seconds}))
    attempt.saved(version=result.version)
    if not verdict.promote:
        return Ending(outcome="refused", reason=verdict.reason)
    if is_cancelled(attempt.flow_run_id):  # Prefect takes seconds to pass that on as a signal
        raise CancelledError(CANCELLED.reason)
    if gate.require_approval:
        aliases.await_approval(home, result.name, result.version)
    else:
        aliases.promote_over(home, result.name, result.version, verdict.champion, verdict.reason)
    return released(result) or Ending(outcome="pending", reason=LAPSED)


def released(result: TrainResult) -> Ending | None:
    """By the registry, which has the last word on whether an alias has moved."""
    catalog, reason = read_catalog(Home(), result.name), result.verdict.reason
    if catalog.champion == result.version:
        return Ending(outcome="promoted", reason=reason)
    if catalog.aliases.get(CHALLENGER) == result.version:
        reason += how_to_approve(result.name, result.version)
        return Ending(outcome="pending", reason=reason)
    return None
