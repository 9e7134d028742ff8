"""A logged model without Stratafit, and Stratafit without a user's name."""

import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from background import OWN_SERVERS, environment
from packaging.requirements import Requirement
from series_tables import weekly
from shop_orders import orders

from stratafit.registry.catalog import read_catalog
from stratafit.spec.home import Home

pytestmark = pytest.mark.exhaustive

PREDICT = """
import mlflow, pandas as pd
model = mlflow.pyfunc.load_model("model")
model.predict(pd.read_parquet("rows"), params={"explain": True}).to_parquet("scored")
import stratafit
assert "stratafit.zip" in stratafit.__file__
"""


def link_libraries(needs, folder, seen):
    """What installing them would give, from this environment."""
    for need in needs:
        if (key := (need.name.lower(), *sorted(need.extras))) in seen:
            continue
        seen.add(key)
        found = distribution(need.name)
        assert found.version in need.specifier
        for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            if not (folder / top).exists():
                (folder / top).symlink_to(found.locate_file(top))
        own = [
            one
            for one in map(Requirement, found.requires or [])
            if not one.marker or any(one.marker.evaluate({"extra": e}) for e in {"", *need.extras})
        ]
        link_libraries(own, folder, seen)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (orders(400), {"target": "sales", "algorithm": "forest", "segment_by": "region"}),
        (orders(400), {"target": "channel", "algorithm": "boosting"}),
        (weekly(60, 2, 2).drop(columns="truth"), {"target": "units", "time": "week"}),
    ],
)
def test_a_model_scores_with_only_its_requirements(table, options, train, tmp_path):
    uri, rows = f"models:/{train(table, **options)['name']}/1", table.tail(20)
    model = shutil.copytree(mlflow.artifacts.download_artifacts(uri), tmp_path / "model")
    pins = (model / "requirements.txt").read_text().split()
    assert all("==" in pin for pin in pins) and not any("stratafit" in pin for pin in pins)
    (tmp_path / "libraries").mkdir()
    link_libraries(map(Requirement, pins), tmp_path / "libraries", set())
    rows.to_parquet(tmp_path / "rows")

    env = environment({"PYTHONPATH": tmp_path / "libraries"})
    subprocess.run([sys.executable, "-S", "-c", PREDICT], cwd=tmp_path, env=env, check=True)
    expected = mlflow.pyfunc.load_model(uri).predict(rows, params={"explain": True})
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "scored"), expected)


def test_a_user_id_without_a_passwd_entry_trains_and_promotes(tmp_path):
    stranger = ["unshare", "--user", "--map-user=54321"]
    if not shutil.which("unshare") or subprocess.run([*stranger, "true"]).returncode:
        pytest.skip("This system has no user namespaces.")
    orders(200).to_csv(tmp_path / "shop.csv", index=False)
    unnamed = dict.fromkeys(["HOME", "USER", "LOGNAME", "LNAME", "USERNAME"])
    # Outside its namespace the process is still us, and may be root: no cache must go to /.
    env = {"STRATAFIT_HOME": tmp_path / "home", "MPLCONFIGDIR": tmp_path}
    command = [Path(sys.executable).with_name("stratafit"), "train", "shop.csv"]
    command += ["--target", "sales", "--algorithm", "glm"]
    subprocess.run(
        [*stranger, *command],
        cwd=tmp_path,
        env=environment(OWN_SERVERS | unnamed | env),
        check=True,
    )
    (move,) = read_catalog(Home(tmp_path / "home"), "shop").history
    assert move.who == "the gate, run by user 54321"
