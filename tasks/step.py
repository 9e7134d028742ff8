"""What every task shares: the run that it works on, and how a function becomes a task."""

import functools
import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import duckdb

from ..bundle.bundle import Bundle
from ..spec.config import Config
from ..spec.errors import UnavailableError
from ..spec.home import Home
from ..spec.table import Alert
from ..sql.engine import MEMORY_LIMIT, Connection, connect

RETRY_DELAYS = [1.0, 5.0]
UNATTENDED_DELAYS = [2.0, 10.0, 30.0]  # nobody is waiting, and a database may be restarting

log = logging.getLogger("stratafit")
log.setLevel(logging.INFO)  # the progress goes to Prefect's log too
P = ParamSpec("P")
R = TypeVar("R")


@dataclass
class Run:
    """The tables live in `db` and the files in `folder`, so tasks hand each other no frames."""

    home: Home
    config: Config
    folder: Path
    db: Connection
    accept_data: bool = False
    champion: Bundle | None = None
    alerts: list[Alert] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def artifacts(self) -> Path:
        return self.folder / "artifacts"

    def spill_tables(self) -> None:
        """Large tables go to disk until they are next read, and the models get their memory."""
        with suppress(duckdb.OutOfMemoryException):  # what cannot be moved stays
            self.db.execute("set memory_limit = '300MB'")
        self.db.execute(f"set memory_limit = '{MEMORY_LIMIT}'")

    def artifact(self, name: str) -> Path:
        """Where to write a file that is logged with the MLflow run."""
        path = self.artifacts / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


@contextmanager
def open_run(config: Config, accept_data: bool = False, exclusive: bool = False) -> Iterator[Run]:
    """An exclusive run waits for any other on the same model."""
    home = Home()
    with home.workspace(config.name if exclusive else None) as folder, connect(folder) as db:
        yield Run(home, config, folder, db, accept_data)


def step(
    progress: str, retry: bool = False
) -> Callable[[Callable[Concatenate[Run, P], R]], Callable[Concatenate[Run, P], R]]:
    """A timed step. In a flow it is a Prefect task; outside, as in `check`, it needs no server."""

    def decorate(function: Callable[Concatenate[Run, P], R]) -> Callable[Concatenate[Run, P], R]:
        @functools.wraps(function)
        def timed(run: Run, /, *args: P.args, **kwargs: P.kwargs) -> R:
            log.info(progress)
            start = time.perf_counter()
            result = call_as_task(function.__name__, lambda: function(run, *args, **kwargs), retry)
            run.seconds[function.__name__] = round(time.perf_counter() - start, 3)
            return result

        return timed

    return decorate


def call_as_task(name: str, work: Callable[[], R], retry: bool = False) -> R:
    if not _in_flow():
        return work()
    from prefect import Task, runtime
    from prefect.cache_policies import NO_CACHE

    delays = UNATTENDED_DELAYS if runtime.deployment.id else RETRY_DELAYS
    # The arguments stay in the closure: Prefect would walk, hash and store them.
    task = Task(
        work,
        name=name,
        task_run_name=name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(delays) if retry else 0,
        retry_delay_seconds=delays if retry else None,
        retry_condition_fn=_is_passing_fault,
    )
    return task()


def _in_flow() -> bool:
    context = sys.modules.get("prefect.context")
    return context is not None and context.FlowRunContext.get() is not None


def _is_passing_fault(task: Any, task_run: Any, state: Any) -> bool:
    return isinstance(state.data, UnavailableError)
