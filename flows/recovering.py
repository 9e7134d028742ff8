"""Concluding a model's retrain that has died, before its versions are shown or changed."""

import logging

from ..registry.attempts import read_attempts
from ..spec.errors import UnavailableError
from ..spec.home import Home


def recover(name: str) -> None:
    home = Home()
    if all(attempt.is_concluded for attempt in read_attempts(home, name)):
        return
    from ..runtime.servers import is_held, keep_prefect_in_home

    if is_held(home, f"run-{name}"):  # it is alive, or the next retrain is concluding it
        return
    keep_prefect_in_home()
    from ..runtime.connection import connected, wait_until_recorded
    from ..tasks.conclude import conclude_earlier

    try:
        with connected(home), home.lock(f"run-{name}"):
            flow_run_id = read_attempts(home, name)[0].flow_run_id
            conclude_earlier(name)
            if flow_run_id:
                wait_until_recorded(flow_run_id)
    except (UnavailableError, OSError) as error:
        logging.getLogger("stratafit").warning("An earlier run is not concluded yet. %s", error)
