"""Running a Prefect flow from the command line: quietly, and with the start-up overlapped."""

import importlib
import logging
import time
from typing import Any

from ..flows.embedded import prefect_server
from ..spec.config import Config
from ..spec.environment import set_defaults, without_collecting
from ..spec.errors import UnavailableError
from ..spec.home import Home
from ..spec.results import TrainResult

_LIBRARIES = (
    "great_expectations",
    "lightgbm",
    "sklearn.ensemble",
    "mlflow.pyfunc",
    "matplotlib.figure",
)
RECORDING_SECONDS = 10


def run_retrain(config: Config, accept_data: bool = False, force: bool = False) -> TrainResult:
    home = Home()
    set_defaults({"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL"})
    logging.getLogger("stratafit").info("Starting")
    with prefect_server(home) as wait_until_up:
        with without_collecting():
            from ..flows import retrain
            from ..registry.store import tracking_client

            load_libraries()
            tracking_client(home)
        wait_until_up()
        _require_prefect()
        settings = config.model_dump(mode="json", exclude_defaults=True)
        named = retrain.with_options(flow_run_name=config.name)
        state = named(settings, accept_data=accept_data, force=force, return_state=True)
        _wait_until_recorded(state.state_details.flow_run_id)
        return TrainResult.model_validate(state.result())


def load_libraries() -> None:
    """What a retrain imports late. Loading it now fills the wait for the server."""
    for library in _LIBRARIES:
        importlib.import_module(library)


def _require_prefect() -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if client.api_healthcheck():
            place = f"{client.api_url.host}:{client.api_url.port}"
            raise UnavailableError(f"The Prefect server at {place} does not answer.")


def _wait_until_recorded(flow_run_id: Any) -> None:
    """Task states and logs travel in the background, and would be lost with the server."""
    from prefect import get_client
    from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all(timeout=RECORDING_SECONDS)
    APILogWorker.drain_all(timeout=RECORDING_SECONDS)
    ours = FlowRunFilter(id=FlowRunFilterId(any_=[flow_run_id]))
    deadline = time.monotonic() + RECORDING_SECONDS
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            time.sleep(0.12)  # longer than the embedded server holds an event before storing it
            tasks = client.read_task_runs(flow_run_filter=ours)
            if all(task.state and task.state.is_final() for task in tasks):
                return
