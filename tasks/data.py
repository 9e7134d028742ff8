"""From the source to validated, labelled rows."""

import json
from dataclasses import dataclass

from ..data import ingest as reader
from ..data.expressions import Expression, derive
from ..data.split import Split, choose_split, label_rows, require_both_sides
from ..expectations import contract, data_suite
from ..expectations.breaches import REMEDY
from ..expectations.screening import Screening, screen
from ..expectations.validation import Validation
from ..features.columns import column_kinds
from ..gate.champion import ChampionOnNewData
from ..registry.catalog import read_catalog
from ..registry.stored import open_version
from ..spec.config import Kind
from ..spec.errors import ValidationError
from ..spec.table import Alert, Dataset
from ..sql.engine import scalar
from .step import Run, step


@dataclass(frozen=True)
class Labelled:
    """The facts about the table `labelled`."""

    dataset: Dataset
    expressions: dict[str, Expression]
    kinds: dict[str, Kind]
    split: Split


@step("Looking up the champion", retry=True)
def find_champion(run: Run) -> None:
    catalog = read_catalog(run.home, run.config.name)
    if catalog.champion is not None:
        run.champion = open_version(run.home, catalog.name, catalog.version())


@step("Reading the data", retry=True)
def ingest(run: Run) -> Dataset:
    stored = run.champion.manifest.dataset if run.champion else None
    dataset, run.config = reader.ingest(run.db, run.config, stored)
    run.alerts += dataset.alerts
    return dataset


@step("Setting the holdout aside")
def split_rows(run: Run, dataset: Dataset) -> Labelled:
    expressions = derive(run.db, run.config, dataset.formats)
    kinds = column_kinds(dataset, expressions)
    stored, seen = None, None
    if run.champion:
        stored, seen = run.champion.manifest.split, "_sf_seen"
        run.db.register(seen, run.champion.seen)
    split = choose_split(run.db, run.config, dataset, stored)
    run.alerts += label_rows(run.db, run.config, kinds, split, seen)
    dataset.rows_used = scalar(run.db, "select count(*) from labelled")  # without stray times
    return Labelled(dataset, expressions, kinds, split)


@step("Checking the data against the champion's")
def check_contract(run: Run, dataset: Dataset) -> None:
    assert run.champion
    validation = contract.check_contract(
        run.db, run.champion.manifest, run.config, dataset, run.champion.folder
    )
    keep_validation(run, "contract", validation.model_copy(update={"alerts": []}))
    breach = validation.stop
    if not breach and (
        jump := ChampionOnNewData(run.db, run.champion, run.config, dataset).objection_to_data()
    ):
        breach = f"{jump} {REMEDY}"
    if breach and not run.accept_data:
        raise ValidationError(f"{breach} Version {run.champion.version} stays live.")
    if breach:
        columns = sorted({name for alert in validation.alerts for name in alert.columns})
        message = f"Accepted: {breach.replace(f' {REMEDY}', '')}"
        run.alerts.append(Alert(kind="drift", columns=columns, message=message))


@step("Validating the data")
def validate_data(run: Run, table: Labelled) -> Screening:
    champion = run.champion.manifest if run.champion else None
    screening = screen(run.db, run.config, table.dataset, table.kinds, table.expressions, champion)
    validation = data_suite.validate_data(screening, run.config, accept_data=run.accept_data)
    keep_validation(run, "data", validation)
    if validation.stop:
        raise ValidationError(validation.stop)
    require_both_sides(run.db, run.config)
    return screening


def keep_validation(run: Run, name: str, validation: Validation) -> None:
    run.alerts += validation.alerts
    for part, content in (("suite", validation.suite), ("result", validation.result)):
        run.artifact(f"validation/{name}_{part}.json").write_text(json.dumps(content, indent=1))
