"""A flow run's page: the verdict in its state, its name, its log and a Markdown artifact."""

import functools
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from prefect import get_client, get_run_logger, runtime
from prefect.artifacts import create_markdown_artifact
from prefect.context import FlowRunContext
from prefect.states import Completed, Failed
from slugify import slugify

from ..registry.links import run_page
from ..runtime.flow_runs import uninterrupted
from ..spec.config import Config
from ..spec.errors import CancelledError, StratafitError
from ..spec.home import Home

STATES = {"pending": "Not live yet", "drift": "Drifted"}  # the others are named as their events
MOST_ALERTS = 30
UI_ADDRESS = "http://127.0.0.1:5000"  # where `stratafit ui` has MLflow's pages by default
_RANDOM_NAME = re.compile(r"[a-z]+(-[a-z ]+)+", re.IGNORECASE)  # as Prefect and its form make them


@dataclass
class Page:
    """What a run has found out so far."""

    model: str = ""
    outcome: str = "done"
    reason: str = ""
    version: int | None = None
    alerts: list[str] = field(default_factory=list)
    report: str = ""
    mlflow_run: str = ""


_page: ContextVar[Page] = ContextVar("page")


def note(**facts: Any) -> None:
    vars(_page.get(Page())).update(facts)


@contextmanager
def _noting(page: Page) -> Iterator[None]:
    """Apart from the flow's function, which goes to Dask with every variable that it names."""
    token = _page.set(page)
    try:
        yield
    finally:
        _page.reset(token)


def with_page(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a flow's function, which says what it finds with `note`. Called alone, it is as ever."""

    @functools.wraps(function)
    def told(*arguments: Any, **options: Any) -> Any:
        context = FlowRunContext.get()
        if not (context and context.flow and context.flow.fn is told):
            return function(*arguments, **options)
        try:
            with _noting(page := Page(runtime.deployment.name or "")):
                result = function(*arguments, **options)
        except StratafitError as error:
            page.outcome = "cancelled" if isinstance(error, CancelledError) else "failed"
            page.reason = in_form_words(str(error))
            _show(page, logging.ERROR)
            return Failed(message=page.reason, data=error)
        page.reason = in_form_words(page.reason)
        _show(page, logging.WARNING if page.outcome in ("refused", "drift") else logging.INFO)
        return Completed(name=state_name(page.outcome), message=page.reason, data=result)

    return told


def in_form_words(text: str) -> str:
    """Whoever starts a deployment has fields and a file, and no flags."""

    def named(flag: re.Match[str]) -> str:
        key = {"lever": "levers"}.get(flag[1], flag[1].replace("-", "_"))
        return f"`{key}`" if key in {*Config.model_fields, "accept_data", "force"} else flag[0]

    return re.sub(r"(?<!\S)--([a-z][a-z-]*)", named, text) if runtime.deployment.id else text


def without_traceback(record: logging.LogRecord) -> bool:
    """A failure that users can act on is one sentence, which the flow itself logs."""
    return not (record.exc_info and isinstance(record.exc_info[1], StratafitError))


for _name in ("task_runs", "flow_runs", "engine"):
    logging.getLogger(f"prefect.{_name}").addFilter(without_traceback)


def state_name(outcome: str) -> str:
    return STATES.get(outcome, outcome.capitalize())


@uninterrupted()  # the verdict has been acted on
def _show(page: Page, level: int) -> None:
    version = f"v{page.version}" if page.version and page.outcome != "skipped" else ""
    title = " ".join(filter(None, [page.model, version, state_name(page.outcome).lower()]))
    get_run_logger().log(level, "%s: %s", title, page.reason)
    if _RANDOM_NAME.fullmatch(runtime.flow_run.name):
        with get_client(sync_client=True) as client:
            client.set_flow_run_name(runtime.flow_run.id, title)
    alerts = [f"- {_plain(in_form_words(alert))}" for alert in page.alerts[:MOST_ALERTS]]
    blocks = [f"## {_plain(title)}", _plain(page.reason), *_links(page)]
    blocks += [f"### Alerts ({len(page.alerts)})", "\n".join(alerts)] * bool(alerts)
    key = slugify(f"{runtime.flow_run.flow_name} {page.model}")
    create_markdown_artifact("\n\n".join(blocks), key, _plain(title))


def _links(page: Page) -> list[str]:
    home, found = Home(), [f"Report file: {_plain(page.report)}"] * bool(page.report)
    if not page.mlflow_run:
        return found
    is_served = home.tracking_uri.startswith("http")
    address = re.sub("//.*@", "//", home.tracking_uri) if is_served else UI_ADDRESS
    places = {"Report": "report.html"} if page.report else {}
    with suppress(StratafitError):  # the verdict stands without its links
        links = [
            f"[{label}]({run_page(home, address, page.mlflow_run, artifact)})"
            for label, artifact in (places | {"MLflow run": ""}).items()
        ]
        found.insert(0, " · ".join(links) + " (with `stratafit ui`)" * (not is_served))
    return found


def _plain(text: str) -> str:
    """Users' names and values stay text."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))
