"""From any source to a table of every cell as it was written."""

import json
import shutil
import tempfile
import uuid
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import duckdb

from ...spec.config import Source
from ...spec.errors import InputError, find_column, nearest
from ...spec.table import ROW, Alert
from ...sql.engine import Connection, ident, literal, render, scalar
from ...sql.table import Table
from ..formats.casts import typed_query
from ..formats.inference import learn_formats
from ..formats.survey import survey
from ..sheets.grid import delimited_part
from ..sheets.layout import column_names
from .locations import exact_pattern, files_of, form_of, is_url, partitions_of
from .parts import Cells, counted, parquet_part, refusing, store


def open_source(db: Connection, source: Source, wanted: Collection[str], table: str) -> Cells:
    """`wanted` are columns to expect, which tell the header from a title. Cells go in `table`."""
    if is_url(source.data):
        from .database import database_part

        return database_part(db, table, source)
    parts = {}
    for index, file in enumerate(files_of(source.data)):
        part = parts[file] = _file_part(db, f"{table}_{index}", file, source, wanted)
        for name, value in partitions_of(file, source.data).items():
            if name not in part.header:
                part.header.append(name)
                part.columns.append(literal(value))
    return next(iter(parts.values())) if len(parts) == 1 else _stacked(db, table, parts)


def stored_part(db: Connection, table: str, part: Cells) -> Cells:
    """A copy of our own, so that a file that is rewritten during the run cannot change it."""
    if part.is_stored:
        return part
    if part.file:
        # Parquet is as quick to read again as a table, and takes no memory.
        folder = Path(scalar(db, "select current_setting('temp_directory')"))
        folder.mkdir(parents=True, exist_ok=True)
        file = shutil.copyfile(part.file, folder / f"{uuid.uuid4().hex}.parquet")
        return replace(part, relation=parquet_part(db, file).relation)
    with refusing("The data cannot be read"):
        copy = store(
            db, table, f"select {', '.join(part.columns)} from {part.relation}", part.header
        )
    copy.alerts = part.alerts
    return copy


def name_columns(db: Connection, part: Cells, view: str) -> tuple[Table, list[str]]:
    """A view of the cells, with the row number and each column under its own name; the names."""
    names = column_names(part.header)
    columns = (f"{sql} as {ident(name)}" for sql, name in zip(part.columns, names, strict=True))
    cells, row = Table(db, part.relation), part.row or "row_number() over () - 1"
    query = f"select {row} as {ROW}, {', '.join(columns)} from {cells}"
    return cells.create("view", view, query), names


def _file_part(
    db: Connection, table: str, file: Path, source: Source, wanted: Collection[str]
) -> Cells:
    match form_of(file):
        case "parquet":
            return parquet_part(db, file)
        case "workbook":
            from ..sheets.workbook import workbook_part

            return workbook_part(db, table, file, source.sheet, wanted)
        case "json":
            return _json_part(db, table, file)
        case "duckdb":
            return _duckdb_part(db, table, file, source)
        case "sql":
            return _joined_part(db, table, file, source)
    return delimited_part(db, table, file, wanted)


def _stacked(db: Connection, table: str, parts: dict[Path, Cells]) -> Cells:
    """Several files as one table, with their columns matched by name."""
    cells = {
        file: dict(zip(column_names(part.header), part.columns, strict=True))
        for file, part in parts.items()
    }
    names: dict[str, str] = {}
    alerts = [
        alert.model_copy(update={"message": f"{file.name}: {alert.message}"})
        for file, part in parts.items()
        for alert in part.alerts
    ]
    selects = []
    for file, part in parts.items():
        named = (
            f"{sql} as {ident(names.setdefault(name.casefold(), name))}"
            for name, sql in cells[file].items()
        )
        selects.append(f"select {', '.join(named)} from {part.relation}")
    files_with = Counter(name.casefold() for columns in cells.values() for name in columns)
    for key, name in names.items():
        if lacking := len(parts) - files_with[key]:
            message = f"{name!r} is not in {counted(lacking, 'file')}, and is blank in their rows."
            alerts.append(Alert(kind="reading", columns=[name], message=message))
    db.execute(f"set max_expression_depth = {1000 + 2 * len(parts)}")
    return Cells(
        f"({' union all by name '.join(selects)})",
        [ident(name) for name in names.values()],
        list(names.values()),
        row=None,
        is_stored=False,
        alerts=alerts,
        may_use_decimal_comma=any(part.may_use_decimal_comma for part in parts.values()),
    )


def _json_part(db: Connection, table: str, file: Path) -> Cells:
    """Numbers keep their type. All else is text, as DuckDB would guess at dates."""
    with refusing(f"{file} is not JSON Lines with one object for each row"):
        objects = f"read_json_objects({literal(exact_pattern(file))}, hive_partitioning = false)"
        db.execute(f"create or replace table {table} as select json from {objects}")
        types = dict(db.execute(render("reading/json_keys", table=table)).fetchall())
        if not types:
            raise InputError(f"{file} is not JSON Lines with one object for each row.")
        column_names(list(types))
        paths = ["/" + key.replace("~", "~0").replace("/", "~1") for key in types]
        cells = ", ".join(f"cells[{i}]::{kind}" for i, kind in enumerate(types.values(), start=1))
        rows = f"select json_extract_string(json, {literal(paths)}) as cells from {table}"
        return store(db, table, f"select {cells} from ({rows})", list(types))


def _duckdb_part(db: Connection, table: str, file: Path, source: Source) -> Cells:
    """Read on its own connection, so that the query sees the file's tables and none of ours."""
    settings: dict = {"autoinstall_known_extensions": False}
    with (
        refusing(f"{file} cannot be read"),
        tempfile.TemporaryDirectory(prefix="stratafit-") as folder,
        duckdb.connect(config=settings) as other,
    ):
        other.execute(f"attach {literal(file)} as source (read_only); use source")
        other.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
        rows = other.sql(_one_select(other, source.query or _table_query(other, file, source)))
        copy = Path(folder) / "rows.parquet"
        rows.write_parquet(str(copy))
        return store(db, table, f"from {parquet_part(db, copy).relation}", rows.columns)


def _table_query(db: Connection, file: Path, source: Source) -> str:
    if source.table:
        return f"from {'.'.join(map(ident, source.table.split('.')))}"
    tables = [name for (name,) in db.execute("show tables").fetchall()]
    if len(tables) != 1:
        raise InputError(f"{file} needs a `table` or a `query`. {nearest('', tables)}")
    return f"from {ident(tables[0])}"


def _joined_part(db: Connection, table: str, file: Path, source: Source) -> Cells:
    inputs, alerts = [], []
    for index, (name, joined) in enumerate(source.sources.items()):
        query, found = _typed_source(db, f"{table}_{index}", name, joined)
        inputs.append(f"{ident(name)} as ({query})")
        alerts += [a.model_copy(update={"message": f"{name}: {a.message}"}) for a in found]
    with refusing(f"The query in {file} does not work"):
        query = _one_select(db, file.read_text(encoding="utf-8-sig", errors="replace"))
        # Joins and groups give their rows in no fixed order.
        order = "" if _is_ordered(db, query) else "order by all"
        ctes = f"with {', '.join(inputs)}" if inputs else ""
        part = store(db, table, f"{ctes} select * from ({query}\n) {order}")
    part.alerts = alerts
    return part


def _typed_source(db: Connection, table: str, name: str, source: Source) -> tuple[str, list[Alert]]:
    part = stored_part(db, table, open_source(db, source, source.columns, table))
    raw, names = name_columns(db, part, f"{table}_raw")
    settings = {find_column(key, names): value for key, value in source.columns.items()}
    cells = survey(raw, settings)
    formats, alerts = learn_formats(
        cells,
        part.may_use_decimal_comma,
        stored={},
        needed=names,
        section=f"sources.{name}.columns",
    )
    typed = typed_query(raw, cells.types, formats, cells.plain(formats))
    return f"select * exclude ({ROW}) from ({typed})", part.alerts + alerts


def _one_select(db: Connection, text: str) -> str:
    statements = db.extract_statements(text)
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise InputError("A query must be one SELECT statement.")
    ends = [place for place, _ in duckdb.tokenize(text) if text.encode()[place : place + 1] == b";"]
    return text.encode()[: ends[0]].decode() if ends else text


def _is_ordered(db: Connection, query: str) -> bool:
    tree = json.loads(scalar(db, f"select json_serialize_sql({literal(query)})"))
    modifiers = [
        m for statement in tree.get("statements", []) for m in statement["node"]["modifiers"]
    ]
    return any(modifier["type"] == "ORDER_MODIFIER" for modifier in modifiers)
