"""From the source to labelled rows."""

from ..bundle.bundle import Bundle
from ..data import ingest as reading
from ..data.ingest import Ingested
from ..data.maturity.young_rows import without_young_rows
from ..data.series import with_layout
from ..data.split import Labelled, split_rows
from ..registry.catalog import read_catalog
from ..registry.stored import open_version
from ..spec.config import Config
from ..spec.home import Home
from ..sql.engine import Connection
from .step import step


@step("Looking up the champion")
def find_champion(name: str) -> Bundle | None:
    catalog = read_catalog(Home(), name)
    return open_version(Home(), name, catalog.version()) if catalog.champion else None


@step("Reading the data")
def ingest(db: Connection, config: Config, champion: Bundle | None) -> Ingested:
    return reading.ingest(db, config, champion.manifest.dataset if champion else None)


@step("Setting the holdout aside")
def split(ingested: Ingested, champion: Bundle | None) -> Labelled:
    stored, seen = (champion.manifest.split, champion.seen) if champion else (None, None)
    columns = list(champion.recipe.segment_by) if champion and champion.recipe.forecast else None
    labelled = with_layout(split_rows(ingested, stored, seen), columns, bool(champion))
    return labelled if labelled.layout else without_young_rows(labelled, seen)


def rolled_back(name: str) -> list[Bundle]:
    """The newest first, as `find_hold` takes them."""
    versions = read_catalog(Home(), name).rolled_back()
    return [open_version(Home(), name, version) for version in versions[::-1] if version.is_ours]
