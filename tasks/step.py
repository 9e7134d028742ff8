"""A step: a Prefect task that takes and returns frozen values, and can be run twice."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from prefect import Task, runtime
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.utilities.annotations import opaque

from ..spec.errors import UnavailableError

RETRY_DELAYS = [1.0, 5.0]
UNATTENDED_DELAYS = [2.0, 10.0, 30.0]  # nobody is waiting, and a database may be restarting

log = logging.getLogger("stratafit")
log.setLevel(logging.INFO)  # the progress goes to Prefect's log too
Function = TypeVar("Function", bound=Callable[..., Any])
_seconds: ContextVar[dict[str, float]] = ContextVar("seconds")


class Step(Task):
    """Outside a flow, as in `check`, it is a plain call and needs no server."""

    def __call__(self, *arguments: Any) -> Any:  # type: ignore[override]
        log.info(self.description)
        if not FlowRunContext.get():
            return self.fn(*arguments)
        delays = UNATTENDED_DELAYS if runtime.deployment.id else RETRY_DELAYS
        task = self.with_options(retries=len(delays), retry_delay_seconds=[*delays])
        start = time.perf_counter()
        # Prefect still draws the edges, but does not search each value for futures.
        result = task(*map(opaque, arguments))
        _seconds.get({})[self.name] = round(time.perf_counter() - start, 3)
        return result


def step(progress: str) -> Callable[[Function], Function]:
    return partial(  # type: ignore[return-value]
        Step,
        description=progress,
        task_run_name=lambda: runtime.task_run.task_name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retry_condition_fn=lambda task, run, state: isinstance(state.data, UnavailableError),
    )


@contextmanager
def timing() -> Iterator[dict[str, float]]:
    """The seconds of each step that has finished within the block."""
    token = _seconds.set({})
    try:
        yield _seconds.get()
    finally:
        _seconds.reset(token)
