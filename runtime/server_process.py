"""An embedded server: python -m stratafit.runtime.server_process prefect|prefect-brief|mlflow PORT

It leads its own process group, and ends that group when its standard input closes.
"""

import os
import signal
import subprocess
import sys
import threading

from ..spec.environment import set_defaults, without_collecting
from ..spec.home import Home
from .servers import LOOPBACK


def _end_with_parent() -> None:
    # Both stores are SQLite, whose committed writes survive this.
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGKILL)


def _serve_prefect(port: int, brief: bool) -> None:
    set_defaults(
        {
            "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"http://{LOOPBACK}:{port}",
            "PREFECT_SERVER_DEPLOYMENTS_CONCURRENCY_SLOT_WAIT_SECONDS": "5",
            "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(not brief),
            "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
            "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "0.1" if brief else "1",
            "PREFECT_SERVER_UI_API_URL": "/api",
            # By default it writes into the installed package, which may be read-only.
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(Home().root / "cache" / "prefect-ui"),
        }
    )
    with without_collecting():
        import uvicorn
        from prefect.server.api.server import create_app

        app = create_app(ephemeral=brief)
    uvicorn.run(app, host=LOOPBACK, port=port, log_level="warning")


def _serve_mlflow(port: int) -> None:
    home = Home()
    set_defaults({"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"})
    artifacts = home.folder("artifacts").as_uri()
    options = ["--host", LOOPBACK, "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    options += ["--backend-store-uri", home.embedded_uri, "--default-artifact-root", artifacts]
    subprocess.run([sys.executable, "-P", "-m", "mlflow", "server", *options], check=True)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    kind, port = sys.argv[1], int(sys.argv[2])
    if kind == "mlflow":
        _serve_mlflow(port)
    else:
        _serve_prefect(port, brief=kind == "prefect-brief")
