"""Making the embedded store, and keeping its schema as the installed MLflow needs it."""

import logging
import sqlite3
import tempfile
import warnings
import zlib
from contextlib import closing
from pathlib import Path
from uuid import uuid4

from ..spec.errors import InputError
from ..spec.home import DRAFT, Home, replacing

log = logging.getLogger("stratafit")


def create_store(store: Path) -> None:
    from mlflow import MlflowClient

    # In memory, or each of MLflow's hundreds of schema changes would wait for the disk.
    address = f"file:{uuid4()}?mode=memory&cache=shared&uri=true"
    with closing(sqlite3.connect(address, uri=True)) as made, replacing(store) as draft:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of its pool
            MlflowClient(f"sqlite:///{address}").search_experiments()
        _copy(made, draft)  # a draft, so that a kill never leaves half a schema
        with closing(sqlite3.connect(draft)) as db:
            db.execute("pragma journal_mode = wal")  # scoring reads while a retrain writes
            db.execute(f"pragma user_version = {_stamp(db)}")


def upgrade_store(home: Home) -> None:
    """MLflow would refuse an old schema, or change it in place with no way back."""
    with closing(sqlite3.connect(home.mlflow_db, timeout=30)) as db:
        if db.execute("pragma user_version").fetchone()[0] == _stamp(db):
            return
        # MLflow has no call that says whether it would migrate, so it gets a draft to try on.
        with tempfile.TemporaryDirectory(DRAFT, ".stratafit-", home.root) as folder:
            draft = Path(folder, home.mlflow_db.name)
            _copy(db, draft)
            _migrate(draft, home)
            with closing(sqlite3.connect(draft)) as upgraded:
                if _revision(upgraded) != _revision(db):
                    kept = home.own("backups", f"mlflow-{_revision(db)}.db")
                    with replacing(kept) as file:
                        _copy(db, file)
                    upgraded.backup(db)  # one transaction, also while others have it open
                    log.warning("Upgraded the MLflow store. The old one is %s.", kept)
        db.execute(f"pragma user_version = {_stamp(db)}")


def _migrate(draft: Path, home: Home) -> None:
    import mlflow.db
    from alembic.util import CommandError

    try:
        mlflow.db.commands.main(["upgrade", f"sqlite:///{draft}"], standalone_mode=False)
    except CommandError:
        raise InputError(
            f"A newer MLflow than {mlflow.__version__} has written {home.mlflow_db}. "
            "Upgrade MLflow. The champion still scores."
        ) from None


def _copy(db: sqlite3.Connection, file: Path) -> None:
    with closing(sqlite3.connect(file)) as copy:
        db.backup(copy)


def _revision(db: sqlite3.Connection) -> str:
    return db.execute("select version_num from alembic_version").fetchone()[0]


def _stamp(db: sqlite3.Connection) -> int:
    """Stands for: this MLflow is content with this schema. SQLite has 31 bits for it."""
    import mlflow

    return zlib.crc32(f"{mlflow.__version__} {_revision(db)}".encode()) >> 1
