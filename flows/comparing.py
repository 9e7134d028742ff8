"""Going back to a version's own data: to compare it with another, or to train it again."""

from dataclasses import replace
from functools import partial

from pydantic import BaseModel

from ..bundle.bundle import Bundle
from ..data.events.columns import with_event_columns
from ..data.ingest import ingest
from ..data.maturity.young_rows import without_young_rows
from ..data.revisions import revised
from ..data.series import find_layout
from ..data.split import Labelled, split_rows
from ..features.encoder import training_matrix
from ..features.panel import load_panel
from ..features.sources.text import with_text_scores
from ..features.training_rows import Tested, load_parts
from ..gate.champion import ChampionOnNewData
from ..gate.forecast import same_series
from ..gate.forecast_duel import OtherVersion
from ..models.folds import part_limit
from ..models.forecasting.backtest import later_stretch
from ..models.forecasting.evaluation import loss_for
from ..registry.catalog import existing_catalog
from ..registry.stored import load_bundle
from ..spec.config import Config, Source
from ..spec.config_file import load_config
from ..spec.errors import InputError
from ..spec.home import Home
from ..spec.results import Comparison
from ..sql.engine import connect


class Duel(BaseModel):
    """The older version stands as the champion, on the newer one's holdout."""

    older: int
    newer: int
    comparison: Comparison
    refitted: bool


def repeating(bundle: Bundle) -> Config:
    """The configuration that trains on the version's snapshot."""
    fingerprint, config = bundle.manifest.dataset.fingerprint, bundle.manifest.config.for_training()
    snapshot = Home().snapshot(fingerprint)
    if not snapshot.exists():
        raise InputError(f"The data of version {bundle.version} is no longer in {snapshot}.")
    source = Source(data=str(snapshot)).model_dump(exclude={"columns"})
    for place, events in enumerate(config.events.values()):
        events.snapshot = str(Home().snapshot(fingerprint, place))
    return config.model_copy(update=source | {"expectations": None})


def candidate_config(name: str, version: str | None, algorithm: str) -> Config:
    """Trains `algorithm` as that version was trained, and leaves the alias to a person."""
    catalog = existing_catalog(Home(), name)
    bundle = load_bundle(Home(), name, version or catalog.champion or catalog.versions[-1].number)
    config = load_config(repeating(bundle).model_dump(), algorithm=algorithm)
    config.gate.require_approval = True
    return config


def _at_same_origins(older: Bundle, newer: Bundle, labelled: Labelled) -> Duel:
    comparison = None
    if newer.recipe.forecast and (same_series(newer, older) or not older.recipe.forecast):
        layout = find_layout(labelled, list(newer.recipe.segment_by), must_show=False)
        labelled, served = replace(labelled, layout=layout), newer.forecast.planned
        rows = load_panel(newer.recipe, labelled).until(served.panel.periods)
        later = later_stretch(served, labelled.config.seed)
        other = OtherVersion(older, labelled, rows)
        comparison = other.duel(later, served.algorithm, loss_for(labelled.config))
    if not comparison:
        raise InputError(
            f"Versions {older.version} and {newer.version} cannot be compared: they differ in "
            "their kind, their series or their columns."
        )
    refitted = bool(older.recipe.forecast)
    return Duel(older=older.version, newer=newer.version, comparison=comparison, refitted=refitted)


def compare(name: str, first: str, second: str) -> Duel:
    bundles = (load_bundle(Home(), name, wanted) for wanted in (first, second))
    older, newer = sorted(bundles, key=lambda bundle: bundle.version or 0)
    with Home().workspace() as folder, connect(folder, on_disk=True) as db:
        ingested = ingest(db, repeating(newer), newer.manifest.dataset)
        labelled = split_rows(ingested, newer.manifest.split, older.seen)
        if older.recipe.forecast or newer.recipe.forecast:
            return _at_same_origins(older, newer, labelled)
        if newer.manifest.dataset.rows_young:
            labelled = without_young_rows(labelled, older.seen)
        labelled = revised(replace(labelled, arrival=newer.recipe.arrival), newer.revisions)
        wider = with_event_columns(labelled, newer.recipe.events, "_sf_with_events")
        matrix = training_matrix(newer.recipe, with_text_scores(wider, newer.recipe).rows)
        size, limit = labelled.rows.count(), part_limit(newer.problem)
        _, parts = load_parts(matrix, newer.recipe, labelled.config, size, limit)
        tested = parts.kept(partial(Tested.of, newer.holdout_model))
        champion = ChampionOnNewData(older, labelled).duel(newer.manifest.record.loss, tested)
    if champion.contrast is None:
        raise InputError(
            f"Version {older.version} cannot score the data of version {newer.version}: they "
            "differ in their target or their columns."
        )
    comparison = champion.contrast.compare()
    return Duel(
        older=older.version, newer=newer.version, comparison=comparison, refitted=champion.refitted
    )
