"""Whether the rows, and then the features, are fit to train on."""

import json
from dataclasses import dataclass, replace

from ..bundle.bundle import Bundle
from ..data.ingest import Ingested
from ..data.split import Labelled
from ..expectations.checks import NO_CHECKS, Validation
from ..expectations.contract.copies import copied_rows
from ..expectations.contract.retrain import REMEDY, check_contract, error_check
from ..expectations.screening.features import check_features
from ..expectations.screening.findings import Screening
from ..expectations.screening.screen import screen
from ..expectations.suites.runner import run_checks
from ..expectations.suites.user_suite import run_user_suite
from ..features.recipe import Recipe
from ..gate.champion import ChampionOnNewData
from ..registry import runs
from ..reports.checks import checks_page
from ..spec.table import Alert
from .step import step


@dataclass(frozen=True)
class Checked:
    labelled: Labelled  # with the columns that the checks leave out
    screening: Screening
    validation: Validation


def validate_source(ingested: Ingested) -> Validation:
    """By the user's own suite. It does not raise, since a stop needs a run to be logged to."""
    path = ingested.config.expectations
    return run_expectations(ingested, path) if path else NO_CHECKS


@step("Running your expectations")
def run_expectations(ingested: Ingested, path: str) -> Validation:
    return run_user_suite(ingested, path)


@step("Validating the data")
def validate(
    labelled: Labelled, champion: Bundle | None, accept_data: bool, so_far: Validation = NO_CHECKS
) -> Checked:
    validation = Validation.of_reading(labelled.dataset.alerts + labelled.alerts) + so_far
    if champion:
        validation = (validation + _contract(labelled, champion, accept_data)).passed()
    screening = screen(labelled, champion.manifest if champion and not accept_data else None)
    validation += run_checks("data", labelled.rows, screening.rows, screening.checks)
    return Checked(replace(labelled, excluded=screening.excluded), screening, validation.passed())


@step("Validating the features")
def validate_features(checked: Checked, recipe: Recipe) -> Validation:
    """Gives all of the run's checks."""
    return (checked.validation + check_features(checked.labelled, recipe)).passed()


@step("Logging the checks")
def log_checks(run: runs.Run, validation: Validation) -> None:
    with runs.uploading(run) as folder:
        (folder / "checks.html").write_text(checks_page(run.name, validation), "utf-8")
        for name, (suite, result) in validation.suites.items():
            if validation.stop:  # perhaps by a check that is in no suite
                result = result | {"success": False, "meta": {"run_stopped": validation.stop}}
            (folder / "validation").mkdir(exist_ok=True)
            for part, content in (("suite", suite), ("result", result)):
                (folder / f"validation/{name}_{part}.json").write_text(
                    json.dumps(content, indent=1)
                )


def _contract(labelled: Labelled, champion: Bundle, accept_data: bool) -> Validation:
    checks = check_contract(labelled, champion.manifest, champion.folder)
    checks.append(copied_rows(labelled, champion.manifest, champion.seen))
    if not any(check.fails for check in checks):
        checks.append(error_check(ChampionOnNewData(champion, labelled).objection_to_data()))
    found = Validation.of(checks)
    if not found.stop:
        return found
    if not accept_data:
        return replace(found, stop=f"{found.stop} Version {champion.version} stays live.")
    columns = sorted({name for alert in found.alerts for name in alert.columns})
    message = f"Accepted: {found.stop.removesuffix(f' {REMEDY}')}"
    accepted = [replace(c, rule=replace(c.rule, stops=False, remedy="Accepted.")) for c in checks]
    return Validation(accepted, [Alert(kind="drift", columns=columns, message=message)])
