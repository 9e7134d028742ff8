"""Running real servers and commands beside a test, and leaving none behind."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

PATIENCE = 180  # seconds, for a machine that is busy with other work
OWN_SERVERS = dict.fromkeys(
    ["PREFECT_API_URL", "PREFECT_API_AUTH_STRING", "PREFECT_HOME", "MLFLOW_TRACKING_URI"]
)

http = httpx.Client(timeout=60, headers={"Connection": "close"})


def environment(changes):
    """This process's, with our programs first on the path. None removes a variable."""
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return {k: str(v) for k, v in (os.environ | path | changes).items() if v is not None}


@contextmanager
def running(command, log, env=None):
    """The process, in the folder of its `log`. At the end it is killed, with its descendants."""
    with log.open("w") as output:
        process = psutil.Popen(
            list(map(str, command)),
            env=environment(env or {}),
            cwd=log.parent,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            for one in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    one.kill()
            process.wait()


def until(condition, *needed):
    """The first true value of `condition()`, for as long as the `needed` processes live."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never happened."
        assert all(process.poll() is None for process in needed), "A process has ended."
        time.sleep(0.4)
    return value


def answers(url):
    with suppress(httpx.HTTPError):
        return http.get(url).is_success


def have_ended(processes):
    with suppress(psutil.NoSuchProcess):
        return all(not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in processes)


class PrefectApi:
    """What Prefect's UI asks of the server."""

    def __init__(self, url, home=None):
        """Without a `home`, it is the session's server."""
        self.url, self.home = url, home

    @property
    def password(self):
        if self.home:
            return (Path(self.home) / "prefect" / "password").read_text()
        return os.environ["PREFECT_API_AUTH_STRING"]

    def ask(self, method, path, **options):
        auth = tuple(self.password.split(":"))
        answer = http.request(method, f"{self.url}/{path}", auth=auth, **options).raise_for_status()
        return answer.content and answer.json()

    def get(self, path):
        return self.ask("GET", path)

    def post(self, path, **body):
        return self.ask("POST", path, json=body)

    def deployment(self, name):
        return self.get(f"deployments/name/{name}")

    def trigger(self, name, **parameters):
        path = f"deployments/{self.deployment(name)['id']}/create_flow_run"
        return self.post(path, parameters=parameters, state={"type": "SCHEDULED"})["id"]

    def runs(self, name):
        return self.post(
            "flow_runs/filter", deployments={"id": {"any_": [self.deployment(name)["id"]]}}
        )

    def state(self, run_id):
        return self.get(f"flow_runs/{run_id}")["state_type"]

    def finished(self, run_id, *needed):
        until(lambda: self.state(run_id) in ("COMPLETED", "FAILED", "CRASHED"), *needed)
        return self.get(f"flow_runs/{run_id}")

    def events(self, model):
        """The newest 50, the oldest of them first."""
        ours = {"resource": {"id": [f"stratafit.model.{model}"]}, "order": "DESC"}
        return self.post("events/filter", filter=ours)["events"][::-1]
