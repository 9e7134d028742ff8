"""A flow run's state, and the signals that would change it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed, State


def state_of(flow_run_id: UUID | None) -> State | None:
    if not flow_run_id:
        return None
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        return client.read_flow_run(flow_run_id).state
    return None


def is_cancelled(flow_run_id: UUID | None) -> bool:
    state = state_of(flow_run_id)
    return bool(state and (state.is_cancelling() or state.is_cancelled()))


def force_state(flow_run_id: UUID, state: State) -> None:
    with get_client(sync_client=True) as client:
        client.set_flow_run_state(flow_run_id, state, force=True)


def crash_unfinished_tasks(flow_run_id: UUID) -> None:
    with get_client(sync_client=True) as client:
        for task in client.read_task_runs(
            flow_run_filter=FlowRunFilter(id={"any_": [flow_run_id]})
        ):
            if not (task.state and task.state.is_final()):
                client.set_task_run_state(task.id, Crashed(), force=True)


@contextmanager
def uninterrupted() -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()  # no other gets signals
    stops = [signal.SIGINT, signal.SIGTERM] * is_main
    handlers = {stop: signal.signal(stop, signal.SIG_IGN) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
