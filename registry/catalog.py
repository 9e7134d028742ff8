"""Reading a model's versions and aliases, quickly and without loading MLflow where possible."""

import json
import logging
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ..spec.errors import InputError, UnavailableError, nearest
from ..spec.home import Home, replacing
from .store import is_missing, reaching, tracking_client

CHAMPION, CHALLENGER = "champion", "challenger"
MOVE_TAG, SUSPECTS_TAG = "history.", "suspects"

log = logging.getLogger("stratafit")


class Version(BaseModel):
    number: int
    created: datetime
    run_id: str
    tags: dict[str, str]

    @property
    def is_ours(self) -> bool:
        """Users may register versions of their own under the same name."""
        return self.tags.keys() >= {"model_id", "fingerprint", "recipe"}


class Move(BaseModel):
    """One move of the champion alias. They are kept as tags of the registered model."""

    action: Literal["promote", "rollback"]
    version: int
    previous: int | None
    who: str
    when: datetime
    why: str


class Catalog(BaseModel):
    name: str
    versions: list[Version] = []  # the oldest first
    aliases: dict[str, int] = {}
    history: list[Move] = []
    suspects: str = ""  # the champion, and the run, of the rows that were last found out of line

    @property
    def champion(self) -> int | None:
        return self.aliases.get(CHAMPION)

    def version(self, wanted: int | str | None = None) -> Version:
        """By number or alias; the champion by default."""
        label = str(CHAMPION if wanted is None else wanted)
        number = str(self.aliases.get(label, label.removeprefix("v")))
        for version in self.versions:
            if str(version.number) == number:
                return version
        numbers = ", ".join(str(version.number) for version in self.versions[-12:])
        if wanted is None:
            raise InputError(
                f"{self.name!r} has no champion: no version ({numbers}) was promoted. `stratafit "
                f"status {self.name}` says why; `stratafit promote` or --version overrides that."
            )
        raise InputError(f"{self.name!r} has no version {wanted}. It has: {numbers}.")

    def made_by(self, run_id: str) -> Version | None:
        return next((version for version in self.versions if version.run_id == run_id), None)

    def rolled_back(self) -> list[Version]:
        """Those that were live, and are newer than the champion, however the alias came back."""
        were_live = {number for move in self.history for number in (move.version, move.previous)}
        return [
            v for v in self.versions if v.number in were_live and v.number > (self.champion or 0)
        ]

    def earlier_champions(self) -> list[int]:
        """Where successive rollbacks lead, the next one last."""
        line: list[int] = []
        for move in self.history:
            # An alias that was moved in the MLflow UI shows only as the next move's start.
            if move.previous is not None and line[-1:] != [move.previous]:
                line.append(move.previous)
            if move.action == "rollback":
                line = [number for number in line if number != move.previous]
            if line[-1:] != [move.version]:
                line.append(move.version)
        existing = {version.number for version in self.versions} - {self.champion}
        return [number for number in line if number in existing]


def read_catalog(home: Home, name: str) -> Catalog:
    """Empty for a model that is not registered yet."""
    if not home.is_embedded:
        return _from_server(home, name)
    if not home.mlflow_db.exists():
        return Catalog(name=name)
    home.own(home.mlflow_db.name)
    versions = "select version, creation_time, run_id from model_versions where name = ?"
    tags: dict[int, dict[str, str]] = {}
    for number, key, value in _query(
        home, "select version, key, value from model_version_tags where name = ?", name
    ):
        tags.setdefault(number, {})[key] = value
    return _catalog(
        name,
        [
            (number, created, run_id, tags.get(number, {}))
            for number, created, run_id in _query(
                home, f"{versions} and current_stage != 'Deleted_Internal'", name
            )
        ],
        dict(
            _query(home, "select alias, version from registered_model_aliases where name = ?", name)
        ),
        dict(_query(home, "select key, value from registered_model_tags where name = ?", name)),
    )


def existing_catalog(home: Home, name: str) -> Catalog:
    """For readers: while the MLflow server is away, what it last said will do."""
    try:
        catalog = read_catalog(home, name)
    except UnavailableError as error:
        if not _remembered(home, name).exists():
            raise
        log.warning("%s Using what it last said about %r.", error, name)
        return Catalog.model_validate_json(_remembered(home, name).read_bytes())
    if catalog.versions:
        return catalog
    if not home.is_embedded:
        raise InputError(f"The MLflow server has no model {name!r}.")
    known = _query(home, "select name from registered_models") if home.mlflow_db.exists() else []
    raise InputError(
        f"There is no model {name!r} in {home.root}. {nearest(name, (row[0] for row in known))}"
    )


def _query(home: Home, query: str, *values: str) -> list[tuple]:
    # Importing MLflow takes longer than scoring a small file does, so its tables are read as is.
    def read(locking: str) -> list[tuple]:
        with closing(sqlite3.connect(home.mlflow_db, timeout=30)) as db:
            db.execute(f"pragma locking_mode = {locking}")
            return db.execute(query, values).fetchall()

    try:
        return read("normal")
    except sqlite3.OperationalError:  # a full disk has no room for the file that readers share
        return read("exclusive")


def _from_server(home: Home, name: str) -> Catalog:
    with reaching(home):
        client = tracking_client(home)
        try:
            model = client.get_registered_model(name)
        except Exception as error:
            if is_missing(error):
                return Catalog(name=name)
            raise
        found = client.search_model_versions(f"name = '{name}'")
    versions = [(int(v.version), v.creation_timestamp, v.run_id, v.tags) for v in found]
    catalog = _catalog(name, versions, model.aliases, model.tags)
    with suppress(OSError), replacing(_remembered(home, name)) as file:  # the disk may be full
        file.write_text(catalog.model_dump_json(), "utf-8")
    return catalog


def _catalog(name: str, versions: list[tuple], aliases: dict, tags: dict[str, str]) -> Catalog:
    return Catalog(
        name=name,
        versions=[
            Version(number=n, created=datetime.fromtimestamp(ms / 1000, UTC), run_id=run, tags=own)
            for n, ms, run, own in sorted(versions, key=lambda version: version[0])
        ],
        aliases=aliases,
        history=[json.loads(tags[key]) for key in sorted(tags) if key.startswith(MOVE_TAG)],
        suspects=tags.get(SUSPECTS_TAG, ""),
    )


def _remembered(home: Home, name: str) -> Path:
    return home.own("cache", "catalogs", f"{name}.json")
