"""Deleting old versions, and whatever only they used."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from uuid import uuid4

from pydantic import BaseModel

from ..spec.environment import environment_without
from ..spec.errors import InputError, nearest
from ..spec.home import DRAFT, WORKSPACE, Home
from ..spec.ledger import made
from .catalog import Catalog, Version, read_catalog
from .runs import is_our_retrain, may_be_live
from .store import reaching, tracking_client

DAY = 86_400
_RUNS_AT_ONCE = 3000  # their ids must fit in one argument of a command
_CHILD_TAGS = {"kind", "version"}


class Pruned(BaseModel):
    """What was deleted, or in a dry run what would be."""

    dry_run: bool
    versions: dict[str, list[int]] = {}
    kept: dict[str, list[int]] = {}
    runs: int = 0
    snapshots: int = 0
    bytes: int = 0  # in the home
    _seen: set[Path] = set()

    def remove(self, paths: Iterable[Path]) -> int:
        """How many there were. A link is the user's doing, and so is what it leads to."""
        found = {path for path in paths if path.exists() and not path.is_symlink()} - self._seen
        self._seen |= found
        for path in found:
            self.bytes += sum(f.lstat().st_size for f in (path, *path.rglob("*")) if f.is_file())
            if not self.dry_run:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        return len(found)


def prune(home: Home, name: str | None, keep: int, dry_run: bool = False) -> Pruned:
    """Without a name: every model that was trained in this home, and no other on its server."""
    names, done = home.models(), Pruned(dry_run=dry_run)
    if name and name not in names and not read_catalog(home, name).versions:
        raise InputError(f"There is no model {name!r} in {home.root}. {nearest(name, names)}")
    deleted: list[Any] = []
    try:
        for one in [name] if name else names:
            with home.lock(f"run-{one}"), home.lock(f"alias-{one}"), reaching(home):
                deleted += _prune_model(home, read_catalog(home, one), keep, done)
    finally:  # for all models at once, as each purge takes seconds to start
        for start in range(0, len(deleted) * home.is_embedded, _RUNS_AT_ONCE):
            with reaching(home):
                _purge(home, deleted[start : start + _RUNS_AT_ONCE])
    drafts = {*home.root.glob(f"**/.stratafit-*{DRAFT}")}  # of writes that were killed
    drafts |= {path for path in made(home.root) if path.match(".stratafit-*")}
    done.remove(draft for draft in drafts if draft.exists() and _is_old(draft.stat().st_mtime))
    return done


def spared(catalog: Catalog, keep: int) -> list[Version]:
    """The newest `keep`, any with an alias, those that `keep` rollbacks lead to, and the
    rolled-back ones, whose rows the gate holds back."""
    numbers = set([version.number for version in catalog.versions if version.is_ours][-keep:])
    numbers |= {*catalog.aliases.values(), *catalog.earlier_champions()[-keep:]}
    numbers |= {version.number for version in catalog.rolled_back()}
    return [v for v in catalog.versions if v.number in numbers or not v.is_ours]


def _prune_model(home: Home, catalog: Catalog, keep: int, done: Pruned) -> list[Any]:
    """Gives the runs that it has deleted."""
    name, kept = catalog.name, spared(catalog, keep)
    dropped = [version for version in catalog.versions if version not in kept]
    done.kept[name], done.versions[name] = ([v.number for v in part] for part in (kept, dropped))
    # Files go first: on a full disk, the store has no room to note a deletion until then.
    reports = home.root / "reports" / name
    files = {reports / f"v{v.number}.{kind}" for v in dropped for kind in ("html", "json")}
    done.remove({*files, home.root / "work" / (name + WORKSPACE)} & made(home.root))
    in_use = {version.model_id for version in kept}
    cached = (home.root / "cache/models" / name).glob("m-" + "[0-9a-f]" * 32)
    done.remove(folder for folder in cached if folder.name not in in_use)

    runs = _spent_runs(home, name, {version.run_id for version in kept}, keep)
    done.runs += len(runs)
    done.remove(home.root / "artifacts" / name / run.info.run_id for run in runs)
    done.remove(home.root / "artifacts" / name / "models" / model for model in _models_of(runs))
    _prune_snapshots(home, {run.data.params.get("fingerprint") for run in runs}, done)
    if done.dry_run:
        return []
    for version in dropped:
        tracking_client(home).delete_model_version(name, str(version.number))
    _delete_runs(home, runs)
    read_catalog(home, name)  # refreshes what scoring falls back on while a server is away
    return runs


def _spent_runs(home: Home, name: str, needed: set[str], keep: int) -> list[Any]:
    """Our runs that no kept version needs, children first. The last stopped ones say why."""
    client = tracking_client(home)
    if not (experiment := client.get_experiment_by_name(name)):
        return []
    page = client.search_runs([experiment.experiment_id], order_by=["start_time"])
    runs = list(page)
    while page.token:
        page = client.search_runs(
            [experiment.experiment_id], order_by=["start_time"], page_token=page.token
        )
        runs += page
    parents = [run for run in runs if is_our_retrain(run)]
    stopped = [run for run in parents if run.info.status in ("FAILED", "KILLED")]
    needed = needed | {run.info.run_id for run in stopped[-keep:]}
    spent = {
        run_id: run
        for run in parents
        if (run_id := run.info.run_id) not in needed and not may_be_live(home, run)
        # The user may have registered its model under another name too.
        if all(v.name == name for v in client.search_model_versions(f"run_id = '{run_id}'"))
    }
    children = [run for run in runs if run.data.tags.get("mlflow.parentRunId") in spent]
    return [*(run for run in children if run.data.tags.keys() >= _CHILD_TAGS), *spent.values()]


def _prune_snapshots(home: Home, fingerprints: set[str | None], done: Pruned) -> None:
    """Models of the same data share its snapshot."""
    with home.lock("snapshots"):
        for name in home.models():
            gone = done.versions.get(name, [])
            versions = read_catalog(home, name).versions
            fingerprints -= {v.tags.get("fingerprint") for v in versions if v.number not in gone}
        done.snapshots += done.remove(
            file for one in fingerprints if one for file in home.snapshots(one)
        )


def _models_of(runs: list[Any]) -> list[str]:
    return [model.model_id for run in runs if run.outputs for model in run.outputs.model_outputs]


def _delete_runs(home: Home, runs: list[Any]) -> None:
    # MLflow's client has no call that deletes artifacts.
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    client = tracking_client(home)
    for run in runs:
        for model in _models_of([run]):
            location = client.get_logged_model(model).artifact_location
            get_artifact_repository(location).delete_artifacts()
            client.delete_logged_model(model)
        if is_our_retrain(run):
            get_artifact_repository(run.info.artifact_uri).delete_artifacts()
        client.delete_run(run.info.run_id)


def _purge(home: Home, runs: list[Any]) -> None:
    """Removes the rows, which MLflow has only marked so far."""
    # Given no experiment or no model, `mlflow gc` purges all that the user could still restore.
    client = tracking_client(home)
    experiment = client.create_experiment(f"stratafit-prune-{uuid4().hex}")
    model = client.create_logged_model(experiment).model_id
    client.delete_logged_model(model)
    client.delete_experiment(experiment)
    command = [sys.executable, "-P", "-m", "mlflow", "gc", "--backend-store-uri", home.embedded_uri]
    command += ["--tracking-uri", home.embedded_uri, "--experiment-ids", experiment]
    command += ["--logged-model-ids", ",".join([model, *_models_of(runs)])]
    command += ["--run-ids", ",".join(run.info.run_id for run in runs)]
    subprocess.run(command, env=environment_without("MLFLOW_"), capture_output=True, check=True)


def _is_old(when: float) -> bool:
    return time.time() - when > DAY
