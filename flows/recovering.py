"""Concluding the retrains that have died, before a model's versions are shown or changed."""

import logging

from ..registry.attempts import Attempt, read_attempts
from ..runtime.servers import keep_prefect_in_home
from ..spec.errors import UnavailableError
from ..spec.home import Home


def recover(name: str | None = None) -> None:
    """Without a name, those of every model."""
    home = Home()
    for attempt in read_attempts(home, name):
        # Whoever holds the lock is that retrain itself, or the next, which concludes it.
        if not (attempt.is_concluded or home.is_held(f"run-{attempt.name}")):
            try:
                _conclude(home, attempt)
            except (UnavailableError, OSError) as error:
                logging.getLogger("stratafit").warning("An earlier run stays open. %s", error)


def _conclude(home: Home, attempt: Attempt) -> None:
    keep_prefect_in_home()
    from ..runtime.connection import connected, wait_until_recorded
    from ..tasks.conclude import conclude_earlier

    with connected(home), home.lock(f"run-{attempt.name}"):
        conclude_earlier(attempt.name)
        if attempt.flow_run_id:
            wait_until_recorded(attempt.flow_run_id)
