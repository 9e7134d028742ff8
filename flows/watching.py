"""Keeping MLflow's pages true while `ui` shows them."""

import logging
import time
from itertools import count

from ..registry.labels import relabel
from ..registry.store import has_own_registry
from ..spec.errors import safe_message
from ..spec.home import Home
from .recovering import recover

PAUSE = 0.5  # seconds: less than anyone takes to move an alias twice
ROUNDS_PER_RECOVERY = 30


def watch(home: Home) -> None:
    """Until Ctrl-C: records moves of the alias, and concludes the runs that were killed."""
    said, seen = None, None
    for done in count():
        try:
            if done % ROUNDS_PER_RECOVERY == 0:
                recover()
            if has_own_registry(home) and seen != (written := _last_writes(home)):
                for name in home.models():
                    relabel(home, name)
                seen = written
        except Exception as error:  # the pages stay up
            if said != (said := safe_message(error)):
                logging.getLogger("stratafit").warning("MLflow's pages may be behind. %s", said)
        time.sleep(PAUSE)


def _last_writes(home: Home) -> list[int]:
    files = (home.mlflow_db, home.mlflow_db.with_suffix(".db-wal"))
    return [file.stat().st_mtime_ns for file in files if file.exists()]
