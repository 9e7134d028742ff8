"""The commands that turn a stored version into decisions, and into SQL."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from .decision_summary import show_recommended, show_simulation
from .options import (
    AcceptData,
    AsJson,
    Encoding,
    Events,
    Name,
    Output,
    Sheet,
    Table,
    Version,
    job_of,
)
from .terminal import emit

if TYPE_CHECKING:
    from ..spec.config import Job

Rows = Annotated[
    str | None,
    Argument(
        help="A file, a folder, a glob or a database URL. A forecast needs none.",
        show_default=False,
    ),
]
Ahead = Annotated[
    int | None, Option(help="Of a forecast: so many coming periods, with DATA as their plan.")
]


def simulate(
    name: Name,
    data: Rows = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="COL=VALUE", help="Set in every row. Repeatable.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option("--change", metavar="COL=-10%", help="Or change each row's own value: -10% or +5."),
    ] = None,
    ahead: Ahead = None,
    events: Events = None,
    version: Version = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    table: Table = None,
    accept_data: AcceptData = False,
    as_json: AsJson = False,
) -> None:
    """Show what the model expects to change if levers are set, overall and by segment."""
    from ..flows import simulating

    source = _job_of(data, ahead, events, encoding=encoding, sheet=sheet, table=table)
    found = simulating.simulate(name, source, settings or [], version, accept_data, changes or [])
    emit(found, as_json, show_simulation)


def recommend(
    name: Name,
    output: Output,
    value: Annotated[
        str, Option(metavar="EXPR", help="What a row is worth, as SQL: amount * probability_yes.")
    ],
    data: Rows = None,
    levers: Annotated[
        list[str] | None,
        Option(
            "--lever",
            metavar="COL=V1,V2",
            help="What may be changed: values, or changes such as -10%. COL alone tries its usual "
            "values. Repeatable. Default: the model's `levers`.",
        ),
    ] = None,
    assume: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=-30%",
            help="An action that the data does not hold, and its assumed effect on the "
            "prediction. In SQL, NAME is 1 or 0. Repeatable.",
        ),
    ] = None,
    allow: Annotated[
        list[str] | None,
        Option(metavar="EXPR", help="Only such moves, as SQL: price <= old.price. Repeatable."),
    ] = None,
    cost: Annotated[str | None, Option(metavar="EXPR", help="What a row costs, as SQL.")] = None,
    budget: Annotated[
        float | None, Option(help="The most that all actions may add in cost.")
    ] = None,
    ranked: Annotated[
        bool, Option("--ranked", help="Write only the rows to act on, the best first.")
    ] = False,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="An .html page of the plan and its profit.")
    ] = None,
    ahead: Ahead = None,
    events: Events = None,
    version: Version = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    table: Table = None,
    output_table: Annotated[str | None, Option(help="For a database URL as output.")] = None,
    accept_data: AcceptData = False,
    as_json: AsJson = False,
) -> None:
    """Add to every row the action that gains most over doing nothing."""
    from ..flows import recommending

    job = _job_of(
        data,
        ahead,
        events,
        encoding=encoding,
        sheet=sheet,
        table=table,
        output=output,
        output_table=output_table,
    )
    done = recommending.recommend(
        name,
        job,
        levers or [],
        value,
        cost,
        budget,
        version,
        accept_data,
        allow=allow or [],
        assume=assume or [],
        ranked=ranked,
        report=report,
    )
    emit(done, as_json, show_recommended)


def export(
    name: Name,
    sql: Annotated[bool, Option("--sql", help="One DuckDB SELECT over a table `input`.")] = False,
    version: Version = None,
) -> None:
    """Print a glassbox or glm version as a query that scores without Python."""
    from ..bundle.export import export_sql
    from ..registry.stored import load_bundle
    from ..spec.errors import InputError
    from ..spec.home import Home

    if not sql:
        raise InputError(f"Name the form to export in: `stratafit export {name} --sql`.")
    print(export_sql(load_bundle(Home(), name, version)))


def _job_of(data: str | None, ahead: int | None, events: list[str] | None, **flags: Any) -> "Job":
    from ..spec.config import ForecastJob
    from ..spec.config_file import validated

    job = job_of(data or "", events, **flags)
    return job if data and ahead is None else validated(ForecastJob, {**dict(job), "ahead": ahead})
