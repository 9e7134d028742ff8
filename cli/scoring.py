"""The commands that apply a stored version to new rows."""

from typing import Annotated

import typer

from .options import (
    AcceptData,
    AsJson,
    Data,
    Encoding,
    Events,
    Name,
    Output,
    Sheet,
    Table,
    Version,
    job_of,
)
from .terminal import emit, say


def score(
    name: Name,
    data: Data,
    output: Output,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add each row's contributions and reasons.")
    ] = False,
    events: Events = None,
    version: Version = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    table: Table = None,
    output_table: Annotated[str | None, typer.Option(help="For a database URL as output.")] = None,
    accept_data: AcceptData = False,
    as_json: AsJson = False,
) -> None:
    """Add the champion's predictions to every row of a table."""
    from ..flows import scoring

    def summary(done: scoring.Scored) -> None:
        say(f"Scored {done.rows:,} rows with version {done.version} of {name}: {done.output}")
        _show_warned(done.rows_with_warning)

    job = job_of(
        data,
        events,
        encoding=encoding,
        sheet=sheet,
        table=table,
        explain=explain,
        output=output,
        output_table=output_table,
    )
    emit(scoring.score(name, job, version, accept_data), as_json, summary)


def forecast(
    name: Name,
    output: Output,
    plan: Annotated[
        str | None, typer.Option(metavar="DATA", help="The planned columns in the coming periods.")
    ] = None,
    ahead: Annotated[
        int | None, typer.Option(help="How many periods. Default: as many as were tested.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add the level, season, trend and planned effects.")
    ] = False,
    version: Version = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    table: Table = None,
    output_table: Annotated[str | None, typer.Option(help="For a database URL as output.")] = None,
    accept_data: AcceptData = False,
    as_json: AsJson = False,
) -> None:
    """Write a row for each series and coming period."""
    from ..flows import forecasting
    from ..spec.config import ForecastJob
    from ..spec.config_file import validated

    def summary(done: forecasting.Forecasted) -> None:
        span = " to ".join(dict.fromkeys(done.periods[:1] + done.periods[-1:]))
        say(f"Forecast {done.rows:,} rows, {span}, with version {done.version} of {name}: {output}")
        if done.unused_plan_rows:
            say(f"{done.unused_plan_rows:,} rows of the plan are for other periods.", "yellow")
        _show_warned(done.rows_with_warning)

    settings = {
        "data": plan or "",
        "encoding": encoding,
        "sheet": sheet,
        "table": table,
        "ahead": ahead,
    }
    settings |= {"explain": explain, "output": output, "output_table": output_table}
    job = validated(ForecastJob, settings)
    emit(forecasting.forecast(name, job, version, accept_data), as_json, summary)


def _show_warned(rows: int) -> None:
    if rows:
        say(f"{rows:,} have a note in the column `warning`.", "yellow")
