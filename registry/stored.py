"""Finding a version's bundle on disk."""

from dataclasses import replace
from pathlib import Path

from ..bundle.bundle import Bundle
from ..spec.errors import InputError
from ..spec.home import Home, replacing
from ..spec.results import TrainResult
from .catalog import Version, existing_catalog
from .store import has_own_registry, reaching, registry_uri, tracking_client

BUNDLE_PATH = "data/bundle"  # inside the MLflow model


def load_bundle(home: Home, name: str, wanted: int | str | None = None) -> Bundle:
    """The champion, or the version with that number or alias."""
    return open_version(home, name, existing_catalog(home, name).version(wanted))


def open_version(home: Home, name: str, version: Version) -> Bundle:
    folder = bundle_folder(home, name, version)
    if not (folder and (folder / "manifest.json").exists()):
        fault = f"has no files in {folder}" if version.is_ours else "was not trained by Stratafit"
        raise InputError(f"Version {version.number} of {name!r} {fault}.")
    bundle = Bundle.load(folder, version.number)
    # MLflow can register or copy a model under another name than it was trained with.
    config = bundle.manifest.config.model_copy(update={"name": name})
    return replace(bundle, manifest=bundle.manifest.model_copy(update={"config": config}))


def read_result(home: Home, name: str, version: int) -> TrainResult | None:
    """Only the home that trained a version has it."""
    file = home.result(name, version)
    return TrainResult.model_validate_json(file.read_bytes()) if file.exists() else None


def write_result(home: Home, result: TrainResult) -> None:
    with replacing(home.result(result.name, result.version)) as draft:
        draft.write_text(result.model_dump_json(), "utf-8")


def bundle_folder(home: Home, name: str, version: Version) -> Path | None:
    """A server's model is fetched once, and then scores without the server."""
    if not (model_id := version.model_id):
        return None
    if home.is_embedded:
        inner = f"models/{model_id}/artifacts/{BUNDLE_PATH}"
        found = next(home.root.glob(f"artifacts/*/{inner}"), None)
        if found or has_own_registry(home):
            return found or home.root / "artifacts" / name / inner
    folder = home.folder("cache", "models", name) / model_id
    if not folder.exists():
        with home.lock(f"fetch-{name}"), reaching(home):
            if not folder.exists():
                _fetch(home, name, version, folder)
    return folder / BUNDLE_PATH


def _fetch(home: Home, name: str, version: Version, folder: Path) -> None:
    from mlflow.artifacts import download_artifacts, list_artifacts

    model = tracking_client(home).get_model_version_download_uri(name, str(version.number))
    server = registry_uri(home) if home.is_embedded else home.tracking_uri  # that has the files
    if list_artifacts(f"{model}/{BUNDLE_PATH}", tracking_uri=server):
        with replacing(folder) as draft:
            into = str((draft / BUNDLE_PATH).parent)
            download_artifacts(f"{model}/{BUNDLE_PATH}", dst_path=into, tracking_uri=server)
