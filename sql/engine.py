"""Opening DuckDB, and rendering the .sql files so that names and values stay text."""

import math
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import duckdb
import jinja2

from ..spec.environment import cores, machine_memory
from ..spec.spelling import NARROW, WIDE

Connection = duckdb.DuckDBPyConnection

# DuckDB spills to disk past this share of the machine's memory, or of its container's. Spilling
# costs little, and the models, the servers and other runs need the rest.
MEMORY_SHARE = 1 / 16
LEAST_MEMORY, THREAD_MEMORY = 1200 * 10**6, 250 * 10**6  # bytes; with less, large queries fail
SPILLED_MEMORY = 300 * 10**6
ENUM_SIZE = 250


def connect(folder: Path, on_disk: bool = False) -> Connection:
    """A database that spills into `folder`.

    Tables `on_disk` are compressed and read by column. Once they outgrow the memory, that makes
    each scan ten times as quick as one of spilled tables.
    """
    memory, threads = allowance(machine_memory(), cores())
    db = duckdb.connect(
        str(folder / f"_sf_{uuid.uuid4().hex}.duckdb") if on_disk else ":memory:",
        config={
            "autoinstall_known_extensions": False,
            # It turns a long IN list into a join, which gives the rows back in another order.
            "disabled_optimizers": "in_clause",
            "memory_limit": f"{memory}B",
            "temp_directory": str(folder / "spill"),
            "threads": threads,
        },
    )
    db.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
    return db


def allowance(memory: int, cores: int) -> tuple[int, int]:
    """DuckDB's bytes and threads: a thread for each core, as far as half the memory goes."""
    wanted = max(MEMORY_SHARE * memory, LEAST_MEMORY, THREAD_MEMORY * cores)
    limit = int(min(wanted, memory / 2))
    return limit, max(1, min(cores, limit // THREAD_MEMORY))


def spill(db: Connection) -> None:
    """Large tables go to disk until they are next read, and the models get their memory."""
    with suppress(duckdb.OutOfMemoryException):  # what cannot be moved stays
        db.execute(f"set memory_limit = '{SPILLED_MEMORY}B'")
    db.execute(f"set memory_limit = '{allowance(machine_memory(), cores())[0]}B'")


def scratch(db: Connection) -> Path:
    """An empty folder that lasts as long as the run's database."""
    folder = Path(scalar(db, "select current_setting('temp_directory')"), uuid.uuid4().hex)
    folder.mkdir(parents=True)
    return folder


def ident(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: Any) -> str:
    """A Python value as SQL. A float keeps every digit, and stays a DOUBLE."""
    if value is None:
        return "null"
    if isinstance(value, bool | int):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.17e}" if math.isfinite(value) else f"'{value}'::double"
    if isinstance(value, date):
        return f"timestamp '{value.isoformat()}'"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    return "'" + str(value).replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def enum(levels: Iterable[str]) -> str:
    return f"enum({', '.join(map(literal, levels))})"


def position(text: str, levels: Sequence[str]) -> str:
    """The place of the SQL value `text` among `levels`, from 0, or null.

    Each cast that fails spells out its whole enum, so many levels are cut into sorted ranges.
    """
    if not levels:
        return "null::integer"
    if len(levels) <= ENUM_SIZE:
        return f"enum_code(try_cast({text} as {enum(levels)}))::integer"
    ranked = sorted(range(len(levels)), key=levels.__getitem__)
    branches = []
    for start in range(0, len(levels), ENUM_SIZE):
        places = ranked[start : start + ENUM_SIZE]
        own = [levels[place] for place in places]
        found, low, high = f"'{places}'::integer[]", literal(own[0]), literal(own[-1])
        # Of a column that is stored as a dictionary, DuckDB casts every value in each branch.
        within = position(f"least(greatest({text}, {low}), {high})", own)
        branches.append(f"when {text} between {low} and {high} then ({found})[1 + {within}]")
    return f"case {' '.join(branches)} end"


templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, ""),  # a logged model has them in a zip
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters.update(ident=ident, literal=literal)
templates.globals.update(enum=enum, position=position, WIDE=WIDE, NARROW=NARROW)


def render(template: str, /, **values: Any) -> str:
    """The text of `sql/<template>.sql`. Its names go through `| ident`, its values `| literal`."""
    return templates.get_template(f"{template}.sql").render(values).strip()


def records(db: Connection, query: str) -> list[dict[str, Any]]:
    result = db.execute(query)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def scalar(db: Connection, query: str) -> Any:
    return db.execute(query).fetchall()[0][0]


def macro(template: str, name: str, /, *arguments: Any) -> str:
    """One macro of `sql/<template>.sql`, as an SQL expression."""
    return str(getattr(templates.get_template(f"{template}.sql").module, name)(*arguments))
