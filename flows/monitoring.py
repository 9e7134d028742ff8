"""How a batch compares with a version's training data and its record. It needs no server."""

from ..spec.config import Source
from ..tasks.monitor import Monitored, inspect_batch, opened_with_outcomes


def monitor(name: str, source: Source, version: int | str | None = None) -> Monitored:
    with opened_with_outcomes(name, source, version) as (bundle, batch):
        return inspect_batch(bundle, batch)
