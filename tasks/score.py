"""A batch of new rows, as a stored version reads them."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc

from ..bundle.bundle import Bundle
from ..bundle.coming import Coming, coming_rows, open_plan
from ..bundle.events import event_sources, needed_of_rows, open_feeds, with_events
from ..bundle.scoring import beside_input
from ..data.batch import Batch, open_batch
from ..data.output import check_destination, for_destination, write_rows
from ..data.sources.opening import tables_named
from ..expectations.contract.batch_guard import guard_batch
from ..registry.stored import load_bundle
from ..spec.config import ForecastJob, Job, Source
from ..spec.errors import InputError, ValidationError
from ..spec.home import Home
from ..sql.engine import Connection, connect
from ..sql.table import Table


@contextmanager
def opened(
    name: str,
    version: int | str | None,
    source: Source,
    accept_data: bool,
    totals: str | None = None,
) -> Iterator[tuple[Bundle, Batch]]:
    """A version, and the rows of `source` as it reads them."""
    home = Home()
    bundle = load_bundle(home, name, version)
    with home.workspace() as folder, connect(folder) as db:
        batch = open_batch(db, as_trained(source, bundle, totals), needed_of_rows(bundle.recipe))
        batch = with_events(batch, bundle.recipe, feeds_for(db, bundle, source), accept_data)
        yield bundle, _guarded(batch, bundle, accept_data)


def feeds_for(db: Connection, bundle: Bundle, source: Source) -> dict[str, Table]:
    """The events of a version, read afresh."""
    job = source if isinstance(source, Job) else Job()
    sources = event_sources(bundle, job.events)
    for one in sources.values() if job.output else ():
        check_destination(str(job.output), one, job.output_table)
    return open_feeds(db, bundle.recipe, sources)


@contextmanager
def coming(bundle: Bundle, job: ForecastJob, accept_data: bool) -> Iterator[Coming]:
    """A forecast's series in the coming periods, with the plan of `job`."""
    if not bundle.recipe.forecast:
        raise InputError(
            f"Version {bundle.version} of {bundle.name!r} is not a forecast. `score` a table with "
            "it, or train with --time COLUMN --forecast on."
        )
    with Home().workspace() as folder, connect(folder) as db:
        plan = open_plan(db, as_trained(job, bundle, "drop"), bundle.recipe) if job.data else None
        rows = coming_rows(db, bundle, job.ahead or bundle.recipe.series.ahead, plan)
        _guarded(rows.batch, bundle, accept_data)
        yield rows


def write_scored(batch: Batch, added: Iterable[pa.RecordBatch], job: Job) -> int:
    """Gives the number of rows with a warning."""
    warned, output = 0, str(job.output)

    def finished(columns: pa.RecordBatch) -> pa.RecordBatch:
        nonlocal warned
        warned += pc.sum(pc.not_equal(columns["warning"], "")).as_py() or 0
        return for_destination(columns, output)

    rows = beside_input(batch, map(finished, added))
    write_rows(rows, output, job if job.data else None, job.output_table)
    return warned


def _guarded(batch: Batch, bundle: Bundle, accept_data: bool) -> Batch:
    for alert in batch.alerts:
        logging.getLogger("stratafit").warning(alert.message)
    if not accept_data and (
        reason := guard_batch(batch.typed, batch.rows, bundle.manifest, bundle.past)
    ):
        raise ValidationError(reason)
    return batch


def as_trained(source: Source, bundle: Bundle, otherwise: str | None) -> Source:
    """What was data in training is data in a batch, and a .sql file joins the same sources."""
    config = bundle.manifest.config
    totals = source.totals or ("keep" if config.totals == "keep" else otherwise)
    sources = dict(source.sources)
    if lacking := tables_named(source) - set(map(str.lower, sources)):
        stored = config.for_training().sources
        sources |= {name: one for name, one in stored.items() if name.lower() in lacking}
    source = source.model_copy(update={"totals": totals, "sources": sources})
    source.trained_encoding = config.encoding
    if isinstance(source, Job) and source.output:
        check_destination(source.output, source, source.output_table)  # it now has more inputs
    return source
