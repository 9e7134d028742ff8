"""Writes scored rows: whole or not at all, and never over their own input."""

import csv
import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from ..spec.config import Source, without_password
from ..spec.errors import InputError, UnavailableError
from ..spec.home import replacing
from .sheets.layout import distinct_names
from .sources.locations import (
    expand,
    files_of,
    in_folder,
    is_bucket,
    is_database,
    is_local,
    path_of,
)

_FORMULA_START = r"^(\s*[-+=@]|[\t\r])"
_PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def write_rows(
    batches: pa.RecordBatchReader, destination: str, source: Source | None, table: str | None = None
) -> None:
    """To a .csv or .parquet file, or to the end of `table` in the database at a URL."""
    check_destination(destination, source, table)
    if is_database(destination):
        if not table:
            raise InputError("To write to a database, name the table as `output_table`.")
        from .sources.appending import append_rows

        append_rows(batches, destination, table)
        return
    write = _write_csv if path_of(destination).suffix.lower() == ".csv" else _write_parquet
    try:
        with _draft_of(destination) as draft:
            write(batches, draft)
    except PermissionError:
        raise InputError(f"There is no permission to write {destination}.") from None
    except OSError as error:
        raise UnavailableError(f"{destination} could not be written: {error}.") from None


@contextmanager
def _draft_of(destination: str) -> Iterator[Path]:
    if is_local(destination):
        # Through a link, the file that it points to is replaced.
        with replacing(path_of(destination).resolve()) as draft:
            yield draft
        return
    from .sources.buckets import upload

    with tempfile.TemporaryDirectory(prefix="stratafit-") as folder:
        yield Path(folder, "rows")
        upload(Path(folder, "rows"), destination)


def file_stamp(destination: str) -> str:
    """It changes when the file does."""
    if is_bucket(destination):
        from .sources.buckets import stamp

        return stamp(destination)
    path = path_of(destination)
    return str(path.stat().st_mtime_ns) if path.exists() else ""


def check_destination(destination: str, source: Source | None, table: str | None = None) -> None:
    inputs = list(_with_joined(source)) if source else []
    if is_database(without_password(destination)):
        if table and (expand(destination), table) in [(expand(s.data), s.table) for s in inputs]:
            raise InputError(f"The table {table!r} is the input. Write to another table.")
        return
    path = path_of(destination)
    if path.suffix.lower() not in (".csv", ".parquet") or path.is_dir():
        raise InputError(f"The output {destination} must be a .csv or .parquet file.")
    if is_local(destination) and not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write {path.name} in.")
    if any(_reads(one, destination) for one in inputs):
        raise InputError(
            f"The output {destination} is, or would be, part of the input. Choose another."
        )


def for_destination(
    added: pa.RecordBatch, destination: str, now: datetime | None = None
) -> pa.RecordBatch:
    """A table that is appended to needs the time; a CSV file must hold no formula of ours."""
    if is_database(destination):
        return _for_table(added, now or datetime.now(UTC))
    if destination.lower().endswith(".parquet"):
        return added
    columns = [safe_text(c) if pa.types.is_string(c.type) else c for c in added.columns]
    return pa.RecordBatch.from_arrays(columns, names=added.schema.names)


def _for_table(added: pa.RecordBatch, now: datetime) -> pa.RecordBatch:
    """The same columns, whichever algorithm and terms the version has."""
    columns = dict(zip(added.schema.names, added.columns, strict=True))
    terms = {
        name.removeprefix("contribution_"): pc.if_else(pc.is_finite(values), values, None)
        for name, values in columns.items()
        if name.startswith("contribution_")
    }
    kept = {name: cells for name, cells in columns.items() if not name.startswith("contribution_")}
    kept.setdefault("prediction_spread", pa.nulls(len(added), pa.float64()))
    if "baseline" in columns:
        kept["contributions"] = (
            pa.record_batch(terms).to_struct_array() if terms else pa.repeat("{}", len(added))
        )
    return pa.RecordBatch.from_pydict(kept | {"scored_at": pa.repeat(now, len(added))})


def safe_text(text: Any) -> Any:
    """Our own text for a CSV file, behind an apostrophe where a spreadsheet would run it."""
    if pa.types.is_dictionary(text.type):
        text = text.cast(text.type.value_type)
    is_formula = pc.and_not(
        pc.match_substring_regex(text, _FORMULA_START),
        pc.match_substring_regex(text, _PLAIN_NUMBER),
    )
    return pc.if_else(is_formula, pc.binary_replace_slice(text, 0, 0, "'"), text)


def _with_joined(source: Source) -> Iterator[Source]:
    yield source
    for joined in source.sources.values():
        yield from _with_joined(joined)


def _reads(source: Source, destination: str) -> bool:
    """Whether the file is an input now, or would be one on the next run."""
    if is_bucket(source.data) and is_bucket(destination):
        from .sources.buckets import reads

        return reads(source.data, destination)
    if not (is_local(source.data) and is_local(destination)):
        return False
    path = path_of(destination)
    if path.exists() and any(path.samefile(file) for file in files_of(source.data)):
        return True
    given, path = path_of(source.data).resolve(), path.resolve()
    if given.exists():
        return given.is_dir() and in_folder(path, given)
    if "**" in given.parts:
        return fnmatch(str(path), str(given).replace("**/", "*"))
    return path.match(str(given))


def _write_parquet(batches: pa.RecordBatchReader, path: Path) -> None:
    names = distinct_names(batches.schema.names)
    schema = pa.schema(zip(names, batches.schema.types, strict=True))
    # Trying a dictionary on measurements and scores costs time, and saves nothing.
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(path, schema, use_dictionary=repeating) as writer:
        for batch in batches:
            writer.write_batch(batch.rename_columns(names))


def _write_csv(batches: pa.RecordBatchReader, path: Path) -> None:
    header = io.StringIO()
    csv.writer(header).writerow(batches.schema.names)
    with path.open("wb") as file:
        file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
        for batch in batches:
            cells = pa.record_batch(list(map(_printable, batch.columns)), batch.schema.names)
            try:
                file.write(_csv_lines(cells, "none"))
            except pa.ArrowInvalid:  # some cell needs quotes, and Arrow quotes all text or none
                file.write(_csv_lines(cells, "needed"))


def _csv_lines(batch: pa.RecordBatch, quoting: str) -> pa.Buffer:
    lines = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
    pyarrow.csv.write_csv(batch, lines, options)
    return lines.getvalue()


def _printable(array: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(array.type):
        return pc.replace_substring_regex(array.cast(pa.string()), r"\.0+(Z?)$", r"\1")
    if array.type.num_fields or "binary" in str(array.type) or "interval" in str(array.type):
        return pa.array([None if v is None else str(v) for v in array.to_pylist()], pa.string())
    return array
