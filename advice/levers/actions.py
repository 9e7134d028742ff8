"""Levers: the columns that the business can change, the values they may take, and the actions."""

import csv
import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...bundle.bundle import Bundle
from ...bundle.manifest import Manifest
from ...data.formats.casts import value_sql
from ...spec.errors import InputError, find_column, nearest
from ...sql.engine import Connection, literal, scalar
from ..explain.dependence import commonest
from ..explain.probe import with_column

CAVEAT = (
    "Effects learnt from observed data are associations, and need not be causes. "
    "Try a change on a random part of the rows before you rely on it."
)
MAX_ACTIONS = 500
MOST_LEVELS = 20  # of a lever that is named without values
FEW_NUMBERS = 12
TYPICAL_SHARES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])

Action = dict[str, Any]  # from each lever that it sets to the typed value; empty: doing nothing


@dataclass(frozen=True)
class Change:
    """From each row's own value."""

    amount: float
    is_percent: bool

    def __str__(self) -> str:
        return f"{self.amount:+.12g}{'%' * self.is_percent}"

    def of(self, values: pa.ChunkedArray) -> pa.ChunkedArray:
        if self.is_percent:
            return pc.multiply(values, 1 + self.amount / 100)
        return pc.add(values, self.amount)


def read_changes(bundle: Bundle, flags: Sequence[str]) -> Action:
    """From `COL=-10%` or `COL=+5`."""
    action = {}
    for column, text in _assignments(bundle.manifest, flags).items():
        written = re.fullmatch(r"\s*([-+](?:\d+\.?\d*|\.\d+))\s*(%?)\s*", text or "")
        if bundle.recipe.inputs[column].kind != "number" or not written:
            raise InputError(
                f"--change takes a column of numbers and a signed amount: {column}=-10% or "
                f"{column}=+5. --set gives every row the same value."
            )
        action[column] = Change(float(written[1]), bool(written[2]))
    return action


def read_settings(db: Connection, bundle: Bundle, past: pa.Table, flags: Sequence[str]) -> Action:
    """From `COL=VALUE`. `past` holds training rows."""
    action = {}
    for column, text in _assignments(bundle.manifest, flags).items():
        if text is None:
            raise InputError(f"Give {column!r} a value: --set {column}=VALUE.")
        if re.fullmatch(r"\s*[-+].*%\s*", text) and _is_positive(past[column]):
            raise InputError(f"--set gives {column!r} a value. Use --change {column}={text}.")
        action[column] = _read_value(db, bundle, past, column, text)
    return action


def read_levers(
    db: Connection, bundle: Bundle, past: pa.Table, flags: Sequence[str]
) -> dict[str, list[Any]]:
    """From `COL=V1,V2` or `COL`; without any, the levers that the model was trained with."""
    flags = flags or bundle.manifest.config.levers
    if not flags:
        raise InputError("Name what may be changed: --lever COL=V1,V2, or `levers` when training.")
    levers = {}
    for column, text in _assignments(bundle.manifest, flags).items():
        if text is None:
            levers[column] = _typical_values(past[column])
        else:
            cells = next(csv.reader([text], skipinitialspace=True)) or [""]
            values = (_read_value(db, bundle, past, column, cell) for cell in cells)
            levers[column] = list(dict.fromkeys(values))
    return levers


def actions_of(levers: dict[str, list[Any]]) -> list[Action]:
    """Each lever is left alone or set. Fewer changes come first, and so win a tie."""
    count = math.prod(len(values) + 1 for values in levers.values()) - 1
    if count > MAX_ACTIONS:
        raise InputError(
            f"These levers make {count:,} actions, and the limit is {MAX_ACTIONS}. Name fewer "
            "levers or values: --lever COL=V1,V2."
        )
    choices = [[None, *((name, value) for value in values)] for name, values in levers.items()]
    return sorted((dict(filter(None, picks)) for picks in itertools.product(*choices)), key=len)


def applied(typed: pa.Table, action: Action) -> pa.Table:
    for column, value in action.items():
        if isinstance(value, Change):
            values = value.of(typed[column])
        else:
            values = pa.repeat(pa.scalar(value, typed.field(column).type), len(typed))
        typed = with_column(typed, column, values)
    return typed


def describe(action: Action) -> str:
    return ", ".join(
        f"{column}={value:.12g}" if isinstance(value, float) else f"{column}={value}"
        for column, value in action.items()
    )


def _assignments(manifest: Manifest, flags: Sequence[str]) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    for flag in flags:
        # A column's own name may hold the sign.
        whole = [name for name in manifest.recipe.inputs if f"{flag}=".startswith(f"{name}=")]
        name = max(whole, key=len, default=flag.partition("=")[0])
        column = _lever_column(manifest, name)
        if column in found:
            raise InputError(f"{column!r} is named twice. Name it once.")
        found[column] = flag[len(name) + 1 :] if flag != name else None
    return found


def _lever_column(manifest: Manifest, name: str) -> str:
    config = manifest.config
    derived = [*config.expressions, *config.history]
    column = find_column(name, [*manifest.dataset.formats, *derived], "lever")
    if column == manifest.dataset.target.column:
        raise InputError(f"{column!r} is what the model predicts, so it cannot be set.")
    if column in derived:
        raise InputError(f"{column!r} is worked out from other columns. Set one of those.")
    if column not in manifest.recipe.inputs:
        why = manifest.excluded.get(column, "it does not vary").rstrip(".")
        raise InputError(
            f"The model does not use {column!r} ({why}), so setting it would change nothing. "
            f"To have it used, train with --lever {column}."
        )
    return column


def _read_value(db: Connection, bundle: Bundle, past: pa.Table, column: str, text: str) -> Any:
    format = bundle.recipe.inputs[column]
    value = scalar(db, f"select {value_sql(literal(text), 'VARCHAR', format)}")
    if format.kind in ("number", "date"):
        if value is None:
            raise InputError(f"{column!r} holds {format.kind}s, and {text!r} is not one.")
        return value
    listed = (f.levels for f in bundle.recipe.features if f.name == column)
    levels = next(listed, None) or pc.unique(past[column].drop_null()).to_pylist()
    if value not in levels:
        raise InputError(f"{column!r} was never {text!r} in training. {nearest(text, levels)}")
    return value


def _is_positive(column: pa.ChunkedArray) -> bool:
    return pa.types.is_floating(column.type) and (pc.min(column).as_py() or 0) > 0


def _typical_values(column: pa.ChunkedArray) -> list[Any]:
    """Values that really occurred: the commonest levels, or numbers over the quantiles."""
    known = column.drop_null().combine_chunks().sort()
    if pa.types.is_string(known.type):
        return commonest(known, MOST_LEVELS).to_pylist()
    if len(pc.unique(known)) > FEW_NUMBERS:
        known = known.take((TYPICAL_SHARES * len(known)).astype(int))
    return pc.unique(known).to_pylist()
