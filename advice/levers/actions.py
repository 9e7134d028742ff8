"""Levers: the columns that the business can change, the values they may take, and the actions."""

import csv
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...bundle.bundle import Bundle
from ...bundle.figures import cell_text
from ...bundle.manifest import Manifest
from ...bundle.naming import label_of
from ...data.formats.casts import value_sql
from ...spec.errors import InputError, find_column, nearest
from ...sql.engine import Connection, literal, scalar
from ..explain.dependence import commonest
from ..explain.probe import with_column
from .assumptions import Assumption
from .change import Change

CAVEAT = (
    "Effects learnt from observed data are associations, and need not be causes. "
    "Try a change on a random part of the rows before you rely on it."
)
MAX_ACTIONS = 500
MOST_LEVELS = 20  # of a lever that is named without values
FEW_NUMBERS = 12
TYPICAL_SHARES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])

# From each lever that it sets to a value, a `Change` or an `Assumption`. Empty: doing nothing.
Action = dict[str, Any]


def read_changes(bundle: Bundle, flags: Sequence[str]) -> Action:
    """From `COL=-10%` or `COL=+5`."""
    action = {}
    for column, text in _assignments(bundle.manifest, flags).items():
        change = Change.read(text or "")
        if bundle.recipe.inputs[column].kind != "number" or not change:
            raise InputError(
                f"--change takes a column of numbers and a signed amount: {column}=-10% or "
                f"{column}=+5. --set gives every row the same value."
            )
        action[column] = change
    return action


def read_settings(db: Connection, bundle: Bundle, past: pa.Table, flags: Sequence[str]) -> Action:
    """From `COL=VALUE`. `past` holds training rows."""
    action = {}
    for column, text in _assignments(bundle.manifest, flags).items():
        if text is None:
            raise InputError(f"Give {column!r} a value: --set {column}=VALUE.")
        action[column] = _read_value(db, bundle, past, column, text)
        if isinstance(action[column], Change):
            raise InputError(
                f"--set gives every row the same {column!r}, as a plain number. To move each "
                f"row's own, use --change {column}={text}."
            )
    return action


def read_levers(
    db: Connection, bundle: Bundle, past: pa.Table, flags: Sequence[str]
) -> dict[str, list[Any]]:
    """From `COL=V1,V2` or `COL`; without any, the levers that the model was trained with."""
    flags = flags or bundle.manifest.config.levers
    if not flags:
        raise InputError(
            "Name what may be changed: --lever COL=V1,V2, or `levers` when training. For an "
            "action that the data does not hold, use --assume NAME=-30%."
        )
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
    for column, setting in action.items():
        typed = with_column(typed, column, moved(typed[column], setting))
    return typed


def moved(values: pa.Array | pa.ChunkedArray, setting: Any) -> pa.Array:
    if isinstance(setting, Change):
        return pa.array(setting.of(values.to_numpy(zero_copy_only=False)), from_pandas=True)
    value = 1 if isinstance(setting, Assumption) else setting
    return pa.repeat(pa.scalar(value, values.type), len(values))


def stays(before: pa.ChunkedArray, after: pa.ChunkedArray) -> np.ndarray:
    """A change leaves a blank as it is."""
    return np.asarray(pc.coalesce(pc.equal(before, after), after.is_null()).to_numpy())


def as_given(action: Action) -> dict[str, Any]:
    """For JSON."""
    changes = {name: str(one) for name, one in action.items() if isinstance(one, Change)}
    assumed = {name: 1 for name, one in action.items() if isinstance(one, Assumption)}
    return action | changes | assumed


def describe(bundle: Bundle, action: Action) -> str:
    def words(label: str, setting: Any) -> str:
        if isinstance(setting, Assumption):
            return label
        return f"{label}{' ' if isinstance(setting, Change) else '='}{value_text(setting)}"

    return ", ".join(words(label_of(bundle, name), one) for name, one in action.items())


def value_text(value: Any) -> str:
    return cell_text(value, "blank", digits=12)  # a computed setting has noise beyond those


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
    derived = [*config.expressions, *config.history, *manifest.recipe.event_columns]
    column = find_column(name, [*manifest.dataset.formats, *derived], "lever")
    if column == manifest.dataset.target.column:
        raise InputError(f"{column!r} is what the model predicts, so it cannot be set.")
    if column in manifest.recipe.event_columns:
        raise InputError(f"{column!r} is worked out from events. Try others with --events.")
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
    if format.kind == "number" and "%" in text:
        low, high = (end.as_py() or 0 for end in pc.min_max(past[column]).values())
        # A signed percentage is a value only where the data has such ones, as in a growth rate.
        if (format.is_bare or low >= 0) and (change := Change.read(text)):
            return change
        if format.is_bare and value is not None and not low <= value <= high:
            raise InputError(
                f"{column!r} holds plain numbers from {value_text(low)} to {value_text(high)}, so "
                f"{text!r} is unclear. Write a plain number, or a signed change such as -10%."
            )
    if format.kind in ("number", "date"):
        if value is None:
            raise InputError(f"{column!r} holds {format.kind}s, and {text!r} is not one.")
        return value
    listed = (f.levels for f in bundle.recipe.features if f.name == column)
    levels = next(listed, None) or pc.unique(past[column].drop_null()).to_pylist()
    if value not in levels:
        raise InputError(f"{column!r} was never {text!r} in training. {nearest(text, levels)}")
    return value


def _typical_values(column: pa.ChunkedArray) -> list[Any]:
    """Values that really occurred: the commonest levels, or numbers over the quantiles."""
    known = column.drop_null().combine_chunks().sort()
    if pa.types.is_string(known.type):
        return commonest(known, MOST_LEVELS).to_pylist()
    if len(pc.unique(known)) > FEW_NUMBERS:
        known = known.take((TYPICAL_SHARES * len(known)).astype(int))
    return pc.unique(known).to_pylist()
