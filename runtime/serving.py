"""Deploying the scheduled flows, and running them until a signal says to stop."""

import asyncio
import signal
from collections.abc import Callable, Mapping, Sequence
from uuid import UUID

import httpx
from prefect import Flow, get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.states import Crashed
from prefect.types.entrypoint import EntrypointType

from ..spec.errors import UnavailableError
from .schedules import Planned


def serve(
    planned: Sequence[Planned], flows: Mapping[str, Flow], when_ready: Callable[[], None]
) -> None:
    """On SIGTERM or Ctrl-C, cancels what is running and pauses the schedules."""
    runner = Runner(name="stratafit")
    for one in planned:
        _release(runner.add_deployment(_deployment(flows[one.flow], one)))  # type: ignore[arg-type]
    signal.signal(signal.SIGINT, runner.handle_sigterm)
    when_ready()
    try:
        asyncio.run(runner.start())
    except* (httpx.HTTPError, RuntimeError):
        raise UnavailableError("The Prefect server has stopped answering.") from None


def _deployment(flow: Flow, one: Planned) -> RunnerDeployment:
    return RunnerDeployment.from_flow(
        flow,
        name=one.model,
        schedules=[Cron(one.cron, timezone=one.timezone)] if one.cron else [],
        parameters={"config": str(one.config)},
        concurrency_limit=ConcurrencyLimitConfig(
            limit=1, collision_strategy=ConcurrencyLimitStrategy.ENQUEUE
        ),
        tags=["stratafit"],
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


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
