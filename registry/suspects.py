"""Where a run leaves its suspect rows for the next: among its artifacts, which any home reaches."""

import tempfile
from pathlib import Path

from ..gate.suspects import Suspects
from ..spec.home import Home
from .catalog import SUSPECTS_TAG, Catalog
from .store import is_missing, reaching, tracking_client

FILE = "suspects.npz"


def write_suspects(home: Home, name: str, run_id: str, champion: int, suspects: Suspects) -> None:
    with tempfile.TemporaryDirectory(prefix="stratafit-") as folder, reaching(home):
        suspects.save(Path(folder, FILE))
        client = tracking_client(home)
        client.log_artifacts(run_id, folder)
        client.set_registered_model_tag(name, SUSPECTS_TAG, f"{champion} {run_id}")


def run_with_suspects(catalog: Catalog) -> str | None:
    """They count while their champion is live, or the version that their run made."""
    champion, _, run_id = catalog.suspects.partition(" ")
    if not (run_id and catalog.champion):
        return None
    is_live = champion == str(catalog.champion) or catalog.version().run_id == run_id
    return run_id if is_live else None


def read_suspects(home: Home, run_id: str) -> Suspects | None:
    """None once the run has been pruned."""
    with tempfile.TemporaryDirectory(prefix="stratafit-") as folder, reaching(home):
        client = tracking_client(home)
        try:
            if FILE not in {one.path for one in client.list_artifacts(run_id)}:
                return None
        except Exception as error:
            if is_missing(error):
                return None
            raise
        return Suspects.load(Path(client.download_artifacts(run_id, FILE, folder)))
