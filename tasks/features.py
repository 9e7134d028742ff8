"""From validated rows to the feature recipe."""

from dataclasses import dataclass, replace

from ..bundle.bundle import Bundle
from ..data.split import Labelled
from ..expectations.checks import Validation
from ..expectations.screening.findings import Screening
from ..expectations.screening.size import usable
from ..features.encoder import learn_recipe
from ..features.recipe import Recipe
from ..features.sources.history import replaced_columns
from ..gate.new_rows import Review
from ..spec.results import CheckResult
from .events import add_events
from .step import step
from .text import add_text, text_columns
from .validate import Checked

FEW_OUTLIERS = 0.01  # of the rows; more are a group that the model knows


@dataclass(frozen=True)
class Features:
    labelled: Labelled  # with every column that the recipe leaves out
    screening: Screening
    recipe: Recipe
    review: Review

    def findings(self, validation: Validation) -> CheckResult:
        labelled, dataset = self.labelled, self.labelled.dataset
        return CheckResult(
            rows_read=dataset.rows_read,
            rows_used=dataset.rows_used,
            task=dataset.target.task,
            target=dataset.target.column,
            classes=dataset.target.classes,
            family=None if dataset.target.classes else self.recipe.family,
            family_reason=self.recipe.family_reason,
            exposure=self.recipe.exposure,
            columns={name: column.kind for name, column in dataset.formats.items()},
            excluded=labelled.excluded,
            alerts=validation.alerts,
            strengths=self.screening.strengths,
            combinations=self.recipe.combinations,
            forecast=self.recipe.forecast_summary,
            planned=self.recipe.forecast.planned if self.recipe.forecast else [],
        )


def widen(checked: Checked, champion: Bundle | None, accept_data: bool) -> Checked:
    """With the columns that events and text give."""
    if checked.labelled.feeds:
        checked = add_events(checked, champion, accept_data)
    if lengths := text_columns(checked):
        checked = add_text(checked, lengths, champion, accept_data)
    (checked.validation + Validation.of([usable(checked.screening)])).passed()
    return checked


@step("Deriving features")
def derive_features(checked: Checked) -> Features:
    excluded = replaced_columns(checked.labelled) | checked.labelled.excluded
    labelled = replace(checked.labelled, excluded=excluded)
    recipe, outliers = learn_recipe(labelled, given=checked.given), checked.screening.outliers
    few = FEW_OUTLIERS * checked.screening.rows
    recipe.fences = {n: (one.low, one.high) for n, one in outliers.items() if 0 < one.count <= few}
    return Features(labelled, checked.screening, recipe, checked.review)
