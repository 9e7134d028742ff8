"""The report and the chart images."""

import shutil
from pathlib import Path

from ..reports.images import write_images
from ..reports.report import write_report
from ..spec.aside import aside
from ..spec.results import TrainResult
from .kept_remedies import kept_remedies
from .step import Run, step
from .training import Challenger


@step("Writing the report")
def report(run: Run, challenger: Challenger, result: TrainResult) -> None:
    remedies = kept_remedies(run)
    path = Path(result.report)
    charts = write_report(
        path, run.db, challenger.bundle, result, challenger.holdout, challenger.drivers, remedies
    )
    shutil.copyfile(path, run.artifact("report.html"))
    aside(write_images, run.artifact("charts"), charts)
