"""Servers that live in the home for as long as they are needed, for users without their own."""

import logging
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from ..spec.environment import environment_without, exported, refuse_windows, set_defaults
from ..spec.errors import InputError, UnavailableError
from ..spec.home import Home
from .password import is_of_home, password_of

LOOPBACK = "127.0.0.1"
START_SECONDS = 180
RUN_SETTINGS = {
    "PREFECT_LOGGING_EXTRA_LOGGERS": "stratafit",
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",  # `check` runs steps alone
}

Chores = Iterable[Callable[[], object]]
log = logging.getLogger("stratafit")


def keep_prefect_in_home() -> None:
    """Prefect reads these once, on import. A program that imported it first keeps its own."""
    refuse_windows()
    if "prefect" in sys.modules:
        return
    # Where the default folder exists, it has the user's profiles.
    if "PREFECT_HOME" not in os.environ and not Path("~/.prefect").expanduser().exists():
        os.environ["PREFECT_HOME"] = str(Home().folder("prefect"))
    set_defaults(
        {
            **RUN_SETTINGS,
            "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",  # the run's page has the log
            "PREFECT_RESULTS_LOCAL_STORAGE_PATH": str(Home().root / "prefect" / "storage"),
        }
    )


def is_up(meanwhile: Chores = ()) -> None:
    """The wait for a server that runs already."""


@contextmanager
def prefect_server(home: Home, port: int | None = None) -> Iterator[Callable[..., object]]:
    """Points Prefect at a server, and yields the function that waits until it answers.

    That is the user's server, or the one that `ui` or `serve` holds in this home, or a new one.
    With a `port`, the new one is a full server, with its UI and scheduler, that others may share.
    """
    keep_prefect_in_home()
    home.close_to_others()
    with ExitStack() as stack:
        # A first start is slow, so it begins before Prefect has loaded and can say if it is needed.
        is_first = not (home.root / "prefect" / "prefect.db").exists()
        is_early = is_first and not (
            port or os.environ.get("PREFECT_API_URL") or "prefect" in sys.modules
        )
        early = stack.enter_context(_home_server(home, port)) if is_early else None
        from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

        if url := PREFECT_API_URL.value() or os.environ.get("PREFECT_API_URL"):
            stack.close()
            wait: Callable[..., object] = is_up
            is_ours = is_of_home(home, url) and not PREFECT_API_AUTH_STRING.value()
        else:
            port, wait = early or stack.enter_context(_home_server(home, port))
            url, is_ours = f"http://{LOOPBACK}:{port}/api", True
        settings: dict = {PREFECT_API_URL: url}
        if is_ours:
            settings[PREFECT_API_AUTH_STRING] = password_of(home)
            stack.enter_context(exported({key.name: text for key, text in settings.items()}))
        with temporary_settings(settings):
            yield wait


@contextmanager
def _home_server(home: Home, port: int | None) -> Iterator[tuple[int, Callable[..., object]]]:
    shared = home.own("prefect", "shared_port")
    # One server at a time uses the database, so commands with a brief one take turns.
    with ExitStack() as turn:
        turn.enter_context(home.lock("prefect"))
        if home.is_held("prefect-shared"):  # the file alone may be a copy's, or a killed server's
            if port:
                log.warning(
                    "Sharing the Prefect server of another `ui` or `serve`; it stops with that."
                )
            port = int(shared.read_text())
            turn.close()
            yield port, is_up
        elif port:
            with home.lock("prefect-shared"), _PrefectServer(home, port) as server:
                server.wait()
                shared.write_text(str(port))
                turn.close()
                yield port, is_up
        else:
            with _PrefectServer(home, 0) as server:
                yield server.port, server.wait


@contextmanager
def mlflow_pages(home: Home, port: int) -> Iterator[Callable[[], str]]:
    """Yields the function that waits for MLflow's UI, and gives its address."""
    if not home.is_embedded:
        yield lambda: home.tracking_uri.rpartition("@")[2]
        return
    command = ["mlflow", "server", "--workers", "1", "--backend-store-uri", home.embedded_uri]
    command += [
        "--no-serve-artifacts",
        "--default-artifact-root",
        home.folder("artifacts").as_uri(),
    ]
    env = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_TRACKING_URI": home.embedded_uri}
    env |= environment_without("MLFLOW_", kept=("MLFLOW_SERVER_",))
    with _Server(home, "mlflow", command, env, free_port(port), "/health") as server:
        yield server.wait


class _Server:
    """A process of `server_process`. It ends when its input closes, so also if we are killed."""

    def __init__(
        self, home: Home, kind: str, command: list[str], env: dict[str, str], port: int, health: str
    ) -> None:
        self.kind, self.port, self.health = kind, port, health
        self.log = home.own("logs", f"{self.kind}.log")
        address = ["--host", LOOPBACK, "--port", str(port)]
        with self.log.open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.server_process", *command, *address],
                env=env,
                cwd=Path(__file__).parent,  # where no .env or TOML file of the user's is
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def __enter__(self) -> "_Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def wait(self, meanwhile: Chores = ()) -> str:
        """Does as many of the chores as fit into the wait."""
        deadline, chores = time.monotonic() + START_SECONDS, iter(meanwhile)
        while not _answers(self.port, self.health):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise UnavailableError(f"The {self.kind} server did not start. See {self.log}.")
            next(chores, partial(time.sleep, 0.03))()
        return f"http://{LOOPBACK}:{self.port}"


class _PrefectServer(_Server):
    """Prefect cannot finish a schema that a kill has left half made, so that is thrown away."""

    def __init__(self, home: Home, port: int) -> None:
        """On port 0 it is a brief one, for one run."""
        is_brief, port = not port, free_port(port)
        database = home.own("prefect", "prefect.db")
        self.unfinished = home.own("prefect", "unfinished")
        if self.unfinished.exists() or not database.exists():
            self.unfinished.touch()
            for end in ("", "-wal", "-shm", "-journal"):
                Path(f"{database}{end}").unlink(missing_ok=True)
        env = {
            "PREFECT_HOME": str(database.parent),
            "PREFECT_PROFILES_PATH": os.devnull,
            "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"http://{LOOPBACK}:{port}",
            "PREFECT_SERVER_DEPLOYMENTS_CONCURRENCY_SLOT_WAIT_SECONDS": "5",
            "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": str(not is_brief),
            "PREFECT_SERVER_MEMO_STORE_PATH": str(home.own("prefect", "memo_store.toml")),
            "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(not is_brief),
            "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events" + ",flow_runs" * (not is_brief),
            "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "0.1" if is_brief else "1",
            "PREFECT_SERVER_UI_API_URL": "/api",
            # By default it writes into the installed package, which may be read-only.
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home.own("cache", "prefect-ui")),
        }
        env |= environment_without("PREFECT_", ("PREFECT_SERVER_API_", "PREFECT_SERVER_SERVICES_"))
        env["STRATAFIT_HOME"] = str(home.root)
        for part in ("UI", "SERVICES_SCHEDULER", "SERVICES_LATE_RUNS") if is_brief else ():
            env[f"PREFECT_SERVER_{part}_ENABLED"] = "false"
        super().__init__(home, "prefect", [f"{__package__}.prefect_app"], env, port, "/api/health")

    def wait(self, meanwhile: Chores = ()) -> str:
        address = super().wait(meanwhile)
        self.unfinished.unlink(missing_ok=True)
        return address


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
