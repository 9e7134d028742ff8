import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from background import OWN_SERVERS, answers, running, until
from postgres_server import free_port
from shop_orders import orders

from stratafit.registry import aliases
from stratafit.registry.catalog import read_catalog
from stratafit.registry.pruning import prune
from stratafit.registry.store import tracking_client
from stratafit.registry.stored import load_bundle
from stratafit.spec.errors import InputError, ValidationError
from stratafit.spec.home import Home

pytestmark = pytest.mark.slow

OPTIONS = {"target": "sales", "algorithm": "glm", "gate": {"require_approval": True}}


@pytest.fixture(scope="module")
def grown(train, tmp_path_factory):
    """A home in which versions 2 and then 4 of five were champion, and two runs stopped."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STRATAFIT_HOME", str(tmp_path_factory.mktemp("grown")))
        for rows in range(200, 205):
            train(orders(rows), name="shop", **OPTIONS)
        train(orders(200), name="sibling", **OPTIONS)
        for _ in range(2):
            with pytest.raises(ValidationError):
                train(orders(12), name="shop", **OPTIONS)
        for version in (2, 4):
            aliases.promote(Home(), "shop", version, "A test.")
        return Home()


@pytest.fixture
def copy(grown, tmp_path):
    return Home(shutil.copytree(grown.root, tmp_path / "copy"))


def files(home):
    kinds = ("artifacts", "reports", "snapshots")
    return {f for kind in kinds for f in (home.root / kind).rglob("*") if f.is_file()}


def test_only_what_nothing_needs_is_deleted(copy, grown):
    original, first = files(grown), read_catalog(copy, "shop").version(1)
    done = prune(copy, None, keep=1)
    client = tracking_client(copy)
    experiment = client.get_experiment_by_name("shop").experiment_id
    runs = client.search_runs([experiment], run_view_type=3)  # deleted ones too

    assert done.versions == {"shop": [1, 3], "sibling": []}
    assert [version.number for version in read_catalog(copy, "shop").versions] == [2, 4, 5]
    assert {run.data.tags.get("version") for run in runs} == {"2", "4", "5", None}
    assert [run.info.status for run in runs].count("FAILED") == 1
    assert {f.stem for f in copy.folder("reports", "shop").glob("*.html")} == {"v2", "v4", "v5"}
    assert len(list(copy.folder("artifacts", "shop", "models").iterdir())) == 3
    assert done.snapshots == 1 and copy.snapshot(first.tags["fingerprint"]).exists()
    assert aliases.rollback(copy, "shop", "A test.").version == 2
    assert load_bundle(copy, "shop").served
    assert prune(copy, "shop", keep=5).bytes == 0
    assert files(grown) == original


@pytest.mark.exhaustive
def test_a_dry_run_says_the_same_and_deletes_nothing(copy, cli):
    tracking_client(copy).set_registered_model_alias("shop", "audit", "1")
    before, env = files(copy), {"STRATAFIT_HOME": str(copy.root)}
    said = cli("prune", "shop", "--keep", 1, "--dry-run", "--json", env=env).json

    assert said["versions"] == {"shop": [3]} and files(copy) == before
    assert prune(copy, "shop", keep=1).model_dump() == said | {"dry_run": False}


@pytest.mark.exhaustive
def test_a_killed_run_counts_as_a_stopped_one(copy):
    client = tracking_client(copy)
    experiment = client.get_experiment_by_name("shop").experiment_id
    newest = client.search_runs([experiment], "status = 'FAILED'")[0].info.run_id
    client.set_terminated(newest, "KILLED")
    prune(copy, "shop", keep=1)
    stopped = client.search_runs([experiment], "status != 'FINISHED'")
    assert [run.info.run_id for run in stopped] == [newest]


@pytest.mark.exhaustive
def test_it_waits_for_a_running_retrain(copy):
    with ThreadPoolExecutor() as pool:
        with copy.workspace("shop") as folder:
            pruning = pool.submit(prune, copy, "shop", 1)
            threading.Event().wait(1.5)
            assert folder.exists() and not pruning.done()
        assert pruning.result().versions == {"shop": [1, 3]}


def test_a_misspelt_name_gets_the_nearest(copy):
    with pytest.raises(InputError, match="Did you mean 'shop'"):
        prune(copy, "shopp", keep=1)


@pytest.mark.exhaustive
def test_on_a_server_only_our_own_runs_and_artifacts_go(train, tmp_path, monkeypatch):
    port = free_port()
    command = ["mlflow", "server", "--port", port, "--workers", 1]
    command += ["--backend-store-uri", "sqlite:///theirs.db"]
    env = OWN_SERVERS | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with running(command, tmp_path / "server.log", env) as server:
        until(lambda: answers(f"http://127.0.0.1:{port}/health"), server)
        monkeypatch.setenv("STRATAFIT_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        client = tracking_client(Home())
        theirs = client.create_run(client.create_experiment("shop"), tags={"kind": "retrain"})
        client.log_text(theirs.info.run_id, "mine", "notes.txt")
        client.set_terminated(theirs.info.run_id)
        for rows in (200, 201):
            train(orders(rows), name="shop", **OPTIONS)

        assert prune(Home(), None, keep=1).versions == {"shop": [1]}
        assert client.get_run(theirs.info.run_id).info.lifecycle_stage == "active"
    for name in ("notes.txt", "report.html", "MLmodel"):
        assert len(list((tmp_path / "mlartifacts").rglob(name))) == 1
