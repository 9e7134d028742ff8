"""The scheduled flows as Prefect deployments. A pause that a person made is kept."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from prefect import Flow, get_client
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.client.schemas.responses import DeploymentResponse
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from ..spec.errors import InputError, nearest
from ..spec.home import Home
from .schedules import Planned
from .servers import RUN_SETTINGS

# `serve` takes this tag off the deployments that it pauses as it stops, so any other pause is a
# person's.
KEEPS_PAUSE = "keeps-pause"


def deployment_of(flow: Flow, one: Planned, **placing: Any) -> RunnerDeployment:
    was = _existing(f"{one.flow}/{one.model}")
    is_active = not was or all(schedule.active for schedule in was.schedules)
    return RunnerDeployment.from_flow(
        flow,
        name=one.model,
        schedules=[Cron(one.cron, timezone=one.timezone, active=is_active)] if one.cron else [],
        paused=bool(was and was.paused and KEEPS_PAUSE in was.tags),
        parameters={"config": str(one.config)},
        concurrency_limit=ConcurrencyLimitConfig(
            limit=1, collision_strategy=ConcurrencyLimitStrategy.ENQUEUE
        ),
        tags=sorted({"stratafit", KEEPS_PAUSE, *(was.tags if was else ())}),
        entrypoint_type=EntrypointType.MODULE_PATH,
        **placing,
    )


def deploy(planned: Sequence[Planned], flows: Mapping[str, Flow], pool: str) -> None:
    """Its workers need the same paths, and take passwords from their own environment."""
    with get_client(sync_client=True) as client:
        if pool not in (pools := [one.name for one in client.read_work_pools()]):
            raise InputError(
                f"Prefect has no work pool {pool!r}. {nearest(pool, pools)} "
                "`prefect work-pool create NAME --type process` makes one."
            )
    env = RUN_SETTINGS | {"STRATAFIT_HOME": str(Home().root)}
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
        if (uri := os.environ.get(name)) and not {"@", "?"} & set(uri):
            env[name] = uri
    for one in planned:
        deployment_of(flows[one.flow], one, work_pool_name=pool, job_variables={"env": env}).apply()


def pause_until_served(deployment_id: UUID) -> None:
    """Or its runs would pile up, and all start when `serve` is back."""
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        if not (found := client.read_deployment(deployment_id)).paused:
            tags = [tag for tag in found.tags if tag != KEEPS_PAUSE]
            client.update_deployment(deployment_id, DeploymentUpdate(tags=tags))
            client.pause_deployment(deployment_id)


def is_paused(name: str) -> bool:
    found = _existing(name)
    return bool(found and (found.paused or not all(one.active for one in found.schedules)))


def _existing(name: str) -> DeploymentResponse | None:
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        return client.read_deployment_by_name(name)
    return None
