import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

from stratafit.runtime.servers import keep_prefect_in_home, prefect_server
from stratafit.spec.home import Home

settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

_numbers = itertools.count()


def pytest_sessionfinish(session):
    """CI installs everything that a test can need, so a skip there is a test that did not run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("STRATAFIT_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_configure(config):
    """One home for the session, before any test module imports Prefect, which reads it once."""
    folder = tempfile.TemporaryDirectory(prefix="stratafit-tests-")
    config.add_cleanup(folder.cleanup)
    for name in ("MLFLOW_TRACKING_URI", "PREFECT_API_URL", "PREFECT_RESULTS_LOCAL_STORAGE_PATH"):
        os.environ.pop(name, None)
    os.environ["STRATAFIT_HOME"] = folder.name
    os.environ["PREFECT_HOME"] = str(Home().folder("prefect"))
    os.environ["PREFECT_PROFILES_PATH"] = os.devnull  # the developer's may name a real server
    keep_prefect_in_home()


def pytest_collection_modifyitems(items):
    """Whatever needs a server, a process or the registry is slow."""
    cases = defaultdict(itertools.count)
    for item in items:
        one_in = item.get_closest_marker("one_in")
        if one_in and next(cases[item.path, item.originalname]) % one_in.args[0]:
            item.add_marker("exhaustive")
        if {"prefect_api", "cli", "train"} & set(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def home():
    return Home()


@pytest.fixture(scope="session")
def prefect_api(home):
    """A real Prefect server, for the flows of this process and of the commands that it starts."""
    with prefect_server(home) as wait_until_up:
        wait_until_up()
        yield os.environ["PREFECT_API_URL"]
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogHandler

        EventsWorker.drain_all(timeout=10)
        APILogHandler().flush()


@pytest.fixture(scope="session")
def train(tmp_path_factory):
    """The real steps on a frame or a file, without Prefect unless the flow is asked for.

    Without a `name`, each call is a new model.
    """
    from stratafit.flows import retrain

    def run(data, as_flow=False, **options):
        if isinstance(data, pd.DataFrame):
            path = tmp_path_factory.mktemp("data") / "table.parquet"
            data.to_parquet(path, index=False)
            data = path
        options = {"data": str(data), "name": f"model{next(_numbers)}", **options}
        return (retrain if as_flow else retrain.fn)(**options)

    return run


@pytest.fixture(scope="session")
def cli(home):
    """Runs the installed command. The result has `.json` when --json was asked for."""

    def run(*arguments, status=0, cwd=None, env=None):
        command = [Path(sys.executable).with_name("stratafit"), *map(str, arguments)]
        environment = {k: v for k, v in (os.environ | (env or {})).items() if v is not None}
        done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr and "Warning: " not in done.stderr
        if "--json" in arguments:
            done.json = json.loads(done.stdout, parse_constant=pytest.fail)
        return done

    return run
