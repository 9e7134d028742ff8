"""The user's SQL for a row's value, its cost and its allowed moves: what each of them reads."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...bundle.bundle import Bundle
from ...data.expressions import columns_read
from ...spec.errors import InputError
from ...spec.table import ROW
from ...sql.engine import ident
from ...sql.table import Table

OLD = "_sf_old "  # before a name: its value before the action
_QUOTED = r'"(?:[^"]|"")*"'
# Texts, other quoted names and comments are matched only to be passed over.
_OLD_NAME = re.compile(
    rf"""(?:\bold|"old")\s*\.\s*(?P<name>{_QUOTED}|\w+)|'[^']*'|{_QUOTED}|--[^\n]*|/\*.*?\*/""",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class Formulas:
    value: str
    cost: str
    conditions: list[str]
    columns: list[str]  # those of the data that they read, spelt as in training
    cost_reads: list[str]


def read_formulas(
    raw: Table, bundle: Bundle, ours: list[str], value: str, cost: str, conditions: Sequence[str]
) -> Formulas:
    """`ours` are the names beside the data's own, which they hide."""
    trained = {name.casefold(): name for name in bundle.manifest.dataset.formats}
    hidden = {ROW, *map(str.casefold, ours)}
    names = [name for name in raw.types if name.casefold() not in hidden]
    known = {*ours, bundle.target.column, *(trained.get(name.casefold(), name) for name in names)}
    flagged = [("--value", value), ("--cost", cost), *(("--allow", sql) for sql in conditions)]
    each = [
        columns_read(raw.db, _with_old_as("", sql), sorted(known), flag) for flag, sql in flagged
    ]
    read = dict.fromkeys(column for columns in each for column in columns)
    if bundle.target.column in read and bundle.target.column not in ours:
        raise InputError(
            f"{bundle.target.column!r} is the target, which is unknown after an action. Use what "
            f"the model expects: {', '.join(ours)}."
        )
    value, cost, *conditions = (_with_old_as(OLD, sql) for _, sql in flagged)
    return Formulas(
        value, cost, conditions, [name for name in read if name not in ours], list(each[1])
    )


def _with_old_as(prefix: str, sql: str) -> str:
    def renamed(found: re.Match[str]) -> str:
        if not (name := found["name"]):
            return found[0]
        return ident(prefix + (name[1:-1].replace('""', '"') if name[0] == '"' else name))

    return _OLD_NAME.sub(renamed, sql)
