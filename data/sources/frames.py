"""Loads Python values: a pandas DataFrame, or the rows that a database driver returns."""

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ...spec.errors import InputError
from ...spec.table import ColumnFormat
from ...sql.engine import Connection
from .cells import Cells, places, store

if TYPE_CHECKING:
    import pandas as pd


def frame_cells(
    db: Connection, table: str, frame: "pd.DataFrame", formats: Mapping[str, ColumnFormat]
) -> Cells:
    return arrow_cells(db, table, *frame_columns(frame, formats))


def frame_columns(
    frame: "pd.DataFrame", formats: Mapping[str, ColumnFormat]
) -> tuple[list[Any], list[str]]:
    """The arrays and the header. `formats` says which columns the model reads as numbers."""
    if not len(frame.columns):
        raise InputError("The DataFrame has no columns.")
    numbers = {name for name, format in formats.items() if format.kind == "number"}
    arrays = [to_array(values, str(name).strip() in numbers) for name, values in frame.items()]
    return arrays, [str(name) for name in frame.columns]


def arrow_cells(db: Connection, table: str, arrays: list[Any], header: list[str]) -> Cells:
    db.register("_sf_arrow", pa.table(arrays, names=places(len(header))))
    try:
        return store(db, table, "from _sf_arrow", header)
    finally:
        db.unregister("_sf_arrow")


def to_array(values: Iterable[Any], is_number: bool = False) -> Any:
    """The values in their own type where they share one that DuckDB knows, else as text."""
    try:
        array = pa.array(values, from_pandas=True)
        if pa.types.is_dictionary(array.type):
            array = array.cast(array.type.value_type)
        if pa.types.is_float16(array.type):
            return array.cast(pa.float32())
        is_foreign = isinstance(array.type, pa.BaseExtensionType | pa.Decimal256Type)
        if not (array.type.num_fields or is_foreign):
            return array
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    return pa.array([_text(value, is_number) for value in values], pa.string())


def _text(value: Any, is_number: bool) -> str | None:
    import pandas as pd

    if isinstance(value, dict | list):
        return json.dumps(value, default=str)
    if pd.isna(value) is True:
        return None
    if isinstance(value, float):
        # With an exponent, 1.234 cannot be taken for a number with a thousands separator.
        return f"{value:.17e}" if is_number else str(value).removesuffix(".0")
    return str(value)
