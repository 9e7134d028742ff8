"""The user's own SQL expressions: which columns they read, and that they work row by row."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import duckdb
from pydantic import BaseModel

from ..spec.config import Config, Kind
from ..spec.errors import InputError, find_column
from ..sql.engine import Connection, literal, render, scalar
from ..sql.table import Table
from .formats.casts import is_date_type, is_number_type

_ACROSS_ROWS = {"WINDOW", "SUBQUERY", "STAR"}
_UNSTEADY = re.compile(
    r"random|uuid(v\d)?|gen_random_uuid|now|today|ago|nextval|unnest|unlist"
    r"|(get_)?(current_|local|transaction_)(local)?(date|time|timestamp)"
)


class Expression(BaseModel):
    sql: str
    kind: Kind
    columns: list[str]  # the source columns that it reads, also through other expressions


def columns_read(db: Connection, sql: str, known: Iterable[str], what: str) -> list[str]:
    """The columns in one row-by-row expression; anything else is refused, as `what`."""
    query = literal(f"select ({sql}\n)")
    tree = json.loads(scalar(db, f"select json_serialize_sql({query})"))
    if tree["error"]:
        raise InputError(f"{what} is not valid SQL: {tree['error_message']}.")
    statement, *others = (statement["node"] for statement in tree["statements"])
    is_one = not others and len(statement.get("select_list", [])) == 1
    if not is_one or statement["from_table"]["type"] != "EMPTY":
        raise InputError(f"{what} must be one SQL expression.")
    nodes = list(_nodes(statement["select_list"]))
    names = [node["column_names"][0] for node in nodes if node.get("class") == "COLUMN_REF"]
    calls = [node.get("function_name", "") for node in nodes]
    known = list(known)
    # `current_date` is parsed as a name, and a column may well be called `today`.
    calls += {name.casefold() for name in names} - {column.casefold() for column in known}
    if _ACROSS_ROWS & {node.get("class") for node in nodes} or any(map(_UNSTEADY.fullmatch, calls)):
        raise InputError(
            f"{what} must depend on its own row alone (no window, subquery, clock or chance), so "
            "that a row always scores the same. For earlier outcomes, use a `history` feature."
        )
    lambdas = [node["lhs"] for node in nodes if node.get("class") == "LAMBDA"]
    local = {node["column_names"][0] for node in _nodes(lambdas) if "column_names" in node}
    try:
        return list(dict.fromkeys(find_column(n, known) for n in names if n not in local))
    except InputError as error:
        raise InputError(f"{what}: {error}") from None


def type_of(source: Table, sql: str, what: str) -> str:
    try:
        # Beside `*`, an aggregate fails to bind.
        return str(
            source.db.execute(f"describe select *, ({sql}\n) from {source}").fetchall()[-1][1]
        )
    except duckdb.Error as error:
        raise InputError(f"{what} does not work: {str(error).splitlines()[0]}") from None


def with_expressions(relation: str, expressions: dict[str, Expression]) -> str:
    if not expressions:
        return relation
    return f"({render('features/expressions', source=relation, expressions=expressions)})"


def read_expressions(typed: Table, config: Config, columns: Iterable[str]) -> dict[str, Expression]:
    sources = {column: [column] for column in columns}
    taken = [name.casefold() for name in (*sources, *config.expressions, *config.history)]
    for name in (*config.expressions, *config.history):
        if taken.count(name.casefold()) > 1:
            raise InputError(f"The feature {name!r} has the name of another column. Rename it.")
    expressions: dict[str, Expression] = {}
    for name, sql in config.expressions.items():
        what = f"The expression {name!r}"
        read = [c for direct in columns_read(typed.db, sql, sources, what) for c in sources[direct]]
        if config.target in read:
            raise InputError(f"{what} reads the target, which is unknown when a row is scored.")
        sources[name] = list(dict.fromkeys(read))
        kind = _kind(type_of(Table(typed.db, with_expressions(str(typed), expressions)), sql, what))
        expressions[name] = Expression(sql=sql, kind=kind, columns=sources[name])
    return expressions


def _kind(sql_type: str) -> Kind:
    if is_date_type(sql_type):
        return "date"
    return "number" if is_number_type(sql_type) else "category"


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from _nodes(child)
