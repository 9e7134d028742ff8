"""Going back to a version's own data: to compare it with another, or to train it again."""

from pydantic import BaseModel

from ..bundle.bundle import Bundle
from ..features.history import register_histories
from ..features.training_rows import load_rows
from ..gate.champion import ChampionOnNewData
from ..models.metrics.paired import loss_for, losses_on
from ..registry.catalog import existing_catalog
from ..registry.stored import load_bundle
from ..spec.config import Config, Source
from ..spec.config_file import load_config
from ..spec.errors import InputError
from ..spec.home import Home
from ..spec.results import Comparison
from ..tasks import data
from ..tasks.step import open_run


class Duel(BaseModel):
    """The older version stands as the champion, on the newer one's holdout."""

    older: int
    newer: int
    comparison: Comparison
    refitted: bool


def repeating(bundle: Bundle) -> Config:
    """The configuration that trains on the version's snapshot."""
    snapshot = Home().snapshot(bundle.manifest.dataset.fingerprint)
    if not snapshot.exists():
        raise InputError(f"The data of version {bundle.version} is no longer in {snapshot}.")
    source = Source(data=str(snapshot)).model_dump(exclude={"columns"})
    return bundle.manifest.config.model_copy(update=source)


def candidate_config(name: str, version: str | None, algorithm: str) -> Config:
    """Trains `algorithm` as that version was trained, and leaves the alias to a person."""
    catalog = existing_catalog(Home(), name)
    bundle = load_bundle(Home(), name, version or catalog.champion or catalog.versions[-1].number)
    config = load_config(repeating(bundle).model_dump(), algorithm=algorithm)
    config.gate.require_approval = True
    return config


def compare(name: str, first: str, second: str) -> Duel:
    bundles = (load_bundle(Home(), name, wanted) for wanted in (first, second))
    older, newer = sorted(bundles, key=lambda bundle: bundle.version or 0)
    with open_run(repeating(newer)) as run:
        run.champion = newer  # so that the rows are read and split as they were for it
        dataset = data.ingest(run)
        data.split_rows(run, dataset)
        register_histories(run.db, newer.histories)
        rows = load_rows(run.db, newer.recipe, run.config)
        loss = loss_for(dataset.target.task, run.config)
        losses = losses_on(loss, rows.holdout, newer.holdout_model.predict(rows.holdout))
        incumbent = ChampionOnNewData(run.db, older, run.config, dataset)
        run.db.register("_sf_seen", older.seen)
        run.db.execute(
            "update labelled set _sf_new = _sf_print not in (select _sf_print from _sf_seen)"
        )
        champion = incumbent.duel(loss, rows, losses)
    if champion.paired is None:
        raise InputError(
            f"Version {older.version} cannot score the data of version {newer.version}: they "
            "differ in their target or their columns."
        )
    comparison = champion.paired.compare()
    return Duel(
        older=older.version, newer=newer.version, comparison=comparison, refitted=champion.refitted
    )
