"""What earlier retrains found out about single rows: that they are wrong, or of an older level.

A revision names a row by its print and its outcome, so a row that is mended is free of it.
"""

import zlib
from dataclasses import replace

import pyarrow as pa

from ..spec.table import Alert, Target
from ..sql.engine import ident, literal, macro, render
from ..sql.table import Table
from .sources.cells import counted
from .split import Labelled

FAULTY = 0  # the `_sf_change` of rows that are left out as wrong; real changes count from 1


def written_outcome(target: Target) -> str:
    """SQL for the outcome as the source has it, as a number that any version gives alike."""
    if not target.classes:
        return f"{ident(target.column)}::double"
    codes = [float(zlib.crc32(label.strip().casefold().encode())) for label in target.classes]
    return f"{literal(codes)}[_sf_outcome::integer + 1]::double"


def revision(labelled: Labelled, scales: pa.Table, change: int) -> pa.Table:
    """`scales` has `_sf_print`, `_sf_scale` (null leaves a row out) and `_sf_shows`, which marks
    the rows that show the change."""
    return labelled.rows.arrow(
        "split/revision",
        scales=Table.of_arrow(labelled.rows.db, "_sf_scales", scales),
        written=written_outcome(labelled.dataset.target),
        change=change,
    )


def revised(labelled: Labelled, revisions: pa.Table | None) -> Labelled:
    """The rows at today's level, without the wrong ones. `labelled` is as it was split."""
    if not revisions:
        return labelled
    db, config, target = labelled.rows.db, labelled.config, labelled.dataset.target
    written = written_outcome(target)
    stored = Table.of_arrow(db, "_sf_stored_revisions", revisions)
    standing = labelled.rows.arrow(
        "split/standing",
        revisions=stored,
        written=written,
        some_wait=bool(labelled.dataset.rows_young),
    )
    if not standing:
        return labelled
    ours = Table.of_arrow(db, "_sf_revisions", standing)
    query = render("split/revised", source=labelled.rows, revisions=ours, written=written)
    rows = Table(db, f"({query})")
    if config.time:  # the newest fifth is another
        time = macro("features/macros", "days", config.time, labelled.kinds[config.time])
        found = rows.run("split/time_cut", time=time, ordinary=None).fetchall()
        query = render("split/resplit", source=rows, time=time, cut=found[0][0] if found else None)
    rows = labelled.rows.create("table", "revised", f"from ({query}) order by _sf_row")
    alerts = [*labelled.alerts, *_alerts(ours, target.column)]
    return replace(labelled, rows=rows, revisions=standing, alerts=alerts)


def _alerts(revisions: Table, target: str) -> list[Alert]:
    counts = {
        f"_sf_change = {FAULTY}": "left out as wrong until they are mended; --accept-data takes "
        "them back",
        f"_sf_change > {FAULTY} and _sf_scale is null": "left out, being from before a real change",
        "_sf_scale != 1": "restated at today's level, being from before a real change",
    }
    found = {
        what: revisions.where(condition).select("count(distinct _sf_print)").fetchall()[0][0]
        for condition, what in counts.items()
    }
    return [
        Alert(
            kind="drift", columns=[target], message=f"{target!r} in {counted(rows, 'row')}: {what}."
        )
        for what, rows in found.items()
        if rows
    ]
