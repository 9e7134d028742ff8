"""`stratafit serve` on its embedded server."""

import signal
import subprocess
from contextlib import contextmanager

import pytest
from background import OWN_SERVERS, PrefectApi, environment, have_ended, running, until
from postgres_server import free_port
from shop_orders import orders

from stratafit.registry.stored import load_bundle
from stratafit.spec.home import Home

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
        yield serve, PrefectApi(f"http://127.0.0.1:{port}/api")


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
        subprocess.run(trigger, env=environment({"PREFECT_API_URL": api.url}), check=True)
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

        children = serve.children(recursive=True)
        serve.send_signal(signal.SIGINT)
        assert serve.wait(60) == 0 and have_ended(children)
    output = (tmp_path / "serve.log").read_text()
    assert "Did you mean 'seed'?" in output and "Traceback" not in output
