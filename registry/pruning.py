"""Deleting old versions, and whatever only they used."""

import shutil
import time
from collections.abc import Iterable
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ..spec.errors import InputError, nearest
from ..spec.home import Home
from .catalog import Catalog, Version, read_catalog
from .store import reaching, tracking_client

DAY = 86_400


class Pruned(BaseModel):
    """What was deleted, or in a dry run what would be."""

    dry_run: bool
    versions: dict[str, list[int]] = {}
    kept: dict[str, list[int]] = {}
    runs: int = 0
    snapshots: int = 0
    bytes: int = 0  # in the home

    def remove(self, paths: Iterable[Path]) -> None:
        for path in filter(Path.exists, paths):
            self.bytes += sum(f.stat().st_size for f in (path, *path.rglob("*")) if f.is_file())
            if not self.dry_run:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def prune(home: Home, name: str | None, keep: int, dry_run: bool = False) -> Pruned:
    """Without a name: every model that was trained in this home, and no other on its server."""
    names, done = _trained_in(home), Pruned(dry_run=dry_run)
    if name and name not in names and not read_catalog(home, name).versions:
        raise InputError(f"There is no model {name!r} in {home.root}. {nearest(name, names)}")
    for one in [name] if name else names:
        with home.lock(f"run-{one}"), home.lock(f"alias-{one}"), reaching(home):
            _prune_model(home, read_catalog(home, one), keep, done)
    drafts = list(home.root.glob("**/.stratafit-*"))  # of writes that were killed
    done.remove(draft for draft in drafts if draft.exists() and _is_old(draft.stat().st_mtime))
    return done


def spared(catalog: Catalog, keep: int) -> list[Version]:
    """The newest `keep`, any with an alias, and those that `keep` rollbacks lead to."""
    numbers = {version.number for version in catalog.versions[-keep:]}
    numbers |= {*catalog.aliases.values(), *catalog.earlier_champions()[-keep:]}
    return [v for v in catalog.versions if v.number in numbers or "model_id" not in v.tags]


def _prune_model(home: Home, catalog: Catalog, keep: int, done: Pruned) -> None:
    name, kept = catalog.name, spared(catalog, keep)
    dropped = [version for version in catalog.versions if version not in kept]
    done.kept[name], done.versions[name] = ([v.number for v in part] for part in (kept, dropped))
    # Files go first: on a full disk, the store has no room to note a deletion until then.
    done.remove([home.root / "work" / name])
    for version in dropped:
        done.remove(home.folder("reports", name).glob(f"v{version.number}.*"))
        done.remove([home.root / "artifacts" / name / version.run_id])
        done.remove([home.root / "artifacts" / name / "models" / version.tags["model_id"]])
    in_use = {version.tags.get("model_id") for version in kept}
    done.remove(f for f in (home.root / "cache/models" / name).glob("m-*") if f.name not in in_use)

    runs = _spent_runs(home, name, {version.run_id for version in kept}, keep)
    done.runs += len(runs)
    _prune_snapshots(home, {run.data.params.get("fingerprint") for run in runs}, done)
    if not done.dry_run:
        for version in dropped:
            tracking_client(home).delete_model_version(name, str(version.number))
        _delete_runs(home, runs)
        read_catalog(home, name)  # refreshes what scoring falls back on while a server is away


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
    parents = [run for run in runs if run.data.tags.get("kind") == "retrain"]
    stopped = [run for run in parents if run.info.status == "FAILED"]
    needed = needed | {run.info.run_id for run in stopped[-keep:]}
    spent = {
        run.info.run_id: run
        for run in parents
        if run.info.run_id not in needed and not _may_be_live(home, run)
    }
    children = [run for run in runs if run.data.tags.get("mlflow.parentRunId") in spent]
    return [*children, *spent.values()]


def _may_be_live(home: Home, run: Any) -> bool:
    """Our lock holds back the retrains of this home, but not those of others on a server."""
    is_recent = not _is_old(run.info.start_time / 1000)
    return run.info.status == "RUNNING" and is_recent and not home.is_embedded


def _prune_snapshots(home: Home, fingerprints: set[str | None], done: Pruned) -> None:
    """Models of the same data share its snapshot."""
    with home.lock("snapshots"):
        for name in _trained_in(home):
            gone = done.versions.get(name, [])
            versions = read_catalog(home, name).versions
            fingerprints -= {v.tags.get("fingerprint") for v in versions if v.number not in gone}
        files = [home.snapshot(one) for one in fingerprints if one]
        done.snapshots += sum(file.exists() for file in files)
        done.remove(files)


def _delete_runs(home: Home, runs: list[Any]) -> None:
    from mlflow.cli import gc
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    client, models = tracking_client(home), []
    for run in runs:
        for output in run.outputs.model_outputs if run.outputs else []:
            models.append(output.model_id)
            location = client.get_logged_model(output.model_id).artifact_location
            get_artifact_repository(location).delete_artifacts()
            client.delete_logged_model(output.model_id)
        if "mlflow.parentRunId" not in run.data.tags:
            get_artifact_repository(run.info.artifact_uri).delete_artifacts()
        client.delete_run(run.info.run_id)
    if runs and home.is_embedded:  # MLflow has only marked the rows so far
        ids = ["--run-ids", ",".join(run.info.run_id for run in runs)]
        ids += ["--logged-model-ids", ",".join(models)] * bool(models)
        with redirect_stdout(StringIO()):
            gc.main(["--backend-store-uri", home.embedded_uri, *ids], standalone_mode=False)


def _trained_in(home: Home) -> list[str]:
    folders = (f for kind in ("reports", "artifacts", "work") for f in (home.root / kind).glob("*"))
    return sorted({folder.name for folder in folders if folder.is_dir()})


def _is_old(when: float) -> bool:
    return time.time() - when > DAY
