"""Fitting on a Dask cluster. A batch carries its own rows, so workers share no file with us."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.settings import PREFECT_API_URL

from ..models.jobs import Spread
from ..spec.errors import InputError, UnavailableError

if TYPE_CHECKING:
    from prefect_dask import DaskTaskRunner

BATCHES_PER_THREAD = 4  # a remote task has a high fixed cost, and an idle worker is one too
CONNECT_SECONDS = 5
WORKER_SECONDS = 30  # for a cluster that has none to get one


@dataclass(frozen=True)
class Cluster:
    address: str | None
    # The flow's. From a task's, Prefect would send that task's arguments along with each batch.
    context: Context = field(default_factory=copy_context)

    @contextmanager
    def connected(self) -> Iterator[Spread]:
        """A `map` that runs on the cluster, or the plain one without an address."""
        if not self.address:
            yield map
            return
        with _connected(self.address) as runner:
            yield lambda work, items: self.context.run(_map_on, runner, work, items)


@contextmanager
def _connected(address: str) -> Iterator["DaskTaskRunner"]:
    try:
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise InputError("`dask_address` needs the extra: pip install 'stratafit[dask]'.") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with DaskTaskRunner(address=address, client_kwargs={"timeout": CONNECT_SECONDS}) as runner:
        try:
            runner.client  # noqa: B018
        except OSError:
            raise UnavailableError(f"The Dask scheduler at {address} does not answer.") from None
        except (ValueError, TypeError):
            raise InputError(f"`dask_address` is {address!r}, not like tcp://host:8786.") from None
        yield runner


def _map_on(runner: "DaskTaskRunner", function: Callable[..., Any], items: Sequence[Any]) -> list:
    from distributed import KilledWorker
    from distributed.client import FutureCancelledError

    try:
        threads = sum(runner.client.nthreads().values())
        count = min(len(items), BATCHES_PER_THREAD * max(threads, 1))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # In a partial, which Prefect does not search for futures.
            batches = (partial(_each, function, items[first::count]) for first in range(count))
            futures = [_submit(runner, batch) for batch in batches]
        done = [_result(runner, future) for future in futures]
        return [done[index % count][index // count] for index in range(len(items))]
    except ImportError as error:
        raise InputError(f"A Dask worker lacks {error.name}. Install Stratafit on it.") from None
    except (KilledWorker, FutureCancelledError, OSError):
        raise UnavailableError(
            f"The Dask cluster at {runner.address} has lost its scheduler or its workers."
        ) from None


def _each(function: Callable[..., Any], items: Sequence[Any]) -> list:
    return [function(item) for item in items]


def _submit(runner: "DaskTaskRunner", work: Callable[[], Any]) -> Any:
    # A task reports to the Prefect server, and other machines cannot reach the embedded one.
    if _is_local(PREFECT_API_URL.value()) and not _is_local(runner.address):
        return runner.client.submit(work, pure=False)
    return runner.client.submit(fit_batch, work, pure=False)


@task(cache_policy=NO_CACHE, persist_result=False)
def fit_batch(work: Callable[[], Any]) -> Any:
    return work()


def _result(runner: "DaskTaskRunner", future: Any) -> Any:
    """Dask gives a dead worker's batch to another, but would wait for ever if none is left."""
    while True:
        try:
            return future.result(timeout=CONNECT_SECONDS)
        except TimeoutError:
            runner.client.wait_for_workers(1, timeout=WORKER_SECONDS)


def _is_local(address: str | None) -> bool:
    host = urlsplit("//" + (address or "localhost").rpartition("//")[2]).hostname
    return host in ("localhost", "127.0.0.1", "::1")
