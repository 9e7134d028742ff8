"""The commands of the registry."""

from typing import TYPE_CHECKING, Annotated

import typer

from .options import AsJson, Name
from .terminal import emit, figure, say, table

if TYPE_CHECKING:
    from ..flows.comparing import Duel
    from ..registry.moves import Move
    from ..registry.status import Status

Reason = Annotated[str, typer.Option(help="Why, for the history.")]
Wanted = Annotated[str, typer.Argument(help="A version's number or alias.", show_default=False)]
SHOWN = 15


def status(name: Name, as_json: AsJson = False) -> None:
    """Show a model's champion, its versions and their history."""
    from ..flows.recovering import recover
    from ..registry.catalog import existing_catalog
    from ..registry.status import status_of
    from ..spec.home import Home

    recover(name)
    emit(status_of(existing_catalog(Home(), name)), as_json, _show_status)


def compare(name: Name, first: Wanted, second: Wanted, as_json: AsJson = False) -> None:
    """Compare two versions on the same rows, which neither has seen."""
    from ..flows import comparing

    emit(comparing.compare(name, first, second), as_json, _show_duel)


def promote(
    name: Name,
    version: Annotated[str | None, typer.Argument(help="A version's number or alias.")] = None,
    algorithm: Annotated[
        str | None,
        typer.Option(help="Make a version of this candidate from VERSION (default: the champion)."),
    ] = None,
    reason: Reason = "Promoted by hand.",
    as_json: AsJson = False,
) -> None:
    """Make a version the champion, whatever the gate said."""
    from ..flows.recovering import recover
    from ..registry import aliases
    from ..spec.errors import InputError
    from ..spec.home import Home

    recover(name)
    if algorithm:
        version = _train_candidate(name, version, algorithm)
    if version is None:
        raise InputError(f"Name the version to promote. `stratafit status {name}` lists them.")
    emit(aliases.promote(Home(), name, version, reason), as_json, _show_move)


def rollback(name: Name, reason: Reason = "Rolled back by hand.", as_json: AsJson = False) -> None:
    """Go back to the champion before this one."""
    from ..flows.recovering import recover
    from ..registry import aliases
    from ..spec.home import Home

    recover(name)
    emit(aliases.rollback(Home(), name, reason), as_json, _show_move)


def _train_candidate(name: str, version: str | None, algorithm: str) -> str:
    from ..flows.comparing import candidate_config
    from .flow_runs import run_retrain

    config = candidate_config(name, version, algorithm)
    result = run_retrain(config, accept_data=True, force=True)
    say(f"Version {result.version}: {result.verdict.reason}", stderr=True)
    return str(result.version)


def _show_status(status: "Status") -> None:
    say(f"{status.name}: champion {status.champion or 'none'}", "bold")
    table(
        ["version", "alias", "created (UTC)", "algorithm", "holdout", "gate"],
        [
            [
                v.version,
                ", ".join(v.aliases),
                f"{v.created:%Y-%m-%d %H:%M}",
                v.algorithm,
                f"{v.metric} {figure(v.holdout)}" if v.metric else "",
                f"{v.verdict}: {v.reason}" if v.verdict else "registered in MLflow",
            ]
            for v in status.versions[-SHOWN:]
        ],
    )
    for move in status.history[-SHOWN:]:
        say(f"{move.when:%Y-%m-%d %H:%M} {move.action} to {move.version} by {move.who}: {move.why}")
    for warning in status.warnings:
        say(warning, "yellow")


def _show_duel(duel: "Duel") -> None:
    from ..models.metrics.paired import describe

    found = duel.comparison
    standing = "better than" if found.high < 0 else "worse than" if found.low > 0 else "level with"
    say(f"Version {duel.newer} is {standing} version {duel.older} ({describe(found)}).")
    if duel.refitted:
        say(f"Version {duel.older} had seen those rows, so its recipe was refitted without them.")


def _show_move(move: "Move") -> None:
    before = f", in place of version {move.previous}" if move.previous else ""
    say(f"Version {move.version} is the champion{before}.")
