"""The commands that keep running."""

import re
import signal
import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from .terminal import say

Port = Annotated[int, typer.Option(min=1, max=65535)]


def serve(
    config: Annotated[list[Path], typer.Option(metavar="FILE...", help="A model's TOML file.")],
    more: Annotated[list[Path] | None, typer.Argument(hidden=True)] = None,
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
        for one in planned:
            when = f"{one.cron} ({one.timezone})" if one.cron else "on request"
            say(f"{one.flow}/{one.model}: {when}")
        say(f"Serving, with PREFECT_API_URL={re.sub('//.*@', '//', api)}")

    with connected(Home(), prefect_port) as api:
        serving.serve(planned, FLOWS, announce)


def ui(mlflow_port: Port = 5000, prefect_port: Port = 4200) -> None:
    """Serve the MLflow and Prefect pages of this home on 127.0.0.1, until Ctrl-C."""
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
        from prefect.settings import PREFECT_UI_URL

        say(f"MLflow:  {mlflow_address()}")
        say(f"Prefect: {re.sub('//.*@', '//', PREFECT_UI_URL.value())}")
        threading.Event().wait()
