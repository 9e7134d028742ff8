"""From any source to a table of every cell as it was written."""

import json
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import duckdb

from ...spec.addresses import FRAME
from ...spec.config import Source
from ...spec.errors import InputError, find_column, nearest
from ...spec.table import ROW, Alert
from ...sql.engine import Connection, ident, literal, render, scalar, scratch
from ...sql.table import Table
from ..formats.casts import typed_query
from ..formats.inference import learn_formats
from ..formats.survey import survey
from ..sheets.grid import delimited_cells
from ..sheets.layout import column_names
from .cells import Cells, counted, noted, parquet_cells, prefixed, refusing, store
from .handles import held_frame
from .locations import exact_pattern, files_of, form_of, is_bucket, is_database, partitions, path_of

_TABLE_NAME = re.compile(r'"table_name":("(?:[^"\\]|\\.)*")')


def open_source(db: Connection, source: Source, wanted: Collection[str], table: str) -> Cells:
    """`wanted` are columns to expect, which tell the header from a title. Cells go in `table`."""
    if source.data == FRAME:
        from .frames import frame_cells

        return frame_cells(db, table, held_frame(), formats={})
    if is_bucket(source.data):
        from .buckets import download

        folder = scratch(db)
        local = source.model_copy(update={"data": download(source.data, folder)})
        try:
            return open_source(db, local, wanted, table)
        except InputError as error:
            raise InputError(f"{source.data}: {str(error).replace(f'{folder}/', '')}") from None
    if is_database(source.data):
        from .database import database_cells

        return database_cells(db, table, source)
    files = {}
    for index, file in enumerate(files_of(source.data)):
        cells = files[file] = _file_cells(db, f"{table}_{index}", file, source, wanted)
        for name, value in partitions(file, source.data).items():
            if name not in cells.header:
                cells.header.append(name)
                cells.columns.append(literal(value))
    return next(iter(files.values())) if len(files) == 1 else _stacked(db, table, files)


def open_copy(db: Connection, source: Source, wanted: Collection[str], table: str) -> Cells:
    """A copy of our own, so that a file that is rewritten during the run cannot change it."""
    cells = open_source(db, source, wanted, table)
    if cells.is_stored:
        return cells
    if cells.file:
        # Parquet is as quick to read again as a table, and takes no memory.
        file = shutil.copyfile(cells.file, scratch(db) / "rows.parquet")
        return replace(cells, table=parquet_cells(db, file).table)
    with refusing("The data cannot be read"):
        query = f"select {', '.join(cells.columns)} from {cells.table}"
        return replace(store(db, table, query, cells.header), alerts=cells.alerts)


def tables_named(source: Source) -> set[str]:
    """In lower case: what the query selects from, if `data` is a .sql file."""
    if is_database(source.data) or path_of(source.data).suffix.lower() != ".sql":
        return set()
    with tempfile.TemporaryDirectory(prefix="stratafit-") as folder, duckdb.connect() as db:
        data = source.data
        if is_bucket(data):
            from .buckets import download

            data = download(data, Path(folder))
        files = [file for file in files_of(data) if form_of(file) == "sql"]
        tree = "".join(_parsed(db, _query_in(file)) for file in files)
    return {json.loads(name).lower() for name in _TABLE_NAME.findall(tree)}


def _file_cells(
    db: Connection, table: str, file: Path, source: Source, wanted: Collection[str]
) -> Cells:
    match form_of(file):
        case "parquet":
            return parquet_cells(db, file)
        case "workbook":
            from ..sheets.workbook import workbook_cells

            return workbook_cells(db, table, file, source, wanted)
        case "json":
            return _json_cells(db, table, file)
        case "duckdb":
            return _duckdb_cells(db, table, file, source)
        case "sql":
            return _joined_cells(db, table, file, source)
    return delimited_cells(db, table, file, source, wanted)


def _stacked(db: Connection, table: str, files: dict[Path, Cells]) -> Cells:
    """Several files as one table, with their columns matched by name."""
    names: dict[str, str] = {}
    selects, alerts, files_with = [], [], Counter[str]()
    for file, cells in files.items():
        own = [names.setdefault(name.casefold(), name) for name in column_names(cells.header)]
        named = (f"{sql} as {ident(name)}" for sql, name in zip(cells.columns, own, strict=True))
        selects.append(f"select {', '.join(named)} from {cells.table}")
        files_with.update(own)
        alerts += prefixed(file.name, cells.alerts)
    for name, count in files_with.items():
        if lacking := len(files) - count:
            message = f"{name!r} is not in {counted(lacking, 'file')}, and is blank in their rows."
            alerts.append(noted(message, name))
    union, header = Table(db, f"({' union all by name '.join(selects)})"), list(names.values())
    stack = Cells(union, list(map(ident, header)), header, row=None, is_stored=False, alerts=alerts)
    stack.may_use_decimal_comma = any(cells.may_use_decimal_comma for cells in files.values())
    start = 0
    for cells in files.values() if any(cells.totals for cells in files.values()) else ():
        stack.totals += [start + row for row in cells.totals]
        start += cells.table.count()
    db.execute(f"set max_expression_depth = {1000 + 2 * len(files)}")
    return stack


def _json_cells(db: Connection, table: str, file: Path) -> Cells:
    """Numbers keep their type. All else is text, as DuckDB would guess at dates."""
    with refusing(problem := f"{file} is not JSON Lines with one object for each row"):
        objects = f"read_json_objects({literal(exact_pattern(file))}, hive_partitioning = false)"
        db.execute(f"create or replace table {table} as select json from {objects}")
        types = dict(db.execute(render("reading/json_keys", table=table)).fetchall())
        if not types:
            raise InputError(f"{problem}.")
        column_names(list(types))
        paths = ["/" + key.replace("~", "~0").replace("/", "~1") for key in types]
        typed = ", ".join(f"cells[{i}]::{kind}" for i, kind in enumerate(types.values(), start=1))
        rows = f"select json_extract_string(json, {literal(paths)}) as cells from {table}"
        return store(db, table, f"select {typed} from ({rows})", list(types))


def _duckdb_cells(db: Connection, table: str, file: Path, source: Source) -> Cells:
    """Read on its own connection, so that the query sees the file's tables and none of ours."""
    settings: dict = {"autoinstall_known_extensions": False}
    with refusing(f"{file} cannot be read"), duckdb.connect(config=settings) as other:
        other.execute(f"attach {literal(file)} as source (read_only); use source")
        other.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
        rows = other.sql(_one_select(other, source.query or _table_query(other, file, source)))
        if ROW in rows.columns:  # the warehouse's tables have it
            rows = rows.select(f"* exclude ({ROW})")
        rows.write_parquet(str(copy := scratch(db) / "rows.parquet"))
        return store(db, table, f"from {parquet_cells(db, copy).table}", rows.columns)


def _table_query(db: Connection, file: Path, source: Source) -> str:
    if source.table:
        return f"from {'.'.join(map(ident, source.table.split('.')))}"
    tables = [name for (name,) in db.execute("show tables").fetchall()]
    if len(tables) != 1:
        raise InputError(f"{file} needs a `table` or a `query`. {nearest('', tables)}")
    return f"from {ident(tables[0])}"


def _joined_cells(db: Connection, table: str, file: Path, source: Source) -> Cells:
    inputs, alerts = [], []
    for index, (name, joined) in enumerate(source.sources.items()):
        query, found = _typed_source(db, f"{table}_{index}", name, joined)
        inputs.append(f"{ident(name)} as ({query})")
        alerts += prefixed(name, found)
    with refusing(f"The query in {file} does not work"):
        query = _one_select(db, _query_in(file))
        # Joins and groups give their rows in no fixed order.
        statements = json.loads(_parsed(db, query)).get("statements", [])
        clauses = {clause["type"] for one in statements for clause in one["node"]["modifiers"]}
        order = "" if "ORDER_MODIFIER" in clauses else "order by all"
        ctes = f"with {', '.join(inputs)}" if inputs else ""
        return replace(store(db, table, f"{ctes} select * from ({query}\n) {order}"), alerts=alerts)


def _typed_source(db: Connection, table: str, name: str, source: Source) -> tuple[str, list[Alert]]:
    cells = open_copy(db, source, source.columns, table)
    raw, names = cells.named(f"{table}_raw"), column_names(cells.header)
    settings = {find_column(key, names): value for key, value in source.columns.items()}
    surveyed, section = survey(raw, settings), f"sources.{name}.columns"
    formats, alerts = learn_formats(
        surveyed, cells.may_use_decimal_comma, stored={}, needed=names, section=section
    )
    typed = typed_query(raw, surveyed.types, formats, surveyed.plain(formats))
    return f"select * exclude ({ROW}) from ({typed})", cells.alerts + alerts


def _query_in(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace")


def _parsed(db: Connection, query: str) -> str:
    """The syntax tree, as JSON."""
    return scalar(db, f"select json_serialize_sql({literal(query)})")


def _one_select(db: Connection, text: str) -> str:
    statements = db.extract_statements(text)
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise InputError("A query must be one SELECT statement.")
    ends = [place for place, _ in duckdb.tokenize(text) if text.encode()[place : place + 1] == b";"]
    return text.encode()[: ends[0]].decode() if ends else text
