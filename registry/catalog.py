"""Reading a model's versions and aliases, quickly and without loading MLflow where possible."""

import logging
import re
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ..spec.errors import InputError, UnavailableError, nearest
from ..spec.home import Home, replacing
from .moves import OUTSIDER, Move, moves_in
from .store import has_own_registry, is_missing, place, reaching, registry_uri, tracking_client

CHAMPION, CHALLENGER = "champion", "challenger"
SUSPECTS_TAG = "suspects"
UNRELEASED = "unreleased"  # the tag `verdict`, until the run has acted on it
_MODEL_ID, _COPY = re.compile("m-[0-9a-f]{32}"), re.compile("models:/.+/[0-9]+")

log = logging.getLogger("stratafit")


class Version(BaseModel):
    number: int
    created: datetime
    run_id: str
    tags: dict[str, str]
    source: str = ""
    location: str = ""  # of its files, where the source does not say

    @property
    def is_ours(self) -> bool:
        """Made by a retrain. Users register their own, and MLflow's copies take the tags along."""
        has_tags = self.tags.keys() >= {"model_id", "fingerprint", "recipe"}
        return has_tags and not _COPY.fullmatch(self.source)

    @property
    def model_id(self) -> str | None:
        """Of its logged model, however the version was made."""
        found = _MODEL_ID.search(f"{self.source} {self.location} {self.tags.get('model_id')}")
        return found[0] if found else None

    def figure(self, tag: str) -> float | None:
        with suppress(ValueError):  # anyone may edit a tag in MLflow
            return float(self.tags.get(tag, ""))
        return None


class Catalog(BaseModel):
    name: str
    registry: str = ""  # of a server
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
            # A move in MLflow that nobody recorded shows only as the next move's start.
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
    if not has_own_registry(home):
        return _from_server(home, name)
    if not home.mlflow_db.exists():
        return Catalog(name=name)
    home.own(home.mlflow_db.name)
    versions = (
        "select version, creation_time, run_id, source, storage_location from model_versions "
        "where name = ? and current_stage != 'Deleted_Internal'"
    )
    # In this order: a history that is newer than the alias would pass for a move back.
    own = dict(_query(home, "select key, value from registered_model_tags where name = ?", name))
    aliases = "select alias, version from registered_model_aliases where name = ?"
    aliased = dict(_query(home, aliases, name))
    rows = _query(home, versions, name)
    tags: dict[int, dict[str, str]] = {}
    for number, key, value in _query(
        home, "select version, key, value from model_version_tags where name = ?", name
    ):
        tags.setdefault(number, {})[key] = value or ""
    found = [_version(tags.get(row[0], {}), *row) for row in rows]
    return _catalog(name, found, aliased, own)


def existing_catalog(home: Home, name: str) -> Catalog:
    """For readers: while the MLflow server is away, what it last said will do."""
    try:
        catalog = read_catalog(home, name)
    except UnavailableError as error:
        file = _remembered(home, name)
        last = Catalog.model_validate_json(file.read_bytes()) if file.exists() else None
        if not last or last.registry not in ("", place(registry_uri(home))):
            raise
        log.warning("%s Using what it last said about %r.", error, name)
        return last
    if catalog.versions:
        return with_outside_move(home, catalog)
    if not has_own_registry(home):
        raise InputError(f"The MLflow server has no model {name!r}.")
    known = _query(home, "select name from registered_models") if home.mlflow_db.exists() else []
    raise InputError(
        f"There is no model {name!r} in {home.root}. {nearest(name, (row[0] for row in known))}"
    )


def with_outside_move(home: Home, catalog: Catalog) -> Catalog:
    """Whoever sees that the alias was moved in MLflow records it, before it moves on."""
    last = catalog.history[-1].version if catalog.history else None
    if catalog.champion is None or catalog.champion == last:
        return catalog
    why = "The alias was moved in MLflow."
    move = Move(action="promote", version=catalog.champion, previous=last, who=OUTSIDER, why=why)
    with suppress(Exception):  # a reader may have no right or no room to write
        move.record(tracking_client(home), catalog.name)
    return catalog.model_copy(update={"history": [*catalog.history, move]})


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
        versions = [
            _version(v.tags, v.version, v.creation_timestamp, v.run_id, v.source)
            for v in client.search_model_versions(f"name = '{name}'")
        ]
        for copy in (v for v in versions if _COPY.fullmatch(v.source) and not v.model_id):
            copy.location = client.get_model_version_download_uri(name, str(copy.number))
    catalog = _catalog(name, versions, model.aliases, model.tags)
    catalog.registry = place(registry_uri(home))
    with suppress(OSError), replacing(_remembered(home, name)) as file:  # the disk may be full
        file.write_text(catalog.model_dump_json(), "utf-8")
    return catalog


def _version(
    tags: dict[str, str], number: Any, ms: int, run_id: Any, source: Any, location: Any = None
) -> Version:
    return Version(
        number=number,
        created=datetime.fromtimestamp(ms / 1000, UTC),
        run_id=run_id or "",
        tags=tags,
        source=source or "",
        location=location or "",
    )


def _catalog(name: str, versions: list[Version], aliases: dict, tags: dict[str, str]) -> Catalog:
    return Catalog(
        name=name,
        versions=sorted(versions, key=lambda version: version.number),
        aliases=aliases,
        history=moves_in(tags),
        suspects=tags.get(SUSPECTS_TAG) or "",
    )


def _remembered(home: Home, name: str) -> Path:
    return home.own("cache", "catalogs", f"{name}.json")
