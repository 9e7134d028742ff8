"""A whole home that commit df38aab made, in another place. `released/make.py` says how."""

import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from background import environment

pytestmark = pytest.mark.slow

LOAD = """
import sys, mlflow, pandas as pd
model = mlflow.pyfunc.load_model(f"models:/{sys.argv[1]}@champion")
model.predict(pd.read_csv(f"{sys.argv[1]}_new.csv")).to_csv("loaded.csv", index=False)
"""
both_models = pytest.mark.parametrize("name", ["sales", "churn"])


@pytest.fixture
def shop(tmp_path):
    with tarfile.open(Path(__file__).with_name("released") / "shop.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "shop"


@pytest.fixture
def run(shop, cli):
    def run(*arguments):
        return cli(*arguments, "--json", cwd=shop, env={"STRATAFIT_HOME": None}).json

    return run


def assert_scores_as_released(run, shop, name, version):
    run("score", name, f"{name}_new.csv", "--explain", "-o", "scored.csv")
    scored, expected = (pd.read_csv(shop / f) for f in ("scored.csv", f"{name}_v{version}.csv"))
    expected = expected.drop(columns=expected.filter(like="reason_"))  # they are worded anew
    assert scored["reason_1"].notna().all()
    pd.testing.assert_frame_equal(scored[expected.columns], expected, rtol=1e-9, atol=1e-9)


@both_models
def test_it_scores_explains_and_rolls_back(name, run, shop):
    status = run("status", name)
    assert status["champion"] == 2 and [move["version"] for move in status["history"]] == [1, 2]
    assert_scores_as_released(run, shop, name, 2)
    assert run("rollback", name)["version"] == 1
    assert_scores_as_released(run, shop, name, 1)


@both_models
@pytest.mark.one_in(2)
def test_mlflow_loads_the_champion_before_any_command_has_run(name, shop):
    env = environment({"MLFLOW_TRACKING_URI": "sqlite:///.stratafit/mlflow.db"})
    subprocess.run([sys.executable, "-c", LOAD, name], cwd=shop, env=env, check=True)
    loaded, expected = (pd.read_csv(shop / f) for f in ("loaded.csv", f"{name}_v2.csv"))
    pd.testing.assert_frame_equal(loaded, expected[loaded.columns], rtol=1e-9)


@both_models
@pytest.mark.exhaustive
def test_it_compares_and_monitors(name, run):
    duel = run("compare", name, 1, 2)
    assert (duel["older"], duel["newer"]) == (1, 2) and duel["comparison"]
    monitored = run("monitor", name, f"{name}_grown.csv")
    assert monitored["version"] == 2 and monitored["accuracy"]["overall"]


@both_models
@pytest.mark.exhaustive
def test_it_retrains_against_the_old_champion_and_is_pruned(name, run, shop, prefect_api):
    unchanged = run("train", "--config", f"{name}.toml")
    assert unchanged["skipped"] and unchanged["version"] == 2

    shutil.copyfile(shop / f"{name}_grown.csv", shop / f"{name}.csv")
    grown = run("train", "--config", f"{name}.toml")
    assert grown["version"] == 3 and grown["verdict"]["champion"] == 2
    assert grown["verdict"]["against_champion"]
    assert list((shop / ".stratafit" / "artifacts" / name / grown["run_id"]).rglob("report.html"))
    assert run("score", name, f"{name}_new.csv", "--version", 3, "-o", "scored.csv")["version"] == 3

    if not grown["promoted"]:
        run("promote", name, 3)
    reports = shop / ".stratafit" / "reports" / name
    (reports / "v1.txt").write_text("mine")
    pruned = run("prune", "--keep", 1)
    assert pruned["versions"] == {"churn": [], "sales": [], name: [1]} and pruned["snapshots"] == 1
    assert [file.name for file in reports.glob("v1.*")] == ["v1.txt"]
    assert len(list((shop / ".stratafit" / "artifacts" / name / "models").iterdir())) == 2
    assert run("rollback", name)["version"] == 2
    assert_scores_as_released(run, shop, name, 2)
    assert not Path("/srv/shop").exists()
