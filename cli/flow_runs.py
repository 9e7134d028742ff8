"""Running a Prefect flow from the command line: quietly, and with the start-up overlapped."""

import importlib
import logging
from functools import partial

from ..registry.attempts import CANCELLED
from ..runtime.servers import Chores, prefect_server
from ..spec.config import Config
from ..spec.environment import without_collecting
from ..spec.errors import CancelledError
from ..spec.home import Home
from ..spec.results import TrainResult
from .terminal import show_progress

# What a retrain imports late, and only if its data has changed.
LIBRARIES = (
    "scipy.stats",
    "great_expectations",
    "sklearn.ensemble",
    "lightgbm",
    "matplotlib.figure",
    "matplotlib.backends.backend_agg",
    "mlflow.pyfunc.model",
    "scipy.cluster.hierarchy",
)


def load_libraries(*names: str) -> None:
    with without_collecting():
        for name in names or (*LIBRARIES, "stratafit.flows.retraining"):
            importlib.import_module(name)


def _preparations() -> Chores:
    """What a retrain would do on first use, to fill the wait for a server."""
    from ..reports import page
    from ..sql import engine

    yield from (partial(load_libraries, name) for name in LIBRARIES)
    for templates, kind in ((page.templates, "html"), (engine.templates, "sql")):
        for name in templates.list_templates([kind]):
            yield partial(templates.get_template, name)


def run_retrain(config: Config, accept_data: bool = False, force: bool = False) -> TrainResult:
    home = Home()
    show_progress()
    logging.getLogger("stratafit").info("Starting")
    with prefect_server(home) as wait_until_up:
        load_libraries("stratafit.flows.retraining")
        from ..flows import retrain
        from ..registry.store import tracking_client

        tracking_client(home)
        wait_until_up(_preparations())
        settings = config.model_dump(mode="json", exclude_defaults=True)
        state = retrain(settings, accept_data=accept_data, force=force, return_state=True)
        if state.is_cancelling() or state.is_cancelled():
            raise CancelledError(CANCELLED.reason)
        return TrainResult.model_validate(state.result())
