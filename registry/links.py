"""Addresses of pages in MLflow's UI."""

from contextlib import suppress

from ..spec.errors import StratafitError
from ..spec.home import Home
from .store import reaching, tracking_client

# Without it, the UI opens on its pages for traces, which are empty.
_VIEW = "?workflowType=machine_learning"


def runs_page(home: Home, address: str) -> str:
    """Of the model that this home trained last, or else the list of experiments."""
    if not address.startswith("http"):  # the user's database, which has no pages
        return address
    page = "experiments"
    with suppress(StratafitError), reaching(home):
        client = tracking_client(home)
        found = [client.get_experiment_by_name(name) for name in home.models()]
        ids = [one.experiment_id for one in found if one and one.lifecycle_stage == "active"]
        for run in client.search_runs(ids, max_results=1) if ids else ():
            page = f"experiments/{run.info.experiment_id}/runs"
    return f"{address.rstrip('/')}/#/{page}{_VIEW}"


def run_page(home: Home, address: str, run_id: str, artifact: str = "") -> str:
    with reaching(home):
        experiment = tracking_client(home).get_run(run_id).info.experiment_id
    page = f"experiments/{experiment}/runs/{run_id}" + f"/artifacts/{artifact}" * bool(artifact)
    return f"{address.rstrip('/')}/#/{page}{_VIEW}"
