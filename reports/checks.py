"""The page of a run's checks, which a stopped run has too."""

from ..expectations.checks import Validation
from .page import templates

ORDER = ["stop", "alert", "passed"]


def checks_page(name: str, validation: Validation) -> str:
    checks = sorted(validation.checks, key=lambda check: ORDER.index(check.outcome))
    page = templates.get_template("checks.html")
    return page.render(name=name, checks=checks, stop=validation.stop, alerts=validation.alerts)
