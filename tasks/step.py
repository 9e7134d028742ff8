"""A step: a Prefect task that takes and returns frozen values, and can be run twice."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from ..spec.errors import UnavailableError

RETRY_DELAYS = [1.0, 5.0]
UNATTENDED_DELAYS = [2.0, 10.0, 30.0]  # nobody is waiting, and a database may be restarting

log = logging.getLogger("stratafit")
log.setLevel(logging.INFO)  # the progress goes to Prefect's log too
Function = TypeVar("Function", bound=Callable[..., Any])
_seconds: ContextVar[dict[str, float]] = ContextVar("seconds")


class Step:
    """Outside a flow, as in `check`, it is a plain call, and Prefect is not even loaded."""

    def __init__(self, fn: Callable[..., Any], progress: str) -> None:
        self.fn, self.name, self.progress = fn, fn.__name__, progress

    def __call__(self, *arguments: Any) -> Any:
        log.info(self.progress)
        prefect = sys.modules.get("prefect.context")
        if not (prefect and prefect.FlowRunContext.get()):
            return self.fn(*arguments)
        start = time.perf_counter()
        result = self._as_task(*arguments)
        _seconds.get({})[self.name] = round(time.perf_counter() - start, 3)
        return result

    def _as_task(self, *arguments: Any) -> Any:
        from prefect import Task, runtime
        from prefect.cache_policies import NO_CACHE
        from prefect.utilities.annotations import opaque

        delays = UNATTENDED_DELAYS if runtime.deployment.id else RETRY_DELAYS
        task = Task(
            self.fn,
            description=self.progress,
            task_run_name=self.name,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(delays),
            retry_delay_seconds=[*delays],
            retry_condition_fn=lambda task, run, state: isinstance(state.data, UnavailableError),
        )
        # Prefect still draws the edges, but does not search each value for futures.
        return task(*map(opaque, arguments))


def step(progress: str) -> Callable[[Function], Function]:
    return partial(Step, progress=progress)  # type: ignore[return-value]


@contextmanager
def timing() -> Iterator[dict[str, float]]:
    """The seconds of each step that has finished within the block."""
    token = _seconds.set({})
    try:
        yield _seconds.get()
    finally:
        _seconds.reset(token)
