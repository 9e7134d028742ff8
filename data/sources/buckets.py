"""Files in an object store. They are copied whole, and read or written as local ones are."""

import glob
import re
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from pyarrow import ArrowException, fs

from ...spec.addresses import secrets_in
from ...spec.errors import InputError, UnavailableError
from .locations import expand, in_folder

_PASSING = re.compile("NETWORK_CONNECTION|SLOW_DOWN|INTERNAL|UNAVAILABLE|TIMEOUT|DEADLINE")


def download(location: str, folder: Path) -> str:
    """Copies the files of a key, a prefix or a glob. Gives what stands for it within `folder`."""
    with _store(location) as (store, root, key):
        found = store.get_file_info(f"{root}/{key}".rstrip("/"))
        if found.is_file:
            keys = [key]
        else:
            start = re.sub(r"/?[^/]*[*?[].*", "", key)
            listing = fs.FileSelector(f"{root}/{start}".rstrip("/"), True, recursive=True)
            files = [one.path for one in store.get_file_info(listing) if one.is_file]
            keys = [k for file in files if _covers(key, k := file.removeprefix(f"{root}/"))]
        if not keys:
            raise InputError(f"There is no data file at {location}.")
        for one in keys:
            if ".." in PurePosixPath(one).parts or one.startswith("/"):
                raise InputError(f"The key {one!r} in {location} is no file's name. Rename it.")
            (folder / one).parent.mkdir(parents=True, exist_ok=True)
            fs.copy_files(f"{root}/{one}", folder / one, source_filesystem=store)
    return str(folder / key)


def upload(file: Path, location: str) -> None:
    """A store shows an object only once it is whole."""
    with _store(location) as (store, root, key):
        fs.copy_files(file, f"{root}/{key}", destination_filesystem=store)


def stamp(location: str) -> str:
    with _store(location) as (store, root, key):
        found = store.get_file_info(f"{root}/{key}")
    return f"{found.mtime_ns} {found.size}" if found.is_file else ""


def reads(source: str, location: str) -> bool:
    """Whether reading `source` takes in the file at `location`."""
    (bucket, pattern), (other, key) = _split(source), _split(location)
    return bucket == other and _covers(pattern, key)


def _covers(pattern: str, key: str) -> bool:
    if pattern == key or in_folder(Path(key), Path(pattern)):
        return True
    if "**" in pattern:
        return fnmatchcase(key, pattern.replace("**/", "*"))
    return glob.has_magic(pattern) and PurePosixPath("/", key).match(f"/{pattern}")


def _split(location: str) -> tuple[str, str]:
    """The bucket's URL, and the key as it is: it may hold spaces, or a glob's question mark."""
    scheme, _, rest = expand(location).partition("://")
    bucket, _, key = rest.partition("/")
    return f"{scheme}://{bucket}", key.strip("/")


@contextmanager
def _store(location: str) -> Iterator[tuple[fs.FileSystem, str, str]]:
    bucket, key = _split(location)
    try:
        store, root = fs.FileSystem.from_uri(bucket)
        yield store, root, key
    except (OSError, ArrowException) as error:
        # Arrow repeats a URL that it cannot parse.
        cause = str(error).splitlines()[0].replace(bucket, "the URL")
        for secret in secrets_in(bucket):
            cause = cause.replace(secret, "***")
        if _PASSING.search(cause) or "No space left" in cause:
            raise UnavailableError(f"The store of {location} does not answer: {cause}") from None
        raise InputError(f"The store of {location} refused: {cause}") from None
