import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pandas as pd
import pytest
from background import OWN_SERVERS, environment, have_ended, running, until
from doomed_runs import exit_code, start
from shop_orders import orders

from stratafit.flows.scoring import score
from stratafit.registry.catalog import read_catalog
from stratafit.registry.stored import read_result
from stratafit.spec.config import Job
from stratafit.spec.home import Home

pytestmark = pytest.mark.slow

SCRIPT = """
from stratafit.flows import retrain
print("version", retrain(data="600.csv", target="sales", name="shop", algorithm="glm")["version"])
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    for rows in (600, 700, 800):
        orders(800).head(rows).to_csv(folder / f"{rows}.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def original(folder, prefect_api):
    """A home whose champion came from a script, after kills while both stores were being made."""
    home = Home(folder / "home")
    command, env = [sys.executable, "-c", SCRIPT], OWN_SERVERS | {"STRATAFIT_HOME": home.root}
    written = home.root / "prefect" / "prefect.db-wal"
    with running(command, folder / "killed.log", env) as script:
        until(lambda: written.exists() and written.stat().st_size > 300_000, script)
        servers = script.children(recursive=True)
        script.kill()
        until(lambda: have_ended(servers))
    killed = start(folder / "600.csv", home, "kill", ["alembic.operations:Operations.create_table"])
    assert exit_code(killed) == -signal.SIGKILL

    env = environment(env | {"HOME": folder / "user"})
    done = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True)
    assert done.stdout == "version 1\n" and "Traceback" not in done.stderr, done.stderr
    return home


@pytest.fixture
def copy(original, tmp_path, monkeypatch):
    monkeypatch.setenv("STRATAFIT_HOME", str(shutil.copytree(original.root, tmp_path / "a copy")))
    return Home()


def scoring_version(folder):
    return score("shop", Job(data=folder / "600.csv", output=folder / "scored.csv")).version


@pytest.mark.exhaustive
def test_a_script_needs_no_server_and_keeps_its_state_in_the_home(original, folder):
    with closing(sqlite3.connect(original.root / "prefect" / "prefect.db")) as db:
        states = db.execute("select state_type from task_run").fetchall()
    assert len(states) > 10 and set(states) == {("COMPLETED",)}
    assert not (folder / "user" / ".prefect").exists() and not (folder / "mlruns").exists()


@pytest.mark.exhaustive
def test_after_a_kill_the_champion_scores_and_the_next_run_concludes_it(copy, folder):
    for point, champion in (("create_model_version", 1), ("set_registered_model_alias", 3)):
        killed = start(folder / "700.csv", copy, "kill", [f"mlflow:MlflowClient.{point}"])
        assert exit_code(killed) == -signal.SIGKILL
        assert scoring_version(folder) == champion
    assert exit_code(start(folder / "800.csv", copy)) == 0
    assert scoring_version(folder) == 4
    assert read_catalog(copy, "shop").earlier_champions() == [1, 3]
    assert [read_result(copy, "shop", number).promoted for number in (3, 4)] == [True, True]


@pytest.mark.exhaustive
def test_a_full_disk_is_no_bug_and_spoils_nothing(copy, folder):
    for largest_file in (2_000, 100_000):
        assert exit_code(start(folder / "700.csv", copy, largest_file=largest_file)) == 2
        assert scoring_version(folder) == 1
    assert exit_code(start(folder / "700.csv", copy)) == 0
    assert scoring_version(folder) > 1


@pytest.mark.exhaustive
def test_two_runs_at_once_both_finish_while_scoring_goes_on(copy, folder):
    runs, versions = [start(folder / f"{rows}.csv", copy) for rows in (700, 800)], []
    while any(run.is_alive() for run in runs):
        versions.append(scoring_version(folder))
        runs[0].join(0.5) if runs[0].is_alive() else runs[1].join(0.5)

    assert [run.exitcode for run in runs] == [0, 0]
    assert versions[0] == 1 and versions == sorted(versions)
    assert len(read_catalog(copy, "shop").versions) == 3


@pytest.mark.exhaustive
def test_a_copy_works_through_mlflow_and_leaves_the_original_alone(
    copy, original, folder, cli, monkeypatch
):
    import mlflow

    def contents():
        return {file: file.read_bytes() for file in original.root.rglob("*") if file.is_file()}

    before, away = contents(), original.root.rename(folder / "away")
    try:
        cli("status", "shop")
        monkeypatch.setenv("MLFLOW_TRACKING_URI", copy.embedded_uri)  # so that it is undone
        mlflow.set_tracking_uri(copy.embedded_uri)
        predicted = mlflow.pyfunc.load_model("models:/shop@champion").predict(orders(800).head(600))
    finally:
        away.rename(original.root)
    assert scoring_version(folder) == 1
    assert list(predicted.prediction) == pytest.approx(
        pd.read_csv(folder / "scored.csv").prediction
    )
    assert exit_code(start(folder / "700.csv", copy)) == 0
    assert scoring_version(folder) == 2 and contents() == before
