"""The rows of a delimited text file: its encoding, its separator and its header."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from charset_normalizer import from_bytes

from ..spec.errors import InputError
from .layout import HEAD_ROWS, count_filled, count_wanted, find_header
from .limits import MAX_LINE_BYTES

_DELIMITERS = ",;\t|"
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]  # the first that fits is the one
_HEAD_BYTES = 1 << 20

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    above: list[list[str]]  # the rows above the header
    header: list[str]


def sniff(file: Path, wanted: Collection[str]) -> Dialect:
    head = _read(file, _HEAD_BYTES)
    text = head.decode(_encoding(file, head), errors="ignore")
    if "\0" in text:
        raise _not_text(file)
    if not text.strip(_DELIMITERS + " \r\n"):
        raise InputError(f"{file} is empty.")
    return max((_try(text, mark, wanted) for mark in _DELIMITERS), key=lambda fit: fit[0])[1]


def numbered_rows(file: Path, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """The rows below the header, each with the line of the file on which it starts."""
    encoding = _encoding(file, _read(file))
    with io.TextIOWrapper(_open(file), encoding, newline="") as lines:
        reader = csv.reader(
            _unpadded(lines, dialect.delimiter), delimiter=dialect.delimiter, strict=True
        )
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


def _open(file: Path) -> gzip.GzipFile | io.BufferedReader:
    return gzip.GzipFile(file) if is_gzip(file) else file.open("rb")


def _read(file: Path, size: int = -1) -> bytes:
    try:
        with _open(file) as stream:
            data = stream.read(size)
            while data[-1:] >= b"\x80" and (rest_of_character := stream.read(2)):
                data += rest_of_character
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{file} is damaged or cut short ({error}). Export it again.") from None
    return data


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
