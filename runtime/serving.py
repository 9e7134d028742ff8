"""Running the scheduled flows until a signal says to stop."""

import asyncio
import signal
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from uuid import UUID

import httpx
from prefect import Flow, get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.runner import Runner
from prefect.states import Crashed

from ..spec.errors import UnavailableError
from .deployments import deployment_of, pause_until_served
from .schedules import Planned


def serve(
    planned: Sequence[Planned], flows: Mapping[str, Flow], when_ready: Callable[[], None]
) -> None:
    """On SIGTERM or Ctrl-C, cancels what is running and pauses the schedules."""
    runner = Runner(name="stratafit", pause_on_shutdown=False)
    served: list[Any] = [runner.add_deployment(deployment_of(flows[p.flow], p)) for p in planned]
    for deployment_id in served:
        _release(deployment_id)
    signal.signal(signal.SIGINT, runner.handle_sigterm)
    when_ready()
    try:
        try:
            asyncio.run(runner.start())
        finally:
            for deployment_id in served:
                pause_until_served(deployment_id)
    except* (httpx.HTTPError, RuntimeError):
        raise UnavailableError("The Prefect server has stopped answering.") from None


def _release(deployment_id: UUID) -> None:
    """A run that was killed with its scheduler would keep the deployment's only slot."""
    ours = DeploymentFilter(id={"any_": [deployment_id]})
    begun = FlowRunFilter(state={"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}})
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(deployment_filter=ours, flow_run_filter=begun):
            client.set_flow_run_state(run.id, Crashed(message="Its scheduler died."), force=True)
        limit = client.read_deployment(deployment_id).global_concurrency_limit
        if limit and limit.active_slots:
            freed = GlobalConcurrencyLimitUpdate(active_slots=0)
            client.update_global_concurrency_limit(limit.name, freed)
