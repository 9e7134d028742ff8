"""Whatever stops a retrain, and wherever: its state, event, files and the registry agree."""

import json
import shutil
from pathlib import Path
from uuid import uuid4

import doomed_runs
import pytest
from background import PrefectApi, until
from shop_orders import orders

from stratafit.flows.recovering import recover
from stratafit.registry.catalog import read_catalog
from stratafit.registry.status import status_of
from stratafit.registry.store import tracking_client
from stratafit.spec.home import Home
from stratafit.tasks.conclude import conclude_earlier

pytestmark = pytest.mark.slow

STEPS = [
    "find_champion", "ingest", "unchanged_result", "start_run", "split", "validate",
    "derive_features", "validate_features", "log_checks", "load_matrix", "train_candidates",
    "train_segments", "refit_on_all_rows", "build_bundle", "judge", "register", "log_version",
    "publish_tables", "report", "release",
]  # fmt: skip
CLIENT = "mlflow:MlflowClient."
BEFORE_THE_MOVE = [f"{CLIENT}log_model_artifacts", f"{CLIENT}create_model_version"]
AFTER_THE_MOVE = [f"{CLIENT}set_registered_model_alias", f"{CLIENT}set_model_version_tag"]
STATES = {
    "promoted": {"COMPLETED"},
    "pending": {"COMPLETED"},
    "cancelled": {"CANCELLED"},
    "failed": {"FAILED", "CRASHED"},
}


@pytest.fixture(scope="module")
def original(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    orders(300).to_csv(folder / "grown.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STRATAFIT_HOME", str(folder / "home"))
        train(orders(300).head(280), name="shop", target="sales", algorithm="glm")
    return folder


@pytest.fixture
def retrain(original, prefect_api, tmp_path, monkeypatch):
    """Runs a retrain that should win, and gives its ending once all records agree on one."""
    monkeypatch.setenv("STRATAFIT_HOME", str(shutil.copytree(original / "home", tmp_path / "home")))
    home, api = Home(), PrefectApi(prefect_api)

    def run(mishap=None, *after, **options):
        answer, known = tmp_path / uuid4().hex, {event["id"] for event in api.events("shop")}
        data, before = original / "grown.csv", len(read_catalog(home, "shop").versions)
        process = doomed_runs.start(data, home, mishap, after, answer=str(answer), **options)
        code = doomed_runs.exit_code(process)
        recover("shop")  # as `status` does
        conclude_earlier("shop")  # as the next retrain does
        (event,) = until(lambda: [one for one in api.events("shop") if one["id"] not in known])
        outcome = event["event"].removeprefix("stratafit.retrain.")
        (run.record,) = api.post("flow_runs/filter", flow_runs={"name": {"any_": [answer.name]}})
        assert run.record["state_type"] in STATES[outcome]
        if mishap != "kill":
            assert (code == 0) == (outcome in ("promoted", "pending"))
        if code == 0:
            assert json.loads(answer.read_text())["promoted"] == (outcome == "promoted")
        assert_records_say(home, outcome, event["payload"]["reason"], before)
        return outcome

    return run


def assert_records_say(home, outcome, reason, before):
    catalog, client = read_catalog(home, "shop"), tracking_client(home)
    is_live, new = outcome == "promoted", catalog.versions[before:]
    assert len(new) <= 1 and catalog.champion == (new[0].number if is_live else 1)
    assert status_of(catalog).warnings == []
    assert [(m.previous, m.version) for m in catalog.history[1:]] == [
        (1, catalog.champion)
    ] * is_live
    assert not list(home.folder("attempts", "shop").iterdir())
    runs = client.search_runs([client.get_experiment_by_name("shop").experiment_id])
    assert "RUNNING" not in {run.info.status for run in runs}
    assert len({run.info.run_name for run in runs if "version" in run.data.tags}) == len(
        [run for run in runs if "version" in run.data.tags]
    )
    for version in new:
        run, is_finished = client.get_run(version.run_id), outcome in ("promoted", "pending")
        assert (run.info.status == "FINISHED") == is_finished
        assert version.tags["verdict"] == ("passed" if is_finished else "unreleased")
        assert version.tags["reason"] == run.data.tags["reason"] == reason
        report, stored = home.report("shop", version.number), home.result("shop", version.number)
        assert (report.exists() and "went live" in report.read_text()) == is_live
        assert (stored.exists() and json.loads(stored.read_text())["promoted"]) == is_live
        for name, file in {"report.html": report, "result.json": stored}.items() if is_live else ():
            logged = client.download_artifacts(version.run_id, name)
            assert Path(logged).read_bytes() == file.read_bytes()


@pytest.mark.exhaustive
def test_every_step_can_be_repeated_and_shows_where_its_inputs_came_from(retrain, prefect_api):
    assert retrain("passing fault", *STEPS, *BEFORE_THE_MOVE, AFTER_THE_MOVE[0]) == "promoted"
    ours = {"id": {"any_": [retrain.record["id"]]}}
    tasks = PrefectApi(prefect_api).post("task_runs/filter", flow_runs=ours)
    names = {task["id"]: task["name"] for task in tasks}
    assert sorted(names.values()) == sorted(STEPS)
    assert min(task["run_count"] for task in tasks) == 2
    inputs = {task["name"]: task["task_inputs"] for task in tasks}
    assert {key: [names[one["id"]] for one in given] for key, given in inputs["judge"].items()} == {
        "challenger": ["build_bundle"],
        "champion": ["find_champion"],
        "accept_data": [],
    }
    assert [name for name in STEPS if not any(inputs[name].values())] == ["find_champion"]


@pytest.mark.parametrize("mishap", ["fault", "cancel", "kill"])
@pytest.mark.parametrize("point", [*STEPS[:-1], *BEFORE_THE_MOVE])
@pytest.mark.one_in(11)
def test_a_stop_before_the_move_leaves_the_champion(retrain, mishap, point):
    assert retrain(mishap, point) == ("cancelled" if mishap == "cancel" else "failed")


@pytest.mark.parametrize("mishap", ["fault", "cancel", "kill"])
@pytest.mark.parametrize("point", ["release", *AFTER_THE_MOVE])
@pytest.mark.one_in(4)
def test_a_stop_after_the_move_comes_too_late(retrain, mishap, point):
    assert retrain(mishap, point) == "promoted"


def test_a_cancel_counts_before_its_signal_arrives(retrain):
    assert retrain("cancel in the UI", "report") == "cancelled"


@pytest.mark.exhaustive
def test_the_data_of_a_stopped_run_is_not_skipped_as_unchanged(retrain):
    assert retrain("Ctrl-C", "report") == "failed"
    assert retrain() == "promoted"


def test_a_version_still_awaits_approval_after_a_kill(retrain):
    assert retrain("kill", AFTER_THE_MOVE[0], gate={"require_approval": True}) == "pending"
    assert read_catalog(Home(), "shop").aliases == {"champion": 1, "challenger": 2}
