"""The one folder that holds all state, and the locks on it."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path

from .ledger import LEDGER, claim, made

WORKSPACE, DRAFT = ".stratafit", ".draft"  # the ends of those folders' names
PRIVATE = 0o700
# What a home holds beside the paths that it lists.
_UNLISTED = {LEDGER, "mlflow.db-wal", "mlflow.db-shm"}
_UNLISTED |= {"artifacts", "attempts", "cache", "prefect", "receipts", "snapshots", "work"}

log = logging.getLogger("stratafit")


def _configured_root() -> Path:
    return Path(os.environ.get("STRATAFIT_HOME") or ".stratafit").expanduser().resolve()


@dataclass(frozen=True)
class Home:
    root: Path = field(default_factory=_configured_root)

    @property
    def mlflow_db(self) -> Path:
        return self.root / "mlflow.db"

    @property
    def embedded_uri(self) -> str:
        return f"sqlite:///{self.mlflow_db}"

    @property
    def tracking_uri(self) -> str:
        uri = os.environ.get("MLFLOW_TRACKING_URI") or self.embedded_uri
        # The embedded store may be named by a relative path, or through a link.
        is_ours = Path(uri.removeprefix("sqlite:///")).resolve() == self.mlflow_db
        return self.embedded_uri if is_ours else uri

    @property
    def is_embedded(self) -> bool:
        """A store that the user made and names is the user's, also where ours would be."""
        is_named = os.environ.get("MLFLOW_TRACKING_URI") and self.mlflow_db.exists()
        is_users = is_named and self.mlflow_db not in made(self.root)
        return self.tracking_uri == self.embedded_uri and not is_users

    def folder(self, *parts: str) -> Path:
        """Those that we make are for their owner alone: they hold users' rows, and a password."""
        for depth in range(len(parts) + 1):
            (path := self.root.joinpath(*parts[:depth])).mkdir(PRIVATE, True, True)
        return path

    def close_to_others(self) -> None:
        """For a folder that was there before. One with the user's own files too stays as it is."""
        ours = {path.relative_to(self.root).parts[0] for path in made(self.root)} | _UNLISTED
        if all(path.name in ours for path in self.folder().iterdir()):
            with suppress(PermissionError):  # another user's
                self.root.chmod(PRIVATE)

    def own(self, *parts: str) -> Path:
        """A path that we may write and delete. It is an error if the user has something there."""
        path = self.folder(*parts[:-1]) / parts[-1]
        claim(self.root, path)
        return path

    def models(self) -> list[str]:
        """Those that were trained here."""
        return sorted(path.stem for path in made(self.root) if path.suffix == WORKSPACE)

    def warehouse(self, name: str) -> Path:
        return self.own("warehouse", f"{name}.duckdb")

    def snapshot(self, fingerprint: str, events: int | None = None) -> Path:
        """Of the rows, or of their table of `events` with this place in the configuration."""
        part = "" if events is None else f".events{events + 1}"
        return self.folder("snapshots") / f"{fingerprint}{part}.parquet"

    def snapshots(self, fingerprint: str) -> list[Path]:
        """Of the rows and of all their events."""
        events = (self.snapshot(fingerprint, place) for place in count())
        return [self.snapshot(fingerprint), *takewhile(Path.exists, events)]

    def report(self, name: str, version: int) -> Path:
        return self.own("reports", name, f"v{version}.html")

    def result(self, name: str, version: int) -> Path:
        return self.own("reports", name, f"v{version}.json")

    def remedies(self, name: str) -> Path:
        """What `improve` last found."""
        return self.own("reports", name, "remedies.json")

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Waits for whoever holds it. The system frees the lock of a process that dies."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.own("locks", f"{name}.lock"))
        try:
            lock.acquire(timeout=1)
        except Timeout:
            log.info("Waiting for another run in this home")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def is_held(self, lock: str) -> bool:
        from filelock import FileLock, Timeout

        try:
            with FileLock(self.own("locks", f"{lock}.lock"), blocking=False):
                return False
        except Timeout:
            return True

    @contextmanager
    def workspace(self, name: str | None = None) -> Iterator[Path]:
        """An empty folder. Runs of one `name` take turns, and clear what a killed one left."""
        if name is None:
            with tempfile.TemporaryDirectory(prefix="stratafit-") as folder:
                yield Path(folder)
            return
        with self.lock(f"run-{name}"):
            path = self.own("work", name + WORKSPACE)
            shutil.rmtree(path, ignore_errors=True)
            try:
                yield self.folder("work", path.name)
            finally:
                shutil.rmtree(path, ignore_errors=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write, which becomes `path` whole or not at all."""
    with tempfile.TemporaryDirectory(DRAFT, ".stratafit-", path.parent) as folder:
        yield Path(folder) / path.name
        (Path(folder) / path.name).replace(path)
