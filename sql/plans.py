"""Running one query on one small table after another, without planning it each time.

For a few rows, planning takes five times as long as running. DuckDB plans a prepared statement
again whenever it scans a table, so here the rows come from a function instead.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import duckdb
import pyarrow as pa
from duckdb.func import PythonUDFType

from ..spec.table import ROW
from .engine import connect
from .table import Table

MOST_OBJECTS = 200  # functions and statements; then all are forgotten, to bound the memory

Plan = TypeVar("Plan")


class Plans:
    """A database of its own, for one thread at a time."""

    def __init__(self) -> None:
        self._spill = TemporaryDirectory()
        self._rows: list[pa.Array] = []
        self._open()

    def _open(self) -> None:
        self.db = connect(Path(self._spill.name))
        self._plans: dict[Hashable, Any] = {}
        self._objects = 0

    @contextmanager
    def over(self, rows: pa.Table, key: Hashable, plan: Callable[[Table], Plan]) -> Iterator[Plan]:
        """What `plan` makes of a table that holds the numbered `rows` within the block.

        It is called once for each `key` and schema, so it must not look at the values.
        """
        numbered = rows.append_column(ROW, pa.arange(0, len(rows)))
        columns = [column.combine_chunks() for column in numbered.columns]
        records = pa.StructArray.from_arrays(columns, numbered.column_names)
        self._rows.append(pa.LargeListArray.from_arrays([0, len(records)], records))
        try:
            if (known := (key, records.type)) not in self._plans:
                if self._objects >= MOST_OBJECTS:
                    self._open()
                self._plans[known] = plan(self._source())
            yield self._plans[known]
        finally:
            self._rows.clear()

    def prepared(self, query: str) -> str:
        """A statement that gives what `query` gives."""
        name = self._name()
        self.db.execute(f"prepare {name} as {query}")
        return f"execute {name}"

    def _source(self) -> Table:
        name, rows = self._name(), self._rows
        self.db.create_function(
            name,
            lambda _: rows[0],
            [duckdb.sqltype("integer")],
            self.db.from_arrow(pa.table({"rows": rows[0]})).types[0],
            type=PythonUDFType.ARROW,
            side_effects=True,  # or the first rows would become a constant of the plan
        )
        return Table(self.db, name).create(
            "view", name, f"select unnest({name}(0), max_depth := 2)"
        )

    def _name(self) -> str:
        self._objects += 1
        return f"_sf_plan{self._objects}"
