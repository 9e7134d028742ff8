"""Finding a version's bundle on disk."""

from pathlib import Path

from ..bundle.bundle import Bundle
from ..spec.errors import InputError
from ..spec.home import Home, replacing
from ..spec.results import TrainResult
from .catalog import Version, existing_catalog
from .store import reaching, tracking_client

BUNDLE_PATH = "data/bundle"  # inside the MLflow model


def load_bundle(home: Home, name: str, wanted: int | str | None = None) -> Bundle:
    """The champion, or the version with that number or alias."""
    return open_version(home, name, existing_catalog(home, name).version(wanted))


def open_version(home: Home, name: str, version: Version) -> Bundle:
    folder = model_folder(home, name, version) / BUNDLE_PATH
    if not (folder / "manifest.json").exists():
        raise InputError(f"The files of version {version.number} of {name!r} are not in {folder}.")
    return Bundle.load(folder, version.number)


def read_result(home: Home, name: str, version: int) -> TrainResult | None:
    """Only the home that trained a version has it."""
    file = home.result(name, version)
    return TrainResult.model_validate_json(file.read_bytes()) if file.exists() else None


def write_result(home: Home, result: TrainResult) -> None:
    with replacing(home.result(result.name, result.version)) as draft:
        draft.write_text(result.model_dump_json(), "utf-8")


def model_folder(home: Home, name: str, version: Version) -> Path:
    """A server's model is fetched once, and then scores without the server."""
    if not version.is_ours:
        raise InputError(f"Version {version.number} of {name!r} was not trained by Stratafit.")
    model_id = version.tags["model_id"]
    if home.is_embedded:
        return home.root / "artifacts" / name / "models" / model_id / "artifacts"
    folder = home.folder("cache", "models", name) / model_id
    if not folder.exists():
        from mlflow.artifacts import download_artifacts

        with home.lock(f"fetch-{name}"), reaching(home):
            if not folder.exists():
                tracking_client(home)
                with replacing(folder) as draft:
                    download_artifacts(f"models:/{model_id}", dst_path=str(draft))
    return folder
