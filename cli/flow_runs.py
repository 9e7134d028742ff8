"""Running a Prefect flow from the command line: quietly, and with the start-up overlapped."""

import importlib
import logging
import os

from ..registry.attempts import CANCELLED
from ..runtime.servers import keep_prefect_in_home, prefect_server
from ..spec.config import Config
from ..spec.environment import set_defaults, without_collecting
from ..spec.errors import CancelledError
from ..spec.home import Home
from ..spec.results import TrainResult
from .terminal import show_progress

# What a retrain imports late. Loading it at the start fills the wait for the server.
LIBRARIES = ("great_expectations", "lightgbm", "matplotlib.figure", "sklearn.ensemble")


def load_libraries(*names: str) -> None:
    with without_collecting():
        for name in names or (*LIBRARIES, "stratafit.flows.retraining"):
            importlib.import_module(name)


def start_without_server() -> None:
    """For the commands that call a retrain's steps as plain functions."""
    show_progress()
    set_defaults({"PREFECT_HOME": os.devnull})  # or importing Prefect would make a folder
    keep_prefect_in_home()
    load_libraries("great_expectations", "stratafit.flows.checking")


def run_retrain(config: Config, accept_data: bool = False, force: bool = False) -> TrainResult:
    home = Home()
    show_progress()
    logging.getLogger("stratafit").info("Starting")
    with prefect_server(home) as wait_until_up:
        load_libraries()
        from ..flows import retrain
        from ..registry.store import tracking_client

        tracking_client(home)
        wait_until_up()
        settings = config.model_dump(mode="json", exclude_defaults=True)
        state = retrain(settings, accept_data=accept_data, force=force, return_state=True)
        if state.is_cancelling() or state.is_cancelled():
            raise CancelledError(CANCELLED.reason)
        return TrainResult.model_validate(state.result())
