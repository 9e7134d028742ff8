"""The commands that keep running."""

import os
import re
import shlex
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .terminal import say

if TYPE_CHECKING:
    from ..runtime.schedules import Planned

Port = Annotated[int, typer.Option(min=1, max=65535)]
Configs = Annotated[list[Path], typer.Option(metavar="FILE...", help="A model's TOML file.")]
MoreConfigs = Annotated[list[Path] | None, typer.Argument(hidden=True)]


def serve(
    config: Configs,
    more: MoreConfigs = None,
    prefect_port: Port = 4200,
) -> None:
    """Run retraining, scoring and monitoring on their schedules, until Ctrl-C."""
    from ..runtime.schedules import plan
    from ..runtime.servers import keep_prefect_in_home
    from ..spec.environment import set_defaults
    from ..spec.home import Home

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    keep_prefect_in_home()
    set_defaults({"PREFECT_RUNNER_POLL_FREQUENCY": "2"})
    planned = plan([*config, *(more or [])])
    say("Starting", "dim", stderr=True)
    from ..flows.scheduled import FLOWS
    from ..runtime import serving
    from ..runtime.connection import connected

    def announce() -> None:
        _show_deployments(planned)
        _show_password(api)
        say(f"Serving, with PREFECT_API_URL={re.sub('//.*@', '//', api)}")

    with connected(Home(), prefect_port) as api:
        serving.serve(planned, FLOWS, announce)


def deploy(
    config: Configs,
    pool: Annotated[str, typer.Option(metavar="NAME", help="A Prefect work pool.")],
    more: MoreConfigs = None,
) -> None:
    """Put the deployments of `serve` on a Prefect work pool, whose workers then run them."""
    from ..runtime.schedules import plan
    from ..runtime.servers import keep_prefect_in_home
    from ..spec.home import Home

    keep_prefect_in_home()
    planned = plan([*config, *(more or [])])
    from ..flows.scheduled import FLOWS
    from ..runtime import deployments
    from ..runtime.connection import connected

    with connected(Home()):
        deployments.deploy(planned, FLOWS, pool)
        _show_deployments(planned)
    say(f"Deployed. A worker runs them: prefect worker start --pool {shlex.quote(pool)}")


def _show_deployments(planned: "list[Planned]") -> None:
    from ..runtime.deployments import is_paused

    for one in planned:
        name = f"{one.flow}/{one.model}"
        when = f"{one.cron} ({one.timezone})" if one.cron else "on request"
        say(f"{name}: {when}" + ", paused in Prefect" * is_paused(name))


def _show_password(api: str) -> None:
    from ..runtime.password import SERVER_VARIABLE, is_of_home, password_file
    from ..spec.home import Home

    if is_of_home(Home(), api) and not os.environ.get(SERVER_VARIABLE):
        say(f"Prefect's password is in {password_file(Home())}")


def ui(mlflow_port: Port = 5000, prefect_port: Port = 4200) -> None:
    """Serve the MLflow and Prefect pages of this home on 127.0.0.1, until Ctrl-C."""
    from ..flows.watching import watch
    from ..registry.links import runs_page
    from ..registry.store import tracking_client
    from ..runtime.servers import mlflow_pages, prefect_server
    from ..spec.home import Home

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    say("Starting the servers", "dim", stderr=True)
    with ExitStack() as servers:
        if Home().is_embedded:
            tracking_client(Home())
        mlflow_address = servers.enter_context(mlflow_pages(Home(), mlflow_port))
        servers.enter_context(prefect_server(Home(), prefect_port))
        from prefect.settings import PREFECT_API_URL, PREFECT_UI_URL

        say(f"MLflow:  {runs_page(Home(), mlflow_address())}")
        say(f"Prefect: {re.sub('//.*@', '//', PREFECT_UI_URL.value())}")
        _show_password(PREFECT_API_URL.value())
        watch(Home())
