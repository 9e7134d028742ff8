"""Servers that live in the home for as long as they are needed, for users without their own."""

import logging
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection, HTTPException

from ..spec.environment import set_defaults
from ..spec.errors import InputError, UnavailableError
from ..spec.home import Home

LOOPBACK = "127.0.0.1"
START_SECONDS = 180

log = logging.getLogger("stratafit")


def keep_prefect_in_home() -> None:
    """Prefect reads these once, on import. A program that imported it first keeps its own."""
    if "prefect" in sys.modules:
        return
    set_defaults(
        {
            "PREFECT_HOME": str(Home().folder("prefect")),
            "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",  # the run's page has the log
            "PREFECT_LOGGING_EXTRA_LOGGERS": "stratafit",
            "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": str(START_SECONDS),
        }
    )


def is_up() -> None:
    """The wait for a server that runs already."""


@contextmanager
def prefect_server(home: Home, port: int | None = None) -> Iterator[Callable[[], object]]:
    """Points Prefect at a server, and yields the function that waits until it answers.

    That is the user's server, or the one that `ui` or `serve` holds in this home, or a new one.
    With a `port`, the new one is a full server, with its UI and scheduler, that others may share.
    """
    keep_prefect_in_home()
    if os.environ.get("PREFECT_API_URL"):
        yield is_up
        return
    shared = home.folder("prefect") / "shared_port"
    # One server at a time uses the database, so commands with a brief one take turns.
    with ExitStack() as turn, ExitStack() as stack:
        turn.enter_context(home.lock("prefect"))
        server = None
        if is_held(home, "prefect-shared"):  # the file alone may be a copy's, or a killed server's
            if port:
                log.warning(
                    "Sharing the Prefect server of another `ui` or `serve`; it stops with that."
                )
            port = int(shared.read_text())
            turn.close()
        elif port:
            stack.enter_context(home.lock("prefect-shared"))
            stack.enter_context(_PrefectServer(home, "prefect", port)).wait()
            shared.write_text(str(port))
            turn.close()
        else:
            server = stack.enter_context(_PrefectServer(home, "prefect-brief", 0))
            port = server.port
        os.environ["PREFECT_API_URL"] = f"http://{LOOPBACK}:{port}/api"
        stack.callback(os.environ.pop, "PREFECT_API_URL")
        yield server.wait if server else is_up


@contextmanager
def mlflow_pages(home: Home, port: int) -> Iterator[Callable[[], str]]:
    """Yields the function that waits for MLflow's UI, and gives its address."""
    if not home.is_embedded:
        yield lambda: home.tracking_uri.rpartition("@")[2]
        return
    with _Server(home, "mlflow", port, "/health") as server:
        yield server.wait


class _Server:
    """A process of `server_process`. It ends when its input closes, so also if we are killed."""

    def __init__(self, home: Home, kind: str, port: int, health: str) -> None:
        self.kind, self.port, self.health = kind, free_port(port), health
        self.log = home.folder("logs") / f"{kind}.log"
        homes = {"STRATAFIT_HOME": home.root, "PREFECT_HOME": home.root / "prefect"}
        with self.log.open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.server_process", kind, str(self.port)],
                env=os.environ | {name: str(folder) for name, folder in homes.items()},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def __enter__(self) -> "_Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def wait(self) -> str:
        deadline = time.monotonic() + START_SECONDS
        while not _answers(self.port, self.health):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise UnavailableError(f"The {self.kind} server did not start. See {self.log}.")
            time.sleep(0.03)
        return f"http://{LOOPBACK}:{self.port}"


class _PrefectServer(_Server):
    """Prefect cannot finish a schema that a kill has left half made, so that is thrown away."""

    def __init__(self, home: Home, kind: str, port: int) -> None:
        folder = home.folder("prefect")
        self.unfinished = folder / "unfinished"
        if self.unfinished.exists() or not (folder / "prefect.db").exists():
            self.unfinished.touch()
            for file in folder.glob("prefect.db*"):
                file.unlink()
        super().__init__(home, kind, port, "/api/health")

    def wait(self) -> str:
        address = super().wait()
        self.unfinished.unlink(missing_ok=True)
        return address


def is_held(home: Home, lock: str) -> bool:
    from filelock import FileLock, Timeout

    try:
        with FileLock(home.folder("locks") / f"{lock}.lock", blocking=False):
            return False
    except Timeout:
        return True


def _answers(port: int, path: str) -> bool:
    connection = HTTPConnection(LOOPBACK, port, timeout=10)
    try:
        connection.request("GET", path)
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()


def free_port(wanted: int) -> int:
    """`wanted`, or any for 0."""
    try:
        with socket.create_server((LOOPBACK, wanted)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        raise InputError(f"Port {wanted} is in use. `--help` names the port options.") from None
