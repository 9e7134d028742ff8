"""Whether the rows, and then the features, are fit to train on."""

import json
from dataclasses import dataclass, replace

from ..bundle.bundle import Bundle
from ..data.split import Labelled, require_both_sides
from ..expectations import data_suite, feature_suite
from ..expectations.breaches import REMEDY
from ..expectations.contract import check_contract
from ..expectations.screening import Screening, screen
from ..expectations.validation import Validation
from ..features.recipe import Recipe
from ..gate.champion import ChampionOnNewData
from ..registry import runs
from ..spec.table import Alert
from .step import step


@dataclass(frozen=True)
class Checked:
    labelled: Labelled  # with the columns that the checks leave out
    screening: Screening
    validation: Validation


@step("Validating the data")
def validate(labelled: Labelled, champion: Bundle | None, accept_data: bool) -> Checked:
    validation = _contract(labelled, champion, accept_data).passed() if champion else Validation()
    screening = screen(labelled, champion.manifest if champion else None)
    validation += data_suite.validate_data(screening, labelled.config, accept_data)
    validation.passed()
    require_both_sides(labelled.rows, labelled.config)
    return Checked(replace(labelled, excluded=screening.excluded), screening, validation)


@step("Validating the features")
def validate_features(checked: Checked, recipe: Recipe) -> Validation:
    """Gives all of the run's checks."""
    rows, config = checked.labelled.rows, checked.labelled.config
    return (checked.validation + feature_suite.validate_features(rows, recipe, config)).passed()


@step("Logging the checks")
def log_checks(run: runs.Run, validation: Validation) -> None:
    with runs.uploading(run, "validation") as folder:
        for name, content in validation.documents.items():
            (folder / f"{name}.json").write_text(json.dumps(content, indent=1))


def _contract(labelled: Labelled, champion: Bundle, accept_data: bool) -> Validation:
    found = check_contract(labelled, champion.manifest, champion.folder)
    breach = found.stop
    if not breach and (jump := ChampionOnNewData(champion, labelled).objection_to_data()):
        breach = f"{jump} {REMEDY}"
    if breach and not accept_data:
        return replace(found, stop=f"{breach} Version {champion.version} stays live.")
    columns = sorted({name for alert in found.alerts for name in alert.columns})
    message = f"Accepted: {(breach or '').replace(f' {REMEDY}', '')}"
    alerts = [Alert(kind="drift", columns=columns, message=message)] * bool(breach)
    return replace(found, alerts=alerts, stop=None)
