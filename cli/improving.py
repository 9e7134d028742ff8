"""The command that tries remedies."""

import functools
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from .options import AsJson, checked_config
from .terminal import emit, figure, say, show_progress, table

if TYPE_CHECKING:
    from ..spec.results import ImproveResult, Remedy


def improve(
    config: Annotated[Path, Option(help="The model's TOML file, as `init` writes it.")],
    apply: Annotated[bool, Option("--apply", help="Write the winners into the file.")] = False,
    as_json: AsJson = False,
) -> None:
    """Try remedies for what holds the model back, and rank them by their measured gain."""
    settings = checked_config(config)

    show_progress()
    from ..flows import improving

    result = improving.improve(settings, config if apply else None)
    emit(result, as_json, functools.partial(_show, file=shlex.quote(str(config))))


def _show(result: "ImproveResult", file: str) -> None:
    from ..models.metrics.paired import LOSS_NAMES

    winners = [remedy for remedy in result.remedies if remedy.recommended]
    others = [remedy for remedy in result.remedies if not remedy.recommended]
    for title, remedies in (("Recommended", winners), ("Tried, and not recommended", others)):
        if remedies:
            say(f"\n{title}", "bold")
            lines = [(_text(r), LOSS_NAMES[r.loss], *_gain(r)) for r in remedies]
            table(["remedy", "loss", "gain", "interval"], lines)
    say(
        f"\nA gain is the share of the loss that the {result.algorithm} model saves on "
        f"{result.validation_rows:,} validation rows.",
        "dim",
    )
    if not (joint := result.joint):
        say("No remedy helps, so the configuration stays as it is.")
        return
    say(
        f"With the recommended remedies, the {LOSS_NAMES[joint.loss]} falls from "
        f"{figure(joint.champion)} to {figure(joint.challenger)}: a gain of {-joint.change:.1%} "
        f"({-joint.high:.1%} to {-joint.low:.1%})."
    )
    if winners[0].applied:
        say(f"Wrote them into {file}. Next: stratafit train --config {file}")
    else:
        say(f"Next: stratafit improve --config {file} --apply")


def _text(remedy: "Remedy") -> str:
    return f"{remedy.description}. {remedy.note}".strip()


def _gain(remedy: "Remedy") -> tuple[str, str]:
    return f"{remedy.gain:+.1%}", f"{remedy.low:+.1%} to {remedy.high:+.1%}"
