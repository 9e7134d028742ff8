"""Retrains in processes of their own, which meet a fault, a cancel or a kill at a chosen point."""

import functools
import json
import multiprocessing
import os
import pkgutil
import resource
import signal
import sys

# The libraries load once, and each run is a fork.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    ["stratafit.spec", "great_expectations", "mlflow.pyfunc", "lightgbm", "sklearn.ensemble",
     "matplotlib.figure", "mlflow.store.tracking.sqlalchemy_store", "prefect.flow_engine",
     "prefect.task_engine", "stratafit.flows.retraining"]
)  # fmt: skip


def start(data, home, mishap=None, after=(), largest_file=None, **options):
    """`mishap` is a name of `MISHAPS`. It strikes once after each of these steps or functions,
    such as "register" or "mlflow:MlflowClient.create_run"."""
    options = {"data": str(data), "target": "sales", "name": "shop", "algorithm": "glm", **options}
    arguments = (dict(os.environ), str(home.root), options, mishap, after, largest_file)
    process = _processes.Process(target=_retrain, args=arguments, daemon=True)
    process.start()
    return process


def exit_code(process):
    process.join(300)
    return process.exitcode


def steps():
    from stratafit.tasks.step import Step

    modules = [one for name, one in sys.modules.items() if name.startswith("stratafit.tasks.")]
    return {s.name: s for one in modules for s in vars(one).values() if isinstance(s, Step)}


def _fault():
    raise RuntimeError("A lasting fault.")


def _passing_fault():
    from stratafit.spec.errors import UnavailableError

    raise UnavailableError("A passing fault.")


def _cancel_in_the_ui():
    from prefect import runtime
    from prefect.states import Cancelling

    from stratafit.runtime.flow_runs import force_state

    force_state(runtime.flow_run.id, Cancelling())


def _cancel():
    """As Prefect's runner does it."""
    _cancel_in_the_ui()
    signal.raise_signal(signal.SIGTERM)


MISHAPS = {
    "fault": _fault,
    "passing fault": _passing_fault,
    "cancel": _cancel,
    "cancel in the UI": _cancel_in_the_ui,
    "Ctrl-C": functools.partial(signal.raise_signal, signal.SIGINT),
    "kill": functools.partial(signal.raise_signal, signal.SIGKILL),
}


def _retrain(environment, home, options, mishap, after, largest_file):
    os.environ.update(environment, STRATAFIT_HOME=home)
    from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

    from stratafit.cli.terminal import failure
    from stratafit.flows import retrain
    from stratafit.tasks import step

    step.RETRY_DELAYS = [0.0] * 3
    for point in after:
        _strike_after(point, MISHAPS[mishap])
    if largest_file:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # pytest's capture is a file too
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    answer = options.pop("answer", os.devnull)
    with temporary_settings(
        {key: environment[key.name] for key in (PREFECT_API_URL, PREFECT_API_AUTH_STRING)}
    ):
        try:
            flow = retrain.with_options(flow_run_name=os.path.basename(answer))  # noqa: PTH119
            state = flow(**options, return_state=True)
            if not state.is_final():
                raise SystemExit(130)
            with open(answer, "w") as file:  # noqa: PTH123
                json.dump(state.result(), file)
        except Exception as error:
            raise SystemExit(failure(error, as_json=False)) from None


def _strike_after(point, mishap):
    path, _, name = point.rpartition(".")
    owner, name = (pkgutil.resolve_name(path), name) if path else (steps()[point], "fn")
    function = getattr(owner, name)
    pending = [mishap]

    @functools.wraps(function)
    def struck(*arguments, **options):
        result = function(*arguments, **options)
        if pending:
            pending.pop()()
        return result

    setattr(owner, name, struck)
