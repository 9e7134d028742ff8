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
from itertools import filterfalse, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, BinaryIO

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
_NOT_TEXT = (
    "is not a table in the encoding that was tried. If it is text, set `encoding` (--encoding) to "
    "its own, such as cp1250. Or save it as CSV (UTF-8), .xlsx or .parquet."
)

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@dataclass(frozen=True)
class Dialect:
    encoding: str
    delimiter: str
    above: list[list[str]]  # the rows above the header
    header: list[str]


def sniff(file: Path, source: Source, wanted: Collection[str]) -> Dialect:
    with _open(file) as stream:
        encoding = source.encoding or _encoding(stream, source.trained_encoding)
        stream.seek(0)
        text = stream.read(_PIECE_BYTES).decode(encoding, errors="ignore").removeprefix("\ufeff")
    if "\0" in text:
        raise InputError(f"{file} {_NOT_TEXT}")
    if not text.strip(_DELIMITERS + " \r\n"):
        raise InputError(f"{file} is empty.")
    return max((_try(text, mark, encoding, wanted) for mark in _DELIMITERS), key=itemgetter(0))[1]


def _encoding(stream: BinaryIO, trained: str | None) -> str:
    pieces = iter(lambda: stream.read(_PIECE_BYTES) + stream.readline(_PIECE_BYTES), b"")
    lines = next(filterfalse(bytes.isascii, pieces), b"").splitlines(keepends=True)
    # Each wording once: a table repeats a few words among many digits, which would drown them.
    sample = b"".join({line.translate(None, _ASCII): line for line in lines}.values())
    among, otherwise = (_UNICODE, trained) if trained else (_UNICODE + _LEGACY, "utf-8")
    found = chardet.detect(sample, include_encodings=among, no_match_encoding=None)
    return (found["encoding"] or otherwise).lower()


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


def _try(text: str, delimiter: str, encoding: str, wanted: Collection[str]) -> tuple[Any, Dialect]:
    """How well the text splits at `delimiter`, and the dialect that follows from it."""
    lines = _unpadded(io.StringIO(text, newline=""), delimiter)
    rows = list(islice(csv.reader(lines, delimiter=delimiter), HEAD_ROWS))
    start = find_header(rows, wanted)
    header = rows[start]
    even = sum(len(row) == len(header) for row in rows[start:])
    fit = (count_wanted(header, wanted), count_filled(header) > 1, even, len(header))
    return fit, Dialect(encoding, delimiter, rows[:start], header)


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
        raise InputError(f"{file} {_NOT_TEXT}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{file} is damaged or cut short ({error}). Export it again.") from None
