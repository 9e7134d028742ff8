"""A flow's dealings with its Prefect server: finding one, and leaving it with a full record."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from uuid import UUID

import httpx
from prefect import Flow, get_client
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
from prefect.context import FlowRunContext
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogHandler
from prefect.settings import PREFECT_API_URL

from ..data.sources.handles import holding
from ..spec.errors import InputError, UnavailableError
from ..spec.home import Home
from .servers import prefect_server

RECORDING_SECONDS = 10
REFUSALS = (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN)


class SelfHostedFlow(Flow):
    """Called without a server, it runs on the home's.

    Prefect's temporary server would share the home's database without taking turns, and stops
    before it has stored the last tasks.
    """

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with ExitStack() as held:  # Prefect would encode a DataFrame as JSON
            given = [held.enter_context(holding(value)) for value in args]
            if "data" in kwargs:
                kwargs["data"] = held.enter_context(holding(kwargs["data"]))
            return self._run(*given, **kwargs)

    def _run(self, *args: Any, return_state: bool = False, **kwargs: Any) -> Any:
        if FlowRunContext.get():
            return super().__call__(*args, return_state=return_state, **kwargs)
        with connected(Home()):
            state: Any = super().__call__(*args, return_state=True, **kwargs)
            wait_until_recorded(state.state_details.flow_run_id)
            return state if return_state else state.result()


def self_hosted(function: Callable[..., Any]) -> SelfHostedFlow:
    """A flow that checks its own parameters, since its errors say more than Prefect's."""
    return SelfHostedFlow(function, validate_parameters=False, persist_result=False)


@contextmanager
def connected(home: Home, port: int | None = None) -> Iterator[str]:
    """`prefect_server`, once it answers. Yields the API's URL."""
    with prefect_server(home, port) as wait_until_up:
        wait_until_up()
        require_prefect()
        yield PREFECT_API_URL.value()


def require_prefect() -> None:
    with get_client(sync_client=True) as client:
        server = f"The Prefect server at {client.api_url.host}:{client.api_url.port}"
        try:
            client.hello()
        except httpx.HTTPError as error:
            if isinstance(error, httpx.HTTPStatusError) and error.response.status_code in REFUSALS:
                raise InputError(
                    f"{server} refuses our credentials. Check PREFECT_API_AUTH_STRING, or "
                    "PREFECT_API_KEY."
                ) from None
            raise UnavailableError(f"{server} does not answer.") from None


def wait_until_recorded(flow_run_id: UUID) -> None:
    """Task states and logs travel in the background, and would be lost with the server."""
    EventsWorker.drain_all(timeout=RECORDING_SECONDS)
    APILogHandler().flush()
    ours = FlowRunFilter(id=FlowRunFilterId(any_=[flow_run_id]))
    deadline = time.monotonic() + RECORDING_SECONDS
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            time.sleep(0.12)  # longer than the embedded server holds an event before storing it
            tasks = client.read_task_runs(flow_run_filter=ours)
            if all(task.state and task.state.is_final() for task in tasks):
                return
