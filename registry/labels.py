"""What people read in MLflow: the names and descriptions of runs and versions, kept true."""

import re
from typing import TYPE_CHECKING

from ..spec.home import Home
from .catalog import CHALLENGER, UNRELEASED, Catalog, Version, read_catalog, with_outside_move
from .moves import GATE, Move
from .store import is_missing, reaching, tracking_client

if TYPE_CHECKING:
    from mlflow import MlflowClient

STANDING, NOTE = "standing", "mlflow.note.content"  # tags: a version's label; a run's description
_OUR_NAME = re.compile(
    r"retrain|stopped|killed|v\d+ (promoted( by hand)?|(passed, )?not promoted|rolled back"
    r"|awaiting approval|refused|failed|cancelled|killed)"
)
_OUR_PARAGRAPH = re.compile(r"^\*\*(Version \d+|Killed):.*\n*", re.MULTILINE)
# Plain code stays code. The rest is what Markdown takes for markup, a link or an emoji.
_MARKUP = re.compile(
    r"(`[\w .()+=-]+`)|[\\`*\[\]<>&~|@$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\."
)


def as_text(text: str) -> str:
    """One line of Markdown that shows `text`, which may hold a user's names and values."""
    return _MARKUP.sub(lambda found: found[1] or f"&#{ord(found[0])};", " ".join(text.split()))


def how_to_approve(name: str, number: int) -> str:
    return f" It awaits approval: `stratafit promote {name} {number}`."


def standing_of(catalog: Catalog, version: Version) -> tuple[str | None, Move | None]:
    """What last became of it, and by which move. Being replaced by a newer one changes nothing."""
    number, verdict = version.number, version.tags.get("verdict")
    for move in reversed(catalog.history):
        if move.version == number and move.action == "promote":
            return "promoted" if move.who.startswith(GATE) else "promoted by hand", move
        is_back = move.action == "rollback" or move.version < number
        if move.previous == number and is_back and catalog.champion != number:
            return "rolled back", move
    if number in (move.previous for move in catalog.history):  # its own move was not seen
        return "promoted by hand", None
    if verdict == UNRELEASED:
        return version.tags.get(STANDING), None
    if catalog.aliases.get(CHALLENGER) == number:
        return "awaiting approval", None
    return "refused" if verdict == "refused" else "passed, not promoted", None


def relabel(home: Home, name: str) -> None:
    """Of each version whose standing has changed, wherever its alias was moved."""
    catalog = with_outside_move(home, read_catalog(home, name))
    for version in catalog.versions:
        is_concluded = version.tags.get("verdict") != UNRELEASED or STANDING in version.tags
        standing, move = standing_of(catalog, version)
        if version.is_ours and is_concluded and standing and standing != version.tags.get(STANDING):
            with reaching(home):
                label(tracking_client(home), name, version, standing, move)


def label(
    client: "MlflowClient", name: str, version: Version, standing: str, move: Move | None = None
) -> None:
    """A name or a description that a person has written stays."""
    number, reason = str(version.number), version.tags.get("reason", "")
    if standing != "awaiting approval":
        reason = reason.removesuffix(how_to_approve(name, version.number))
    said = reason
    if move and standing != "promoted":
        said = f"By {move.who}: {move.why} Its run said: {reason}"
    if (holdout := version.figure("holdout")) is not None:
        metric, winner = version.tags.get("metric"), version.tags.get("algorithm")
        said = f"Holdout {metric} {holdout:.5g}, with {winner}. {said}"
    text = f"**Version {number}: {standing}.** {as_text(said)[:4000]}"

    def described(before: str | None) -> str:
        return f"{text}\n\n{_OUR_PARAGRAPH.sub('', before or '')}".strip()

    before = client.get_model_version(name, number).description
    client.update_model_version(name, number, described(before))
    try:
        run = client.get_run(version.run_id)
    except Exception as error:
        if not is_missing(error):
            raise
    else:
        if run.info.lifecycle_stage == "active":
            client.set_tag(version.run_id, NOTE, described(run.data.tags.get(NOTE)))
            client.set_tag(version.run_id, "reason", reason)
            if _OUR_NAME.fullmatch(run.info.run_name):
                client.update_run(version.run_id, name=f"v{number} {standing}")
    client.set_model_version_tag(name, number, "reason", reason)
    client.set_model_version_tag(name, number, STANDING, standing)
