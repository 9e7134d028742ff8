"""The rows of a delimited text file: its encoding, its separator and its header."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import chardet

from ...spec.config import Source
from ...spec.errors import InputError
from ..limits import MAX_LINE_BYTES
from .layout import HEAD_ROWS, count_filled, count_wanted, find_header

_DELIMITERS = ",;\t|"
_UNICODE = ["utf-8", "utf-8-sig", "utf-16"]
_LEGACY = ["cp1252", "gb18030", "cp932", "cp949"]  # others would be taken for Western text
_ASCII = bytes(range(128))
_PIECE_BYTES = 1 << 20

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@dataclass(frozen=True)
class Dialect:
    encoding: str  # as far as the file's start shows
    delimiter: str
    above: list[list[str]]  # the rows above the header
    header: list[str]


def sniff(file: Path, source: Source, wanted: Collection[str]) -> Dialect:
    encoding = encoding_of(file, source, pieces=1)
    with _open(file) as stream:
        text = stream.read(_PIECE_BYTES).decode(encoding, errors="ignore").removeprefix("\ufeff")
    if "\0" in text:
        raise _not_text(file)
    if not text.strip(_DELIMITERS + " \r\n"):
        raise InputError(f"{file} is empty.")
    fits = (_try(text, mark, wanted) for mark in _DELIMITERS)
    return Dialect(encoding, *max(fits, key=lambda fit: fit[0])[1:])


def encoding_of(file: Path, source: Source, pieces: int | None = None) -> str:
    if source.encoding:
        return source.encoding
    with _open(file) as stream:
        read = iter(lambda: stream.read(_PIECE_BYTES) + stream.readline(_PIECE_BYTES), b"")
        lines = next((p for p in islice(read, pieces) if not p.isascii()), b"").splitlines(True)
    # A table repeats a few words among many digits, which would drown them.
    sample = {line.translate(None, _ASCII): line for line in lines if not line.isascii()}
    known = _UNICODE if source.trained_encoding else _UNICODE + _LEGACY
    found = chardet.detect(
        b"".join(sample.values()),
        include_encodings=known,
        no_match_encoding=None,
        compat_names=False,
    )
    return found["encoding"] or source.trained_encoding or "utf-8"


def numbered_rows(file: Path, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """The rows below the header, each with the line of the file on which it starts."""
    with _open(file) as stream:
        text = io.TextIOWrapper(stream, dialect.encoding, newline="")
        lines = _unpadded(iter(partial(text.readline, 2 * MAX_LINE_BYTES), ""), dialect.delimiter)
        reader = csv.reader(lines, delimiter=dialect.delimiter, strict=True)
        line = 1
        try:
            for index, row in enumerate(reader):
                if index > len(dialect.above):
                    yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"Line {line:,} of {file} has a stray quote, or a cell of over "
                f"{MAX_LINE_BYTES:,} characters ({error}). Mend that line."
            ) from None


def is_gzip(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


def _try(text: str, delimiter: str, wanted: Collection[str]) -> tuple[Any, ...]:
    """How well the text splits at `delimiter`, and then the dialect that follows from it."""
    lines = _unpadded(io.StringIO(text, newline=""), delimiter)
    rows = list(islice(csv.reader(lines, delimiter=delimiter), HEAD_ROWS))
    start = find_header(rows, wanted)
    header = rows[start]
    even = sum(len(row) == len(header) for row in rows[start:])
    fit = (count_wanted(header, wanted), count_filled(header) > 1, even, len(header))
    return fit, delimiter, rows[:start], header


def _unpadded(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """Without the spaces around quoted cells, which the csv module would take for the cell."""
    edge = rf"[^{re.escape(delimiter)}\r\n]"
    quoted = re.compile(rf'(?<!{edge}) *+("(?:[^"]|"")*+") *+(?!{edge})')
    for line in lines:
        yield quoted.sub(r"\1", line) if ' "' in line or '" ' in line else line


@contextmanager
def _open(file: Path) -> Iterator[Any]:
    try:
        with gzip.open(file) if is_gzip(file) else file.open("rb") as stream:
            yield stream
    except UnicodeError:
        raise _not_text(file) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{file} is damaged or cut short ({error}). Export it again.") from None


def _not_text(file: Path) -> InputError:
    return InputError(
        f"{file} is not a table in the encoding that was tried. If it is text, set `encoding` "
        "(--encoding) to its own, such as cp1250. Or save it as CSV (UTF-8), .xlsx or .parquet."
    )
