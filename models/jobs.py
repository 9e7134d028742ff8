"""Runs independent fits side by side: in threads, or on the caller's workers."""

import operator
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")
Spread = Callable[..., Iterable[Any]]  # like `map`


def run_jobs(
    jobs: Sequence[Callable[[], Result]], n_jobs: int, spread: Spread = map
) -> list[Result]:
    """The results, in order. Jobs are picklable, such as partials of module-level functions."""
    if spread is map or len(jobs) < 2:
        return run_batch(jobs, n_jobs)
    return [result for (result,) in spread(run_batch, [[job] for job in jobs])]


def ahead(function: Callable[[Any], Result], items: Iterable[Any], n_jobs: int) -> Iterator[Result]:
    """`map` in threads, never more than `n_jobs` items ahead, so that a stream stays bounded."""
    with ThreadPoolExecutor(n_jobs) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > n_jobs:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def run_batch(jobs: Sequence[Callable[[], Result]], n_jobs: int = 1) -> list[Result]:
    # scikit-learn empties and refills the process's warning filters for each tree. In threads
    # that is a race, which lets hidden warnings out and can leave the filters empty for good.
    with warnings.catch_warnings(record=True):
        if n_jobs == 1 or len(jobs) < 2:
            return [job() for job in jobs]
        with ThreadPoolExecutor(n_jobs) as pool:
            return list(pool.map(operator.call, jobs))
