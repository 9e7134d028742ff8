"""A batch of new rows, as a stored version reads them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from ..bundle.bundle import Bundle
from ..data.batch import Batch, open_batch
from ..expectations.contract.batch_guard import guard_batch
from ..registry.stored import load_bundle
from ..spec.config import Source
from ..spec.errors import ValidationError
from ..spec.home import Home
from ..sql.engine import connect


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
        batch = open_batch(db, with_totals(source, bundle, totals), bundle.recipe.inputs)
        for alert in batch.alerts:
            logging.getLogger("stratafit").warning(alert.message)
        if not accept_data and (
            reason := guard_batch(batch.typed, batch.rows, bundle.manifest, bundle.past)
        ):
            raise ValidationError(reason)
        yield bundle, batch


def with_totals(source: Source, bundle: Bundle, otherwise: str | None) -> Source:
    """What was data in training is data in a batch."""
    totals = "keep" if bundle.manifest.config.totals == "keep" else otherwise
    return source.model_copy(update={"totals": source.totals or totals})
