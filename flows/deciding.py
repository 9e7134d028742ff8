"""The rows that a decision is about: a table, or the coming periods of a forecast."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..bundle.bundle import Bundle
from ..bundle.events import event_sources
from ..data.batch import Batch
from ..registry.stored import load_bundle
from ..spec.config import ForecastJob, Source
from ..spec.errors import InputError
from ..spec.home import Home
from ..tasks.score import coming, opened


@contextmanager
def rows_to_decide(
    name: str,
    version: int | str | None,
    source: Source,
    accept_data: bool,
    totals: str | None = None,
) -> Iterator[tuple[Bundle, Batch]]:
    if not isinstance(source, ForecastJob):
        with opened(name, version, source, accept_data, totals) as found:
            yield found
        return
    bundle = load_bundle(Home(), name, version)
    if not bundle.recipe.forecast:
        raise InputError(f"{name!r} is not a forecast, so it needs DATA and takes no --ahead.")
    with coming(bundle, source, accept_data) as rows:
        event_sources(bundle, source.events)  # a forecast has none, so this refuses any
        yield bundle, rows.batch
