"""The commands that apply a stored version to new rows."""

from typing import Annotated

import typer

from .options import AcceptData, AsJson, Data, Name, Output, Sheet, Table, Version, job_of
from .terminal import emit, say


def score(
    name: Name,
    data: Data,
    output: Output,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add each row's contributions and reasons.")
    ] = False,
    version: Version = None,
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
        if done.rows_with_warning:
            say(f"{done.rows_with_warning:,} have a note in the column `warning`.", "yellow")

    job = job_of(
        data, sheet=sheet, table=table, explain=explain, output=output, output_table=output_table
    )
    emit(scoring.score(name, job, version, accept_data), as_json, summary)
