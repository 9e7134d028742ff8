"""Retrains in processes of their own, which can be killed at a chosen point."""

import multiprocessing
import os
import pkgutil
import resource
import signal

# The libraries load once, and each run is a fork.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    ["stratafit.spec", "great_expectations", "mlflow.pyfunc", "lightgbm", "sklearn.ensemble",
     "mlflow.store.tracking.sqlalchemy_store", "prefect.flow_engine", "prefect.task_engine"]
)  # fmt: skip


def start(data, home, killed_after=None, largest_file=None):
    """`killed_after` names a function, such as "mlflow:MlflowClient.create_run"."""
    arguments = (dict(os.environ), str(data), str(home.root), killed_after, largest_file)
    process = _processes.Process(target=_retrain, args=arguments, daemon=True)
    process.start()
    return process


def exit_code(process):
    process.join(300)
    return process.exitcode


def _retrain(environment, data, home, killed_after, largest_file):
    os.environ.update(environment, STRATAFIT_HOME=home)
    from prefect.settings import PREFECT_API_URL, temporary_settings

    from stratafit.cli.terminal import failure
    from stratafit.flows import retrain

    if killed_after:
        _die_after(killed_after)
    if largest_file:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # pytest's capture is a file too
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    with temporary_settings({PREFECT_API_URL: environment["PREFECT_API_URL"]}):
        try:
            retrain(data=data, target="sales", name="shop", algorithm="glm")
        except Exception as error:
            raise SystemExit(failure(error, as_json=False)) from None


def _die_after(path):
    owner, _, name = path.rpartition(".")
    owner = pkgutil.resolve_name(owner)
    function = getattr(owner, name)

    def dying(*arguments, **options):
        function(*arguments, **options)
        os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, name, dying)
