"""Opening DuckDB, and rendering the .sql files so that names and values stay text."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import duckdb
import jinja2

from ..spec.spelling import NARROW, WIDE

Connection = duckdb.DuckDBPyConnection

# DuckDB spills to disk past this, so that the models keep most of the memory.
MEMORY_LIMIT = "1200MB"
ENUM_SIZE = 250


def connect(folder: Path, file: str | None = None) -> Connection:
    """A database in memory, or in `file`, which spills into `folder`."""
    db = duckdb.connect(
        str(folder / file) if file else ":memory:",
        config={
            "autoinstall_known_extensions": False,
            # It turns a long IN list into a join, which gives the rows back in another order.
            "disabled_optimizers": "in_clause",
            "memory_limit": MEMORY_LIMIT,
            "temp_directory": str(folder / "spill"),
        },
    )
    db.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
    return db


def spill(db: Connection) -> None:
    """Large tables go to disk until they are next read, and the models get their memory."""
    with suppress(duckdb.OutOfMemoryException):  # what cannot be moved stays
        db.execute("set memory_limit = '300MB'")
    db.execute(f"set memory_limit = '{MEMORY_LIMIT}'")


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
        found = f"'{places}'::integer[]"
        branches.append(
            f"when {text} <= {literal(own[-1])} then ({found})[1 + {position(text, own)}]"
        )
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
