"""Running a Prefect flow from the command line: quietly, and with the start-up overlapped."""

import logging
from contextlib import ExitStack

from ..runtime.servers import is_up, prefect_server
from ..spec.aside import load, second_process
from ..spec.config import Config
from ..spec.environment import cores
from ..spec.home import Home
from ..spec.results import TrainResult

# What a retrain imports late. Loading it at the start fills the wait for the server.
LIBRARIES = ("stratafit.flows.retraining", "lightgbm", "sklearn.ensemble", "mlflow.pyfunc")
ASIDE = ("great_expectations", "matplotlib.figure")


def run_retrain(config: Config, accept_data: bool = False, force: bool = False) -> TrainResult:
    home = Home()
    logging.getLogger("stratafit").info("Starting")
    with ExitStack() as stack:
        wait_until_up = stack.enter_context(prefect_server(home))
        # A server that is still starting needs a core of its own.
        if cores() > 1 + (wait_until_up is not is_up):
            stack.enter_context(second_process(ASIDE))
        else:
            load(ASIDE)
        load(LIBRARIES)
        from ..flows import retrain
        from ..registry.store import tracking_client
        from ..runtime.connection import require_prefect, wait_until_recorded

        tracking_client(home)
        wait_until_up()
        require_prefect()
        settings = config.model_dump(mode="json", exclude_defaults=True)
        named = retrain.with_options(flow_run_name=config.name)
        state = named(settings, accept_data=accept_data, force=force, return_state=True)
        wait_until_recorded(state.state_details.flow_run_id)
        return TrainResult.model_validate(state.result())
