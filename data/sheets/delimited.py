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
from typing import Any, BinaryIO

from charset_normalizer import from_bytes

from ...spec.errors import InputError
from ..limits import MAX_LINE_BYTES
from .layout import HEAD_ROWS, count_filled, count_wanted, find_header

_DELIMITERS = ",;\t|"
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]  # the first that fits is the one
_PIECE_BYTES = 1 << 20

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    above: list[list[str]]  # the rows above the header
    header: list[str]


def sniff(file: Path, wanted: Collection[str]) -> Dialect:
    with _open(file) as stream:
        head = next(_pieces(stream), b"")
    text = head.decode(_encoding(file, head), errors="ignore")
    if "\0" in text:
        raise _not_text(file)
    if not text.strip(_DELIMITERS + " \r\n"):
        raise InputError(f"{file} is empty.")
    return max((_try(text, mark, wanted) for mark in _DELIMITERS), key=lambda fit: fit[0])[1]


def numbered_rows(file: Path, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """The rows below the header, each with the line of the file on which it starts."""
    with _open(file) as stream:
        encoding = _encoding(file, next((p for p in _pieces(stream) if not p.isascii()), b""))
        stream.seek(0)
        text = io.TextIOWrapper(stream, encoding, newline="")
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


def _try(text: str, delimiter: str, wanted: Collection[str]) -> tuple[tuple[int, ...], Dialect]:
    """How well the text splits at `delimiter`, and the dialect that follows from it."""
    lines = _unpadded(io.StringIO(text, newline=""), delimiter)
    rows = list(islice(csv.reader(lines, delimiter=delimiter), HEAD_ROWS))
    start = find_header(rows, wanted)
    header = rows[start]
    even = sum(len(row) == len(header) for row in rows[start:])
    fit = (count_wanted(header, wanted), count_filled(header) > 1, even, len(header))
    return fit, Dialect(delimiter, rows[:start], header)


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
    except UnicodeDecodeError:
        raise _not_text(file) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{file} is damaged or cut short ({error}). Export it again.") from None


def _pieces(stream: BinaryIO) -> Iterator[bytes]:
    while piece := stream.read(_PIECE_BYTES):
        while piece[-1] >= 0x80 and (rest_of_character := stream.read(2)):
            piece += rest_of_character
        yield piece


def _encoding(file: Path, data: bytes) -> str:
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False)
    if not matches:
        raise _not_text(file)
    encoding = min((match.encoding for match in matches), key=_ENCODINGS.index)
    return encoding.replace("utf_8", "utf_8_sig")


def _not_text(file: Path) -> InputError:
    return InputError(
        f"{file} is not a table in UTF-8, UTF-16 or Windows-1252 text. Save it as CSV (UTF-8), "
        ".xlsx or .parquet."
    )
