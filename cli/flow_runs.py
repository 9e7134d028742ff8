"""Running a Prefect flow from the command line: quietly, and with the start-up overlapped."""

import importlib
import logging

from ..flows.embedded import prefect_server
from ..spec.config import Config
from ..spec.environment import without_collecting
from ..spec.home import Home
from ..spec.results import TrainResult

_LIBRARIES = (
    "great_expectations",
    "lightgbm",
    "sklearn.ensemble",
    "mlflow.pyfunc",
    "matplotlib.figure",
)


def run_retrain(config: Config, accept_data: bool = False, force: bool = False) -> TrainResult:
    home = Home()
    logging.getLogger("stratafit").info("Starting")
    with prefect_server(home) as wait_until_up:
        with without_collecting():
            from ..flows import retrain
            from ..flows.connection import require_prefect, wait_until_recorded
            from ..registry.store import tracking_client

            load_libraries()
            tracking_client(home)
        wait_until_up()
        require_prefect()
        settings = config.model_dump(mode="json", exclude_defaults=True)
        named = retrain.with_options(flow_run_name=config.name)
        state = named(settings, accept_data=accept_data, force=force, return_state=True)
        wait_until_recorded(state.state_details.flow_run_id)
        return TrainResult.model_validate(state.result())


def load_libraries() -> None:
    """What a retrain imports late. Loading it now fills the wait for the server."""
    for library in _LIBRARIES:
        importlib.import_module(library)
