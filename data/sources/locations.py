"""From what `data` or `output` says to the files or the database that it means."""

import glob
import os
import re
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from ...spec.addresses import BUCKETS, FRAME
from ...spec.errors import InputError

Form = Literal["delimited", "parquet", "workbook", "json", "duckdb", "sql"]

_FORMS: dict[str, Form] = {
    ".csv": "delimited", ".tsv": "delimited", ".parquet": "parquet", ".pq": "parquet",
    ".xlsx": "workbook", ".xlsm": "workbook", ".xls": "workbook", ".ods": "workbook",
    ".jsonl": "json", ".ndjson": "json", ".json": "json", ".duckdb": "duckdb", ".sql": "sql",
}  # fmt: skip
_VARIABLE = re.compile(r"\$\{(\w+)\}")


def expand(location: str) -> str:
    """`location` with each ${VARIABLE} filled in. The result may hold a secret: never show it."""

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise InputError(f"The environment variable {match[1]} is not set.")
        before, after = location[: match.start()], location[match.end() :]
        # In a bucket's key, day=${DAY} is a folder.
        is_setting = unquote(before).endswith(("=", "={")) and not before.startswith(BUCKETS)
        is_credential = "://" in before and ("@" in after or is_setting)
        return quote(os.environ[match[1]], safe="") if is_credential else os.environ[match[1]]

    return _VARIABLE.sub(value, location)


def is_local(location: str) -> bool:
    return not re.match(r"[\w+]+://", expand(location))


def is_bucket(location: str) -> bool:
    return expand(location).startswith(BUCKETS)


def is_database(location: str) -> bool:
    return not (is_local(location) or is_bucket(location) or location == FRAME)


def path_of(location: str) -> Path:
    return Path(expand(location)).expanduser()


def files_of(location: str) -> list[Path]:
    """The files of a path, a folder or a glob, by name."""
    path = path_of(location)
    if path.is_file():
        return [path]
    if path.is_dir():
        found = [file for file in path.rglob("*") if in_folder(file, path)]
    elif glob.has_magic(str(path)):
        found = [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    else:
        raise InputError(f"There is no file {location}.")
    if files := sorted(file for file in found if file.is_file()):
        return files
    raise InputError(f"There is no data file in {location}.")


def in_folder(file: Path, folder: Path) -> bool:
    """Whether reading `folder` takes in `file`."""
    return (
        file.is_relative_to(folder)
        and _FORMS.get(_suffix(file)) not in (None, "duckdb", "sql")
        and not any(part.startswith((".", "_", "~$")) for part in file.relative_to(folder).parts)
    )


def partitions(file: Path, location: str) -> dict[str, str]:
    """The values in the names of `column=value` folders between a source's folder and its file."""
    folders = file.parent.parts
    given = path_of(location).parts
    found = [name.split("=", 1) for name in folders if "=" in name and name not in given]
    return {key: unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in found}


def form_of(file: Path) -> Form:
    try:
        with file.open("rb") as stream:
            start = stream.read(12)
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from None
    if not start:
        raise InputError(f"{file} is empty.")
    if start[8:] == b"DUCK":
        return "duckdb"
    if start.startswith(b"PAR1\x15"):
        return "parquet"
    return _FORMS.get(_suffix(file), "delimited")


def exact_pattern(file: Path) -> str:
    """DuckDB takes every path as a glob, and would read g1.csv for g[1].csv."""
    return glob.escape(str(file.absolute()))


def _suffix(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix
