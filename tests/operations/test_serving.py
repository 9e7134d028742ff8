"""`stratafit serve` on its embedded server."""

import signal
import subprocess
from contextlib import contextmanager

import pytest
from background import OWN_SERVERS, PrefectApi, environment, have_ended, running, until
from postgres_server import free_port
from prefect.workers.process import ProcessWorker
from shop_orders import orders

from stratafit.registry.stored import load_bundle
from stratafit.spec.home import Home

TEMPLATE = ProcessWorker.get_default_base_job_template()
CONFIG = """
data = "shop.csv"
target = "sales"
algorithm = "glm"
[schedule]
cron = "0 3 29 2 *"
timezone = "Asia/Tokyo"
[schedule.monitor]
data = "new.csv"
retrain_on_drift = true
"""


@contextmanager
def serving(folder):
    port, log = free_port(), folder / "serve.log"
    command = ["stratafit", "serve", "--config", "shop.toml", "--prefect-port", port]
    with running(command, log, OWN_SERVERS | {"STRATAFIT_HOME": folder / "home"}) as serve:
        until(lambda: "Serving" in log.read_text(), serve)
        yield serve, PrefectApi(f"http://127.0.0.1:{port}/api", folder / "home")


@pytest.mark.slow
@pytest.mark.exhaustive
def test_runs_are_triggered_take_turns_and_survive_a_kill(tmp_path):
    home = Home(tmp_path / "home")
    orders().to_csv(tmp_path / "shop.csv", index=False)
    orders(300, seed=1).eval("price = price + 5").to_csv(tmp_path / "new.csv", index=False)
    (tmp_path / "shop.toml").write_text(CONFIG)

    with serving(tmp_path) as (serve, api), home.lock("run-shop"):
        (schedule,) = (one["schedule"] for one in api.deployment("retrain/shop")["schedules"])
        assert (schedule["cron"], schedule["timezone"]) == ("0 3 29 2 *", "Asia/Tokyo")
        killed = api.trigger("retrain/shop")
        until(lambda: api.state(killed) == "RUNNING", serve)
        trigger = ["prefect", "deployment", "run", "retrain/shop", "-p", "seed=3"]
        env = {"PREFECT_API_URL": api.url, "PREFECT_API_AUTH_STRING": api.password}
        subprocess.run(trigger, env=environment(env), check=True)
        queued = until(
            lambda: [r for r in api.runs("retrain/shop") if "Concurrency" in r["state_name"]], serve
        )[0]["id"]

    (tmp_path / "shop.toml").write_text(CONFIG.replace('cron = "0 3 29 2 *"', ""))
    with serving(tmp_path) as (serve, api):
        assert api.state(killed) == "CRASHED"
        assert api.deployment("retrain/shop")["schedules"] == []
        assert api.finished(queued, serve)["state_type"] == "COMPLETED"
        assert load_bundle(home, "shop").manifest.config.seed == 3

        (tmp_path / "shop.toml").write_text("sead = 3\n" + CONFIG)  # each run reads it afresh
        api.finished(api.trigger("retrain/shop"), serve)
        (tmp_path / "shop.toml").write_text("seed = 3\n" + CONFIG)
        api.trigger("monitor/shop")
        until(lambda: (tmp_path / "serve.log").read_text().count("retrain/shop  ") == 3, serve)
        until(lambda: len({event["event"] for event in api.events("shop")}) == 4, serve)
        assert {event["event"].removeprefix("stratafit.") for event in api.events("shop")} == {
            "retrain.promoted",
            "retrain.failed",
            "monitor.drift",
            "retrain.skipped",
        }

        api.post(f"deployments/{api.deployment('retrain/shop')['id']}/pause_deployment")
        children = serve.children(recursive=True)
        serve.send_signal(signal.SIGINT)
        assert serve.wait(60) == 0 and have_ended(children)
    output = (tmp_path / "serve.log").read_text()
    assert "Did you mean 'seed'?" in output and "Traceback" not in output

    orders(300, seed=2).eval("price = price + 6").to_csv(tmp_path / "new.csv", index=False)
    with serving(tmp_path) as (serve, api):
        assert [api.deployment(f"{f}/shop")["paused"] for f in ("retrain", "monitor")] == [1, 0]
        drifted = api.finished(api.trigger("monitor/shop"), serve)["state"]
        assert drifted["name"] == "Drifted" and "was not started" in drifted["message"]

        with home.lock("monitor-shop"):
            waiting = api.trigger("monitor/shop")
            until(lambda: api.state(waiting) == "RUNNING", serve)
            api.post(f"flow_runs/{waiting}/set_state", state={"type": "CANCELLING"})
            until(lambda: api.events("shop")[-1]["event"] == "stratafit.monitor.cancelled", serve)


@pytest.mark.exhaustive
def test_a_worker_runs_what_deploy_has_put_on_its_pool(prefect_api, cli, tmp_path):
    api, env = PrefectApi(prefect_api), {"STRATAFIT_HOME": str(tmp_path / "home")}
    orders().to_csv(tmp_path / "shop.csv", index=False)
    config = 'segment_by = "region"' + CONFIG + "[gate]\nrequire_approval = true"
    (tmp_path / "shop.toml").write_text(config)
    deploy = ["deploy", "--config", tmp_path / "shop.toml", "--pool"]
    api.post("work_pools/", name="pool", type="process", base_job_template=TEMPLATE)
    assert "Did you mean 'pool'?" in cli(*deploy, "pol", status=2, env=env).stderr
    cli(*deploy, "pool", env=env)
    form = api.deployment("retrain/shop")["parameter_openapi_schema"]["properties"]
    assert len(form) < 12 and all(field["description"] for field in form.values())

    (tmp_path / "elsewhere").mkdir()
    start = ["prefect", "worker", "start", "--pool", "pool"]
    with running(start, tmp_path / "elsewhere" / "log", {"STRATAFIT_HOME": None}) as worker:
        given = {"algorithm": "glm", "segment_by": [], "gate": {"rolling_window": True}}
        run = api.finished(api.trigger("retrain/shop", **given), worker)
        assert (run["state_name"], run["name"]) == ("Not live yet", "shop v1 not live yet")
        assert load_bundle(Home(tmp_path / "home"), "shop", 1).manifest.config.segment_by == []
        orders().assign(leak=orders().sales).head(9).to_csv(tmp_path / "shop.csv", index=False)
        failed = api.finished(api.trigger("retrain/shop"), worker)
    assert failed["state_name"] == "Failed" and "--" not in failed["state"]["message"]
    assert "Traceback" not in str(
        api.post("logs/filter", logs={"flow_run_id": {"any_": [failed["id"]]}})
    )
