"""The commands that turn a stored version into decisions, and into SQL."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from .options import AcceptData, AsJson, Data, Name, Output, Sheet, Table, Version, job_of
from .terminal import emit, figure, say, table

if TYPE_CHECKING:
    from ..advice.levers.simulate import Shift
    from ..flows.recommending import Recommended
    from ..flows.simulating import Simulation

SHOWN = 20


def simulate(
    name: Name,
    data: Data,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="COL=VALUE", help="Set in every row. Repeatable.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option("--change", metavar="COL=-10%", help="Or change each row's own value: -10% or +5."),
    ] = None,
    version: Version = None,
    sheet: Sheet = None,
    table: Table = None,
    accept_data: AcceptData = False,
    as_json: AsJson = False,
) -> None:
    """Show what the model expects to change if levers are set, overall and by segment."""
    from ..flows import simulating

    source = job_of(data, sheet=sheet, table=table)
    found = simulating.simulate(name, source, settings or [], version, accept_data, changes or [])
    emit(found, as_json, _show_simulation)


def recommend(
    name: Name,
    data: Data,
    output: Output,
    value: Annotated[
        str, Option(metavar="EXPR", help="What a row is worth, as SQL: amount * probability_yes.")
    ],
    levers: Annotated[
        list[str] | None,
        Option(
            "--lever",
            metavar="COL=V1,V2",
            help="What may be changed; COL alone tries its usual values. Repeatable. "
            "Default: the model's `levers`.",
        ),
    ] = None,
    cost: Annotated[str | None, Option(metavar="EXPR", help="What a row costs, as SQL.")] = None,
    budget: Annotated[
        float | None, Option(help="The most that all actions may add in cost.")
    ] = None,
    version: Version = None,
    sheet: Sheet = None,
    table: Table = None,
    output_table: Annotated[str | None, Option(help="For a database URL as output.")] = None,
    accept_data: AcceptData = False,
    as_json: AsJson = False,
) -> None:
    """Add to every row the action that gains most over doing nothing."""
    from ..flows import recommending

    job = job_of(data, sheet=sheet, table=table, output=output, output_table=output_table)
    done = recommending.recommend(
        name, job, levers or [], value, cost, budget, version, accept_data
    )
    emit(done, as_json, _show_recommended)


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


def _show_simulation(found: "Simulation") -> None:
    from ..advice.levers.actions import describe

    say(f"With {describe(found.settings)}: the mean {found.measure}", "bold")
    lines = _lines("all rows", found)
    lines += [line for shift in found.segments[:SHOWN] for line in _lines(shift.value, shift)]
    table(["", "rows", "now", "then", "change", "rows without evidence"], lines)
    if len(found.segments) > SHOWN:
        say(f"These are the largest of {len(found.segments):,} segments; --json gives all.")
    _show_notes(found)


def _lines(label: str, shift: "Shift") -> list[list[Any]]:
    means: list[Any] = [shift.before, shift.after, shift.change]
    named = {label: means}
    if isinstance(shift.change, dict):
        named = {f"{label}: {name}": [mean[name] for mean in means] for name in shift.change}
    return [[name, shift.rows, *own, shift.rows_without_evidence] for name, own in named.items()]


def _show_recommended(done: "Recommended") -> None:
    from ..advice.levers.actions import describe

    say(f"An action pays in {done.rows_changed:,} of {done.rows:,} rows: {done.output}", "bold")
    limit = "" if done.budget is None else f" of a budget of {figure(done.budget)}"
    say(f"Expected gain {figure(done.expected_gain)}, after spending {figure(done.spent)}{limit}.")
    if taken := sorted((a for a in done.actions if a.rows), key=lambda a: -a.expected_gain):
        table(
            ["action", "rows", "expected gain", "added cost"],
            [
                [describe(a.settings), a.rows, a.expected_gain, a.expected_cost]
                for a in taken[:SHOWN]
            ],
        )
    _show_notes(done)


def _show_notes(result: "Simulation | Recommended") -> None:
    for warning in result.warnings:
        say(warning, "yellow")
    say(result.note, "dim")
