"""Whether the rows, and then the features, are fit to train on."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ..bundle.bundle import Bundle
from ..data.ingest import Ingested
from ..data.split import Labelled
from ..expectations.checks import NO_CHECKS, Check, FailedValidation, Validation
from ..expectations.contract.batch_guard import guard_batch
from ..expectations.contract.copies import copied_rows
from ..expectations.contract.events import check_feeds
from ..expectations.contract.retrain import REMEDY, SIZE, check_contract, error_check
from ..expectations.screening.features import check_features
from ..expectations.screening.findings import Screening
from ..expectations.screening.screen import screen
from ..expectations.suites.runner import run_checks
from ..expectations.suites.user_suite import run_user_suite
from ..features.recipe import Recipe
from ..gate.holds import foreign_source, rollback_hold
from ..gate.new_rows import Review, review_new_rows, with_findings, with_revisions
from ..gate.suspects import Suspects
from ..registry import suspects as stored
from ..registry.catalog import read_catalog
from ..spec.home import Home
from ..spec.table import Alert
from .ingest import rolled_back
from .step import step


@dataclass(frozen=True)
class Checked:
    labelled: Labelled  # with the columns that the checks leave out
    screening: Screening
    validation: Validation
    review: Review = field(default_factory=Review)
    given: Recipe = field(default_factory=Recipe)  # the events and texts whose columns it has got

    def with_columns(
        self, labelled: Labelled, found: Screening, validation: Validation, **given: Any
    ) -> "Checked":
        """`found` is the screening of the columns that `labelled` has got since."""
        strengths = self.screening.strengths | found.strengths
        screening = replace(
            self.screening,
            columns=found.columns | self.screening.columns,
            excluded=labelled.excluded,
            strengths=dict(sorted(strengths.items(), key=lambda item: -item[1])),
        )
        recipe = self.given.model_copy(update=given)
        return Checked(labelled, screening, validation.passed(), self.review, recipe)


class SuspectRows(FailedValidation):
    """A stop that the next batch may lift."""

    def __init__(self, validation: Validation, suspects: Suspects) -> None:
        wait = "A change that the next batch bears out is accepted by itself."
        super().__init__(f"{validation.stop} {wait}", validation)
        self.suspects = suspects


def validate_source(ingested: Ingested) -> Validation:
    """By the user's own suite. It does not raise, since a stop needs a run to be logged to."""
    path = ingested.config.expectations
    return run_expectations(ingested, path) if path else NO_CHECKS


@step("Running your expectations")
def run_expectations(ingested: Ingested, path: str) -> Validation:
    return run_user_suite(ingested, path)


@step("Validating the data")
def validate(
    labelled: Labelled,
    champion: Bundle | None,
    accept_data: bool,
    so_far: Validation = NO_CHECKS,
    suspects: Suspects | None = None,
) -> Checked:
    against, review = NO_CHECKS, Review()
    champion = None if champion and champion.recipe.forecast else champion
    if champion:
        labelled, against, review = _against_champion(labelled, champion, accept_data, suspects)
    alerts = labelled.dataset.alerts + labelled.alerts + review.alerts
    validation = Validation.of_reading(alerts) + so_far + against
    if validation.stop and review.suspects:
        raise SuspectRows(validation, review.suspects)
    validation.passed()
    screening = screen(labelled, champion.manifest if champion and not accept_data else None)
    validation += run_checks("data", labelled.rows, screening.rows, screening.checks)
    labelled = replace(labelled, excluded=screening.excluded)
    return Checked(labelled, screening, validation.passed(), review)


@step("Validating the features")
def validate_features(checked: Checked, recipe: Recipe) -> Validation:
    """Gives all of the run's checks."""
    return (checked.validation + check_features(checked.labelled, recipe)).passed()


def find_suspects(name: str) -> Suspects | None:
    run_id = stored.run_with_suspects(read_catalog(Home(), name))
    return read_suspects(run_id) if run_id else None


@step("Looking up the rows that were out of line")
def read_suspects(run_id: str) -> Suspects | None:
    return stored.read_suspects(Home(), run_id)


def _against_champion(
    split: Labelled, champion: Bundle, accept_data: bool, suspects: Suspects | None
) -> tuple[Labelled, Validation, Review]:
    labelled, review = with_findings(split, champion, accept_data), Review()
    checks = check_contract(labelled, champion.manifest, champion.folder)
    checks.append(copied_rows(labelled, champion.manifest, champion.seen))
    checks += check_feeds(labelled, champion.recipe)
    if foreign_source(labelled, champion):  # neither its size nor its errors are a fault in it
        checks = [check for check in checks if check.rule != SIZE]
    elif not any(check.fails for check in checks):
        guard = partial(guard_batch, manifest=champion.manifest, past=champion.past)
        review = review_new_rows(labelled, champion, suspects, guard)
        # A person has judged rolled-back rows already, and the verdict says so.
        undone = rolled_back(champion.name) if review.objection else []
        is_held = any(rollback_hold(labelled, champion, version) for version in undone)
        checks += [] if is_held else [error_check(review.objection)]
    if accept_data:
        review = review if review.change else Review()
    labelled = with_revisions(labelled, split, review.revisions)
    return labelled, accepted_or_not(checks, champion, accept_data), review


def accepted_or_not(checks: list[Check], champion: Bundle | None, accept_data: bool) -> Validation:
    found = Validation.of(checks)
    if not found.stop:
        return found
    if not accept_data:
        live = f" Version {champion.version} stays live." if champion else ""
        return replace(found, stop=found.stop + live)
    columns = sorted({name for alert in found.alerts for name in alert.columns})
    message = f"Accepted: {found.stop.removesuffix(f' {REMEDY}')}"
    accepted = [replace(c, rule=replace(c.rule, stops=False, remedy="Accepted.")) for c in checks]
    return Validation(accepted, [Alert(kind="drift", columns=columns, message=message)])
