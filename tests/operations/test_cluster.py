import sys
from contextlib import ExitStack

import pytest
from background import PrefectApi, running, until
from postgres_server import free_port
from shop_orders import orders

from stratafit.runtime import cluster
from stratafit.spec.errors import InputError, UnavailableError

pytestmark = pytest.mark.slow

OPTIONS = {"target": "sales", "segment_by": "region", "algorithm": ["glm", "boosting"]}


@pytest.fixture
def dask(tmp_path):
    """A client of a real scheduler, and its two workers by name. They have no home of ours."""
    distributed = pytest.importorskip("distributed", reason="the extra `dask` is not installed")
    port, local = free_port(), ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]
    address, away = (
        f"tcp://127.0.0.1:{port}",
        {"STRATAFIT_HOME": "/nowhere", "PREFECT_API_URL": None},
    )
    with ExitStack() as stack:

        def start(name, *command):
            log = tmp_path / f"{name}.log"
            return stack.enter_context(running(["dask", *command, *local], log, away))

        scheduler = start("scheduler", "scheduler", "--port", port)
        workers = {
            name: start(name, "worker", address, "--name", name, "--nthreads", 1, "--no-nanny")
            for name in ("a", "b")
        }
        client = stack.enter_context(distributed.Client(address, timeout=120, set_as_default=False))
        until(lambda: len(client.nthreads()) == 2, scheduler, *workers.values())
        yield client, workers


def figures(result):
    return [result[key] for key in ("algorithm", "metrics", "segments")] + [
        line["metrics"] for line in result["leaderboard"]
    ]


def test_a_cluster_gives_the_local_results_although_a_worker_is_killed(
    dask, train, prefect_api, monkeypatch
):
    (client, workers), result = dask, cluster._result

    def killing_a_busy_worker(runner, future):
        if len(workers) == 2:
            busy = until(lambda: [worker for worker, keys in client.processing().items() if keys])
            workers.pop(client.scheduler_info()["workers"][busy[0]]["name"]).kill()
        return result(runner, future)

    monkeypatch.setattr(cluster, "_result", killing_a_busy_worker)
    remote = train(orders(900), as_flow=True, dask_address=client.scheduler.address, **OPTIONS)

    assert len(workers) == 1
    assert figures(remote) == figures(train(orders(900), **OPTIONS))
    batches = {"name": {"like_": "fit_batch"}}
    until(lambda: PrefectApi(prefect_api).post("task_runs/count", task_runs=batches) >= 4)

    monkeypatch.setattr(cluster, "WORKER_SECONDS", 1)
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
    with cluster.Cluster(client.scheduler.address).connected() as spread:
        monkeypatch.setattr(cluster, "_is_local", lambda address: address.startswith("http"))
        assert spread(sum, [[1, 2], [3]]) == [3, 3]  # as on machines that cannot reach Prefect
        workers.popitem()[1].kill()
        with pytest.raises(UnavailableError, match="lost its scheduler or its workers"):
            spread(sum, [[1, 2], [3]])


def test_a_scheduler_that_is_away_is_named(monkeypatch):
    pytest.importorskip("prefect_dask", reason="the extra `dask` is not installed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    address = f"tcp://127.0.0.1:{free_port()}"
    with pytest.raises(UnavailableError, match=address), cluster.Cluster(address).connected():
        pass


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "prefect_dask", None)
    with (
        pytest.raises(InputError, match=r"stratafit\[dask\]"),
        cluster.Cluster("127.0.0.1:1").connected(),
    ):
        pass
