"""The commands that look after a live model."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.filesize import decimal

from .options import AsJson, Data, Encoding, Events, Name, Sheet, Table, Version, job_of
from .terminal import emit, say, show_alerts, show_progress, table

if TYPE_CHECKING:
    from ..gate.accuracy import Accuracy
    from ..registry.pruning import Pruned
    from ..tasks.monitor import Monitored

SHOWN = 12


def monitor(
    name: Name,
    data: Data,
    events: Events = None,
    version: Version = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    table: Table = None,
    as_json: AsJson = False,
) -> None:
    """Measure drift from the champion's data, and its accuracy where there are outcomes."""
    from ..flows import monitoring

    source = job_of(data, events, encoding=encoding, sheet=sheet, table=table)
    emit(monitoring.monitor(name, source, version), as_json, _show_monitored)


def prune(
    name: Annotated[str | None, typer.Argument(help="Default: every model of this home.")] = None,
    keep: Annotated[int, typer.Option(min=1, help="Newest versions, and rollbacks, to keep.")] = 5,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete old versions and their files. Whatever an alias or a rollback needs stays."""
    from ..flows.recovering import recover
    from ..registry import pruning
    from ..spec.home import Home

    show_progress()
    recover(name)
    emit(pruning.prune(Home(), name, keep, dry_run), as_json, _show_pruned)


def _show_monitored(found: "Monitored") -> None:
    say(f"{found.rows:,} rows against version {found.version} of {found.name}", "bold")
    table(
        ["column", "segment", "PSI", "blank", "blank in training", "unseen", "drifted"],
        [
            [
                one.column,
                one.segment or "all",
                one.psi,
                *(
                    f"{s:.0%}"
                    for s in (one.blank_share, one.training_blank_share, one.unseen_share)
                ),
                "yes" if one.drifted else "no",
            ]
            for one in [*found.columns[:SHOWN], *found.segments[:SHOWN]]
        ],
    )
    if found.accuracy:
        _show_accuracy(found.accuracy)
    else:
        say("\nThe rows have no outcomes, so the accuracy is not measured.")
    show_alerts(found.alerts)


def _show_accuracy(accuracy: "Accuracy") -> None:
    say("\nAccuracy", "bold")
    segments = sorted(accuracy.segments.items(), key=lambda one: (not one[1].jump, -one[1].rows))
    scopes = [("all", accuracy.overall), ("new to the model", accuracy.new_rows), *segments[:SHOWN]]
    table(
        ["rows", "count", accuracy.loss, "on record"],
        [[label, one.rows, one.error, one.record] for label, one in scopes if one],
    )
    if accuracy.rows_trained_on:
        say(f"It was trained on {accuracy.rows_trained_on:,} of these rows, which flatter it.")


def _show_pruned(done: "Pruned") -> None:
    for name, kept in done.kept.items():
        say(f"{name}: keeps versions {', '.join(map(str, kept)) or 'none'}.")
    say(
        f"{'Would delete' if done.dry_run else 'Deleted'} "
        f"versions: {sum(map(len, done.versions.values()))}, runs: {done.runs}, "
        f"snapshots: {done.snapshots}; {decimal(done.bytes)} in all."
    )
