"""Why the champion stays, however good the challenger is. No model is needed to tell."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..bundle.bundle import Bundle
from ..data.revisions import written_outcome
from ..data.seen import Seen
from ..data.split import Labelled
from ..spec.addresses import is_address
from ..spec.config import Config
from ..sql.engine import macro
from ..sql.table import Table

FEW = 0.01  # of some rows: as many match by chance, or are edited in any week


@dataclass(frozen=True)
class Hold:
    reason: str
    later: str | None = None  # SQL for the labelled rows on which a clear win lifts it


def find_hold(labelled: Labelled, champion: Bundle, rolled_back: Sequence[Bundle]) -> Hold | None:
    """`rolled_back` were live after the champion. `--accept-data` waives every hold."""
    rollbacks = (rollback_hold(labelled, champion, version) for version in rolled_back)
    lasting = foreign_source(labelled, champion) or older_export(labelled, champion)
    return lasting or next(filter(None, rollbacks), None)


def foreign_source(labelled: Labelled, champion: Bundle) -> Hold | None:
    """Two files of one name give one model name, though they may have nothing to do with it."""
    config, before = labelled.config, champion.manifest.config.for_training()
    if config.gate.rolling_window or _place(config) == _place(before):
        return None
    if labelled.split.columns != champion.manifest.split.columns:  # no row can be recognised
        return None
    if labelled.rows.count("not _sf_new") > FEW * min(labelled.rows.count(), len(champion.seen)):
        return None
    return Hold(
        f"Its source, {config.data}, shares no rows with that of version {champion.version}, "
        f"{before.data}. Give it a --name of its own; or pass --accept-data to replace the model, "
        "or set `gate.rolling_window` if each file holds only new rows."
    )


def older_export(labelled: Labelled, champion: Bundle) -> Hold | None:
    """No duel shows it: the challenger is tested on a past that the champion has left."""
    time, reached = labelled.config.time, champion.manifest.record.reached
    if not time or time != champion.manifest.split.time or reached is None:
        return None
    days = macro("features/macros", "days", time, labelled.kinds[time])
    if labelled.derived.count(f"_sf_outcome is not null and {days} >= {float(reached)!r}"):
        return None
    return Hold(
        f"Its data ends before version {champion.version}'s does, so the file may be an older "
        "export. Pass --accept-data if the newest rows were removed on purpose."
    )


def rollback_hold(labelled: Labelled, champion: Bundle, undone: Bundle) -> Hold | None:
    """What was rolled back is the rows that the version added; or, without any, its recipe."""
    db = labelled.rows.db
    theirs, ours = undone.seen.table(db), champion.seen.table(db)
    added = f"(from {theirs} anti join {ours} using ({_identity(undone.seen, champion.seen)}))"
    written = written_outcome(labelled.dataset.target)
    present = f"(select _sf_print, {written} as _sf_written from {labelled.rows})"
    gone = Table(db, f"(from {added} anti join {present} using ({_identity(undone.seen)}))").count()
    count = Table(db, added).count()
    recipes = (undone.manifest.config.for_training(), labelled.config)
    if gone > FEW * count or not (count or len({one.recipe_digest() for one in recipes}) == 1):
        return None
    what = f"the {count:,} rows that it added are unchanged" if count else "its recipe is the same"
    return Hold(
        f"Version {undone.version} was rolled back, and {what}. That holds until they are mended, "
        "or a version clearly wins on later rows. --accept-data lifts it.",
        f"_sf_print not in (select _sf_print from {theirs})",
    )


def _identity(*seen: Seen) -> str:
    return "_sf_print" + ", _sf_written" * all(one.has_outcomes for one in seen)


def _place(config: Config) -> tuple[str, str | None]:
    data = config.data
    return data if is_address(data) else str(Path(data).expanduser().resolve()), config.table
