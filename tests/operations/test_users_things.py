"""Stratafit deletes or changes only what it made."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from background import OWN_SERVERS, PrefectApi, answers, environment, http, running, until
from postgres_server import free_port
from shop_orders import orders

from stratafit.registry.catalog import read_catalog
from stratafit.registry.pruning import prune
from stratafit.registry.store import tracking_client
from stratafit.spec.errors import InputError
from stratafit.spec.home import Home, replacing

OPTIONS = {"target": "sales", "algorithm": "glm", "gate": {"require_approval": True}}
CONFIG = 'data = "shop.csv"\ntarget = "sales"\nalgorithm = "glm"\n'
USERS_FILES = (
    "work/thesis/ch1.txt",
    "work/other/notes.txt",
    "reports/thesis/v1.docx",
    "reports/thesis/v9.html",
    "artifacts/thesis/models/mine.pkl",
    "cache/models/thesis/m-mine/weights",
    "snapshots/monday.parquet",
    "snapshots/.stratafit-backup01/mine",
    ".stratafit-old/mlflow.db",
    "prefect/prefect.db.bak",
    "logs/app.log",
    "attempts/thesis/first.json",
)


def plant(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")
        os.utime((folder / name).parent, (0, 0))


def size(folder):
    """Without MLflow's database, which frees its pages for reuse and does not shrink."""
    files = (f for f in folder.glob("*/**/*") if f.is_file())
    return sum(file.lstat().st_size for file in files)


@pytest.fixture(scope="module")
def trained(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    plant(folder, USERS_FILES)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STRATAFIT_HOME", str(folder))
        for rows in (200, 201, 202):
            train(orders(rows), name="thesis", **OPTIONS)
    return folder


@pytest.fixture
def project(trained, tmp_path):
    return Home(shutil.copytree(trained, tmp_path / "project"))


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_home_among_the_users_files_leaves_them_alone_and_counts_true(project, cli, tmp_path):
    orders(20).to_csv(tmp_path / "new.csv", index=False)
    here = {"cwd": project.root, "env": {"STRATAFIT_HOME": "."}}
    linked = project.report("thesis", 2)
    linked.symlink_to(linked.rename(tmp_path / "kept.html"))
    killed = replacing(project.warehouse("thesis"))
    draft = killed.__enter__()
    draft.write_text("half a file")
    os.utime(draft.parent, (0, 0))
    before = size(project.root)

    said = cli("prune", "--keep", 1, "--json", **here).json
    assert said["versions"] == {"thesis": [1, 2]} and not draft.exists()
    assert said["bytes"] == before - size(project.root)
    cli("score", "thesis", tmp_path / "new.csv", "--version", 3, "-o", tmp_path / "out.csv", **here)
    assert {(project.root / name).read_text() for name in USERS_FILES} == {"mine"}
    assert linked.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["mlflow.db", "location", "prefect/prefect.db", "logs/prefect.log", "demo/opportunities.csv"],
)
@pytest.mark.exhaustive
def test_a_users_file_in_our_place_stops_the_command(name, cli, tmp_path):
    plant(tmp_path, [name])
    stopped = cli("demo", status=2, cwd=tmp_path, env=OWN_SERVERS | {"STRATAFIT_HOME": "."})
    assert name in stopped.stderr and (tmp_path / name).read_text() == "mine"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["reports/shop/v1.html", "warehouse/shop.duckdb"])
def test_a_retrain_that_meets_a_users_file_promotes_nothing(name, train, tmp_path, monkeypatch):
    monkeypatch.setenv("STRATAFIT_HOME", str(tmp_path))
    plant(tmp_path, [name])
    with pytest.raises(InputError, match=name):
        train(orders(200), name="shop", target="sales", algorithm="glm")
    assert (tmp_path / name).read_text() == "mine" and not read_catalog(Home(), "shop").champion
    (tmp_path / name).unlink()
    assert train(orders(200), name="shop", target="sales", algorithm="glm")["promoted"]


def test_a_report_or_a_table_never_takes_the_place_of_a_users_file_or_link(tmp_path):
    home = Home(tmp_path)
    plant(tmp_path, ["reports/shop/v1.html", "reports/shop/remedies.json", "warehouse/notes"])
    (tmp_path / "warehouse" / "shop.duckdb").symlink_to("nowhere")
    for place in (lambda name: home.report(name, 1), home.remedies, home.warehouse):
        with pytest.raises(InputError, match="did not make"):
            place("shop")
    home.report("shop", 2).write_text("ours")
    assert home.report("shop", 2).exists()


@pytest.mark.slow
def test_pruning_spares_what_the_user_keeps_in_mlflow(project):
    client, first = tracking_client(project), read_catalog(project, "thesis").version(1)
    experiment = client.get_experiment_by_name("thesis").experiment_id
    run = client.create_run(experiment, tags={"kind": "retrain"}).info.run_id
    client.log_text(run, "mine", "notes.txt")
    client.set_terminated(run)
    client.create_model_version("thesis", f"runs:/{run}/notes.txt", run, {"model_id": "mine"})
    client.create_model_version("thesis", f"runs:/{run}/notes.txt", run)
    client.copy_model_version("models:/thesis/1", "borrowed")
    binned = client.create_experiment("binned")
    client.delete_experiment(binned)

    assert prune(project, None, keep=1).versions == {"thesis": [1, 2]}
    assert [version.number for version in read_catalog(project, "thesis").versions] == [3, 4, 5]
    assert [file.path for file in client.list_artifacts(run)] == ["notes.txt"]
    assert client.list_logged_model_artifacts(first.tags["model_id"])
    client.restore_experiment(binned)


@pytest.mark.slow
def test_an_experiment_that_the_user_deleted_stays_deleted(train, home):
    client = tracking_client(home)
    client.delete_experiment(binned := client.create_experiment("binned"))
    with pytest.raises(InputError, match="deleted experiment"):
        train(orders(200), name="binned", target="sales", algorithm="glm")
    assert client.get_experiment(binned).lifecycle_stage == "deleted"


@pytest.mark.slow
def test_a_store_that_the_user_names_is_used_also_where_ours_would_be(train, tmp_path, monkeypatch):
    from mlflow import MlflowClient

    monkeypatch.setenv("STRATAFIT_HOME", str(tmp_path))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", Home().embedded_uri)
    MlflowClient(Home().embedded_uri).create_experiment("mine")
    assert train(orders(200), target="sales", algorithm="glm")["promoted"]
    assert not Home().is_embedded


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_embedded_servers_open_only_the_homes_stores(project, tmp_path):
    theirs = tmp_path / "theirs"
    theirs.mkdir()
    url, store = f"sqlite+aiosqlite:///{theirs}/prefect.db", f"sqlite:///{theirs}/mlflow.db"
    (tmp_path / ".env").write_text(f"PREFECT_API_DATABASE_CONNECTION_URL={url}\n")
    (tmp_path / "prefect.toml").write_text(f'server.database.connection_url = "{url}"\n')
    (tmp_path / "pyproject.toml").write_text(
        f'[tool.prefect.server.database]\ndriver = "sqlite+aiosqlite"\nname = "{theirs}/named.db"\n'
    )
    (theirs / "profiles.toml").write_text(
        f'active = "a"\n[profiles.a]\nPREFECT_SERVER_DATABASE_CONNECTION_URL = "{url}"\n'
    )
    env = OWN_SERVERS | {
        "STRATAFIT_HOME": project.root,
        "PREFECT_HOME": theirs,
        "PREFECT_PROFILES_PATH": None,
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": url,
        "PREFECT_API_DATABASE_CONNECTION_URL": url,
        "MLFLOW_BACKEND_STORE_URI": store,
        "MLFLOW_REGISTRY_URI": store,
        "MLFLOW_REGISTRY_STORE_URI": store,
        "MLFLOW_READ_REPLICA_BACKEND_STORE_URI": store,
    }
    mlflow, prefect, log = free_port(), free_port(), tmp_path / "ui.log"
    command = ["stratafit", "ui", "--mlflow-port", mlflow, "--prefect-port", prefect]
    with running(command, log, env) as ui:
        until(lambda: f"Prefect: http://127.0.0.1:{prefect}\n" in log.read_text(), ui)
        PrefectApi(f"http://127.0.0.1:{prefect}/api", project.root).post("flows/", name="here")
        assert answers(f"http://127.0.0.1:{prefect}/")
        # The project is a copy, so this is also the UI of a home that has moved.
        asked = {"name": "thesis", "version": 1, "path": "MLmodel"}
        assert http.get(f"http://127.0.0.1:{mlflow}/model-versions/get-artifact", params=asked).text
        run = read_catalog(project, "thesis").version(1).run_id
        (project.root / "artifacts" / "thesis" / run / "artifacts" / "new.txt").write_text("copy")
        asked = {"run_id": run, "path": "new.txt"}
        assert http.get(f"http://127.0.0.1:{mlflow}/get-artifact", params=asked).text == "copy"

    assert [file.name for file in theirs.iterdir()] == ["profiles.toml"]
    with closing(sqlite3.connect(project.root / "prefect" / "prefect.db")) as db:
        assert db.execute("select name from flow").fetchall() == [("here",)]


@pytest.fixture(scope="module")
def guarded_api(tmp_path_factory):
    """A user's Prefect server, which asks for a password."""
    folder, port = tmp_path_factory.mktemp("guarded"), free_port()
    env = OWN_SERVERS | {"PREFECT_HOME": folder, "PREFECT_SERVER_API_AUTH_STRING": "me:secret"}
    command = ["prefect", "server", "start", "--no-ui", "--port", port]
    with running(command, folder / "server.log", env) as server:
        until(lambda: answers(f"http://127.0.0.1:{port}/api/health"), server)
        yield f"http://127.0.0.1:{port}/api"


PROFILE = 'active = "a"\n[profiles.a]\nPREFECT_API_URL = "{}"\nPREFECT_API_AUTH_STRING = "{}"'
SETTINGS = {
    ".env": "PREFECT_API_URL={}\nPREFECT_API_AUTH_STRING={}",
    "prefect.toml": '[api]\nurl = "{}"\nauth_string = "{}"',
    "pyproject.toml": '[tool.prefect.api]\nurl = "{}"\nauth_string = "{}"',
    ".prefect/profiles.toml": PROFILE,
}
SCRIPT = "from stratafit.flows import retrain; retrain('shop.toml')"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "command"),
    [
        (".prefect/profiles.toml", ["stratafit", "train", "--config", "shop.toml"]),
        (".prefect/profiles.toml", [sys.executable, "-c", SCRIPT]),
        (".env", ["stratafit", "serve", "--config", "shop.toml"]),
        ("prefect.toml", ["stratafit", "ui"]),
        ("pyproject.toml", ["stratafit", "train", "--config", "shop.toml"]),
    ],
)
@pytest.mark.exhaustive
def test_the_server_that_prefect_would_use_is_used(file, command, guarded_api, tmp_path):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(SETTINGS[file].format(guarded_api, "me:secret"))
    (tmp_path / "shop.toml").write_text(CONFIG)
    orders(200).to_csv(tmp_path / "shop.csv", index=False)
    env = OWN_SERVERS | {"HOME": tmp_path, "STRATAFIT_HOME": None, "PREFECT_PROFILES_PATH": None}

    def runs():
        return http.post(f"{guarded_api}/flow_runs/count", auth=("me", "secret")).json()

    before, log = runs(), tmp_path / "command.log"
    if command[1] in ("serve", "ui"):
        ports = ["--prefect-port", free_port()]
        ports += ["--mlflow-port", free_port()] * (command[1] == "ui")
        with running([*command, *ports], log, env) as process:
            until(lambda: guarded_api.removesuffix("/api") in log.read_text(), process)
    else:
        subprocess.run(command, env=environment(env), cwd=tmp_path, check=True)
        assert runs() == before + 1
    assert not (tmp_path / ".stratafit" / "prefect" / "prefect.db").exists()
