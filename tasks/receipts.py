"""What scheduled runs have done already, so that they do not do it twice."""

import hashlib
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import sqlalchemy as sa

from ..bundle.bundle import Bundle
from ..data.formats.casts import text_sql
from ..data.sources.engines import transaction
from ..data.sources.locations import exact_pattern, is_database
from ..spec.config import Job
from ..spec.home import Home, replacing
from ..spec.table import ROW
from ..sql.engine import ident, literal, render
from ..sql.table import Table

_NO_ROWS = "(select 0::ubigint as id, '' as print, 0 as copy, 0::bigint as scored_at limit 0)"


def receipt_for(raw: Table, bundle: Bundle, job: Job) -> Path:
    """One file for each version, job and content of `raw`. It exists once the work was begun."""
    # A file follows its input's order. For all else, the same rows in any order are one batch.
    cells = "*" if job.output and not is_database(job.output) else "* exclude (_sf_row)"
    content = raw.db.execute(
        "select count(*), sum(md5_number_lower(_sf_cells::varchar)) "
        f"from (select {cells} from {raw}) as _sf_cells"
    ).fetchall()
    return _named_after(bundle, job, content)


def sign(receipt: Path, text: str = "") -> None:
    with replacing(receipt) as draft:
        draft.write_text(text)


def claim_rows(raw: Table, bundle: Bundle, job: Job) -> tuple[pa.Array, datetime]:
    """Whether the job's table lacks each row of `raw`, and the `scored_at` to give those it lacks.

    That time is noted first, and counts once the table has it: a run may die on either side of
    its commit.
    """
    appended, now = _appended_at(job, bundle), datetime.now(UTC).replace(microsecond=0)
    while now in appended:
        now += timedelta(seconds=1)
    receipt = receipt_for(raw, bundle, job)
    noted = datetime.fromisoformat(receipt.read_text()) if receipt.exists() else None
    batch_at = noted if noted in appended else now
    by_key = {name.casefold(): name for name in raw.types}
    if id := by_key.get((bundle.manifest.config.id or "").casefold()):
        ledger = _named_after(bundle, job, "rows").with_suffix(".parquet")
        # Release 0.1.0 noted only whole batches.
        at = now if ledger.exists() else batch_at
        return _claim_by_id(raw, id, ledger, appended, at), now
    sign(receipt, batch_at.isoformat())
    return pa.repeat(batch_at == now, raw.count()), now


def _claim_by_id(
    raw: Table, id: str, ledger: Path, appended: set[datetime], at: datetime
) -> pa.Array:
    """The ledger has the newest rows of each id, so a row that changes back is new again."""
    times = pa.array([int(time.timestamp()) for time in appended], pa.int64())
    confirmed = Table.of_arrow(raw.db, "_sf_appended", pa.table({"scored_at": times}))
    stored = f"read_parquet({literal(exact_pattern(ledger))}, hive_partitioning = false)"
    known = (
        f"(from {stored if ledger.exists() else _NO_ROWS} semi join {confirmed} using (scored_at))"
    )
    # As text, since one added row may turn a column of integers into floats.
    cells = {name: text_sql(ident(name), kind) for name, kind in raw.types.items() if name != ROW}
    in_order = [cells[name] for name in sorted(cells)]
    query = render("receipts/rows", source=raw, id=cells[id], cells=in_order, known=known)
    rows = raw.create("table", "_sf_claimed", query)
    present = f"select id, print, copy, coalesce(scored_at, {int(at.timestamp())}) as scored_at"
    absent = f"from {known} anti join {rows} using (id)"
    with replacing(ledger) as draft:
        Table(raw.db, f"({present} from {rows} union all {absent})").write_parquet(draft)
    is_new = f"scored_at is null and {literal(at not in appended)}"
    return rows.select().order(ROW).select(is_new).to_arrow_table().column(0).combine_chunks()


def _appended_at(job: Job, bundle: Bundle) -> set[datetime]:
    schema, _, name = (job.output_table or "").rpartition(".")
    moment = sa.DateTime(timezone=True)
    table = sa.table(
        name, sa.column("scored_at", moment), sa.column("model_version"), schema=schema or None
    )
    scored_at, version = table.columns
    with transaction(str(job.output)) as connection:
        if not sa.inspect(connection).has_table(name, schema or None):
            return set()
        # In a column without a zone, PostgreSQL has stored the time of its own.
        zoned = scored_at.cast(moment) if connection.dialect.name == "postgresql" else scored_at
        times = connection.scalars(sa.select(zoned).where(version == bundle.version).distinct())
        return {at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC) for at in times if at}


def _named_after(bundle: Bundle, job: Job, content: object) -> Path:
    work = (content, bundle.version, job.model_dump_json(exclude={"cron"}, exclude_defaults=True))
    digest = hashlib.sha256(repr(work).encode()).hexdigest()[:32]
    return Home().folder("receipts", bundle.name) / digest
