"""The arguments that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from ..spec.config import Config, Job

Name = Annotated[str, Argument(help="The model's name.", show_default=False)]
Data = Annotated[
    str, Argument(help="A file, a folder, a glob or a database URL.", show_default=False)
]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Of a text file, such as cp1250.")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.")]
Table = Annotated[str | None, Option(help="The table of a database.")]
Output = Annotated[
    str, Option("--output", "-o", help="A .csv or .parquet file.", show_default=False)
]
Version = Annotated[str | None, Option(help="A version's number or alias. Default: the champion.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
AcceptData = Annotated[bool, Option("--accept-data", help="Take changed data as it is.")]
Events = Annotated[
    list[str] | None,
    Option(metavar="NAME=DATA", help="Read these events in place of the stored source."),
]
Expectations = Annotated[
    str | None, Option(metavar="FILE", help="Your own Great Expectations suite, in JSON.")
]


def _column(text: str) -> Any:
    return Option(metavar="COL", help=text)


def _settings(
    data: Annotated[
        str | None, Argument(help="A file, a folder, a glob or a database URL.")
    ] = None,
    target: Annotated[str | None, _column("The outcome to predict.")] = None,
    config: Annotated[Path | None, Option(help="A TOML file. A flag wins over it.")] = None,
    name: Annotated[str | None, Option(help="The model's name. Default: the file's stem.")] = None,
    segment_by: Annotated[list[str] | None, _column("Try a model for each of its values.")] = None,
    time: Annotated[str | None, _column("Orders the rows: the newest are the holdout.")] = None,
    forecast: Annotated[
        str | None, Option(help="Whether the table is a set of series: auto, on or off.")
    ] = None,
    series: Annotated[
        list[str] | None, _column("Tells one series from another. Repeatable.")
    ] = None,
    planned: Annotated[list[str] | None, _column("Is known ahead. Repeatable.")] = None,
    ahead: Annotated[int | None, Option(help="How many periods to forecast and test.")] = None,
    absent: Annotated[
        str | None, Option(help="A period without a row is: zero, or unknown.")
    ] = None,
    id: Annotated[str | None, _column("Rows that share it stay on one side of the split.")] = None,
    weight: Annotated[str | None, _column("How much each row counts.")] = None,
    exposure: Annotated[str | None, _column("What the outcome is proportional to.")] = None,
    outcome_time: Annotated[str | None, _column("When each outcome became known.")] = None,
    horizon: Annotated[float | None, Option(help="Or: how long after --time, in days.")] = None,
    maturity: Annotated[
        float | None, Option(help="Days until an outcome counts. Default: measured.")
    ] = None,
    sensitive: Annotated[list[str] | None, _column("Check it for fairness. Repeatable.")] = None,
    ignore: Annotated[list[str] | None, _column("Leave it out. Repeatable.")] = None,
    keep: Annotated[list[str] | None, _column("Use it although it is suspect. Repeatable.")] = None,
    levers: Annotated[
        list[str] | None, Option("--lever", metavar="COL", help="The business can change it.")
    ] = None,
    positive: Annotated[str | None, Option(metavar="LABEL", help="The class of interest.")] = None,
    task: Annotated[str | None, Option(help="regression, binary or multiclass.")] = None,
    algorithm: Annotated[
        list[str] | None, Option(help="glassbox, glm, forest, boosting or blend. Repeatable.")
    ] = None,
    family: Annotated[
        str | None, Option(help="Of a number: auto, normal, poisson, gamma or tweedie.")
    ] = None,
    segment_models: Annotated[
        str | None, Option(help="best, or own for a model of its own in every segment.")
    ] = None,
    find_combinations: Annotated[bool | None, Option(help="Search for three-way effects.")] = None,
    max_combination_levels: Annotated[int | None, Option(help="Cells in a combination.")] = None,
    metric: Annotated[
        str | None, Option(help="Chooses the winner: r2, mae, deviance, f1, auc, log_loss...")
    ] = None,
    time_budget: Annotated[float | None, Option(help="Seconds for the leaderboard.")] = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    table: Table = None,
    query: Annotated[str | None, Option(help="A SELECT on the database.")] = None,
    totals: Annotated[str | None, Option(help="drop or keep the rows that may be totals.")] = None,
    dask_address: Annotated[str | None, Option(help="A Dask scheduler to fit on.")] = None,
    seed: Annotated[int | None, Option(help="Of the models. The holdout never moves.")] = None,
) -> None:
    """Only its signature is used."""


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the shared options, which reach it as one checked `Config`."""
    shared = inspect.signature(_settings).parameters
    own = list(inspect.signature(command).parameters.values())[1:]

    @functools.wraps(command)
    def configured(**given: Any) -> None:
        flags = {key: given.pop(key) for key in shared}
        command(checked_config(flags.pop("config"), **flags), **given)

    parameters = [*shared.values(), *own]
    configured.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    configured.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return configured


def job_of(data: str, events: list[str] | None = None, **flags: Any) -> "Job":
    from ..spec.config import Job
    from ..spec.config_file import validated
    from ..spec.errors import InputError

    sources = dict(given.partition("=")[::2] for given in events or [])
    if not all(sources.values()):
        raise InputError("--events takes NAME=DATA, such as purchases=purchases.parquet.")
    return validated(Job, {"data": data, "events": sources, **flags})


def with_suite(config: "Config", file: str | None) -> "Config":
    """Refuses a faulty suite before a server starts or a row is read."""
    if file := file or config.expectations:
        from ..expectations.suites.user_suite import load_suite

        load_suite(file)
    return config.model_copy(update={"expectations": file})


def checked_config(file: Path | None, **flags: Any) -> "Config":
    """Refuses a missing file or a misspelt column before anything heavy loads."""
    from ..data.sources.header import peek_header
    from ..spec.config_file import load_config

    config = load_config(file, **flags)
    header = peek_header(config)
    return config.resolved(header) if header else config
