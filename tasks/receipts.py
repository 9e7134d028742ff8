"""What scheduled runs have done already, so that they do not do it twice."""

import hashlib
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa

from ..bundle.bundle import Bundle
from ..data.sources.database import transaction
from ..data.sources.locations import is_url, path_of
from ..spec.config import Job
from ..spec.home import Home, replacing
from ..sql.table import Table


def receipt_for(raw: Table, bundle: Bundle, job: Job) -> Path:
    """One file for each version, job and content of `raw`. It exists once the work was begun."""
    # A file follows its input's order. For all else, the same rows in any order are one batch.
    cells = "*" if job.output and not is_url(job.output) else "* exclude (_sf_row)"
    content = raw.db.execute(
        "select count(*), sum(md5_number_lower(_sf_cells::varchar)) "
        f"from (select {cells} from {raw}) as _sf_cells"
    ).fetchall()
    work = (content, bundle.version, job.model_dump_json(exclude={"cron"}, exclude_defaults=True))
    digest = hashlib.sha256(repr(work).encode()).hexdigest()[:32]
    return Home().folder("receipts", bundle.name) / digest


def sign(receipt: Path, text: str = "") -> None:
    with replacing(receipt) as draft:
        draft.write_text(text)


def file_stamp(output: str) -> str:
    return str(path_of(output).stat().st_mtime_ns) if path_of(output).exists() else ""


def is_delivered(receipt: Path, output: str, table: str | None) -> bool:
    """The destination has the last word: a run may have died before or after its commit."""
    if not receipt.exists():
        return False
    if not is_url(output):
        return receipt.read_text() == file_stamp(output)
    schema, _, name = (table or "").rpartition(".")
    scored_at = sa.column("scored_at", sa.DateTime(timezone=True))
    rows = sa.table(name, scored_at, schema=schema or None)
    query = rows.select().where(scored_at == datetime.fromisoformat(receipt.read_text())).limit(1)
    with transaction(output) as connection:
        exists = sa.inspect(connection).has_table(name, schema or None)
        return exists and connection.execute(query).first() is not None
