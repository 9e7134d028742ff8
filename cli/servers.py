"""The commands that keep running."""

import os
import signal
import sys
import threading
from contextlib import ExitStack
from typing import Annotated

import typer

from .terminal import say


def ui(
    mlflow_port: Annotated[int, typer.Option(min=1, max=65535)] = 5000,
    prefect_port: Annotated[int, typer.Option(min=1, max=65535)] = 4200,
) -> None:
    """Serve the MLflow and Prefect pages of this home on 127.0.0.1, until Ctrl-C."""
    from ..flows.embedded import mlflow_pages, prefect_server
    from ..spec.home import Home

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    say("Starting the servers", "dim", stderr=True)
    with ExitStack() as servers:
        mlflow_address = servers.enter_context(mlflow_pages(Home(), mlflow_port))
        servers.enter_context(prefect_server(Home(), prefect_port))
        say(f"MLflow:  {mlflow_address()}")
        say(f"Prefect: {os.environ['PREFECT_API_URL'].removesuffix('/api')}")
        threading.Event().wait()
