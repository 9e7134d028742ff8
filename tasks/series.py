"""From labelled rows that are series to their validated panel."""

from dataclasses import dataclass, replace

import numpy as np

from ..bundle.bundle import Bundle
from ..data.split import Labelled
from ..expectations.checks import Validation
from ..expectations.contract.retrain import check_structure
from ..expectations.screening.screen import screen_planned
from ..expectations.screening.series import (
    calendar_checks,
    rows_ahead,
    stray_outcomes,
    unfinished_period,
)
from ..expectations.suites.runner import run_checks
from ..features.encoder import learn_forecast_recipe
from ..features.panel import PanelRows, load_panel, stored_plan
from ..features.sources.series import not_planned
from ..models.forecasting.edges import reached_periods, stray_cells, unfinished_share
from .features import Features
from .step import step
from .validate import Checked, accepted_or_not


@dataclass(frozen=True)
class Series:
    features: Features
    rows: PanelRows
    validation: Validation  # all of the run's checks


@step("Validating the data")
def validate_series(
    labelled: Labelled, champion: Bundle | None, accept_data: bool, so_far: Validation
) -> Checked:
    """Only the columns that may be planned are screened: the others say what a row is of."""
    validation = Validation.of_reading(labelled.dataset.alerts + labelled.alerts) + so_far
    if champion:
        checks = check_structure(labelled, champion.manifest, champion.folder)
        validation = (validation + accepted_or_not(checks, champion, accept_data)).passed()
    left_out = not_planned(labelled)
    apart = {*left_out, *labelled.series.columns}
    kinds = {name: kind for name, kind in labelled.kinds.items() if name not in apart}
    screening = screen_planned(replace(labelled, kinds=kinds))
    validation += run_checks("data", labelled.rows, screening.rows, screening.checks)
    excluded = left_out | screening.excluded
    return Checked(replace(labelled, excluded=excluded), screening, validation.passed())


@step("Laying the series out")
def load_series(checked: Checked) -> Series:
    labelled, checks = checked.labelled, []
    recipe = learn_forecast_recipe(labelled)
    rows = load_panel(recipe, labelled)
    recipe.lookups["plan"] = stored_plan(recipe, labelled)
    keep, counts = labelled.config.keep, (rows.numbers >= 0).sum(axis=1)
    if recipe.time not in keep and (reached := reached_periods(counts)) < len(counts):
        checks.append(rows_ahead(recipe, reached, int(counts[reached:].sum())))
        rows = rows.until(reached)
    if labelled.config.target not in keep and (strays := stray_cells(rows.panel.y)).any():
        checks.append(stray_outcomes(labelled, recipe, rows.panel.y, strays))
        rows.panel.y[strays] = np.nan
    share = None if recipe.time in keep else unfinished_share(rows.panel)
    if share is not None:
        periods = rows.panel.periods - 1
        checks.append(unfinished_period(labelled, recipe, periods, share))
        rows = rows.until(periods)
    checks += calendar_checks(labelled, recipe, rows)
    validation = (checked.validation + Validation.of(checks)).passed()
    return Series(Features(labelled, checked.screening, recipe, checked.review), rows, validation)


@step("Leaving the planned columns out")
def without_plan(series: Series) -> Series:
    features, why = series.features, "the backtests are better without a plan"
    excluded = features.labelled.excluded | dict.fromkeys(features.recipe.series.planned, why)
    labelled = replace(features.labelled, excluded=excluded)
    recipe = learn_forecast_recipe(labelled)
    recipe.lookups["plan"] = stored_plan(recipe, labelled)
    rows = replace(series.rows, panel=series.rows.panel.with_inputs([]))
    return Series(replace(features, labelled=labelled, recipe=recipe), rows, series.validation)
