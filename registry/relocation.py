"""An MLflow plugin that finds a home's artifacts after the home was moved or copied.

MLflow stores absolute paths. It loads this module in every process that uses MLflow, so nothing
else of ours is imported here.
"""

from pathlib import Path
from typing import Any

ROOTS = "location"  # beside the store: each place where the home has been, one on a line


def roots_of(home: Path) -> list[str]:
    file = home / ROOTS
    return file.read_text("utf-8", "replace").splitlines() if file.is_file() else []


def local_repository(artifact_uri: str, tracking_uri: str | None = None, **options: Any) -> Any:
    """MLflow's own repository for file: URIs. Only those of the store's home are redirected."""
    import mlflow
    from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

    store = tracking_uri or mlflow.get_tracking_uri()
    if store.startswith("sqlite:///"):
        home = Path(store.removeprefix("sqlite:///")).resolve().parent
        for root in filter(Path.is_absolute, map(Path, roots_of(home))):
            if artifact_uri.startswith(old := f"{(root / 'artifacts').as_uri()}/"):
                artifact_uri = f"{(home / 'artifacts').as_uri()}/{artifact_uri.removeprefix(old)}"
                break
    return LocalArtifactRepository(artifact_uri, tracking_uri, **options)
