"""The Compose file's own commands, settings and health checks, as processes on 127.0.0.1."""

import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from background import OWN_SERVERS, PrefectApi, answers, environment, have_ended, running, until
from postgres_server import free_port, postgres  # noqa: F401
from shop_orders import orders

DOCKER = Path(__file__).parents[2] / "docker"
CONFIG = """
data = "shop.csv"
target = "sales"
algorithm = "glm"
[schedule]
cron = "0 3 29 2 *"
[schedule.score]
data = "shop.csv"
output = "${SCORES_URL}"
output_table = "shop_scores"
"""


def compose_config(**variables):
    if not shutil.which("docker-compose"):
        pytest.skip("docker-compose is not installed")
    command = ["docker-compose", "-f", DOCKER / "compose.yaml", "config"]
    env = environment({"PROJECT": "/project", "CONFIG": None, **variables})
    return subprocess.run(command, env=env, capture_output=True, text=True)


def test_the_file_is_valid_closed_to_the_network_and_has_no_default_password():
    assert "set POSTGRES_PASSWORD" in compose_config(POSTGRES_PASSWORD=None).stderr
    services = yaml.safe_load(compose_config(POSTGRES_PASSWORD="x").stdout)["services"]

    assert services.keys() == {"postgres", "prefect", "mlflow", "scheduler"}
    assert [name for name in services if "build" in services[name]] == ["prefect"]
    for service in services.values():
        assert service["healthcheck"]["test"]
        assert all("127.0.0.1" in str(port) for port in service.get("ports", []))


class Stack:
    """Moves each service's hosts, ports and folders to this machine."""

    def __init__(self, folder, database):
        self.folder, self.processes = folder, ExitStack()
        parsed = yaml.safe_load(compose_config(POSTGRES_PASSWORD=database.password).stdout)
        self.services = parsed["services"]
        self.moves = {
            "stratafit@postgres:": "tester@127.0.0.1:",
            "0.0.0.0": "127.0.0.1",
            "//mlflow:": "//127.0.0.1:",
            "//prefect:": "//127.0.0.1:",
            "5432": database.port,
            **{port: free_port() for port in ("4200", "5000", "8080")},
            **{path: f"{folder}{path}" for path in ("/state", "/artifacts", "/project")},
        }

    def moved(self, text):
        return re.sub("|".join(map(re.escape, self.moves)), lambda m: str(self.moves[m[0]]), text)

    def env(self, name):
        own = {key: self.moved(value) for key, value in self.services[name]["environment"].items()}
        return OWN_SERVERS | {"HOME": str(self.folder / name)} | own

    def start(self, name):
        (self.folder / name).mkdir(exist_ok=True)
        command = map(self.moved, self.services[name]["command"])
        return self.processes.enter_context(running(command, self.log(name), self.env(name)))

    def log(self, name):
        return self.folder / f"{name}.log"

    def wait_until_healthy(self, name, process):
        check = [self.moved(part) for part in self.services[name]["healthcheck"]["test"][1:]]
        until(lambda: answers(check[-1].split("'")[1]), process)
        subprocess.run(check, env=environment({}), check=True)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_services_retrain_score_into_a_table_and_outlast_mlflow(postgres, tmp_path, cli):  # noqa: F811
    stack, project = Stack(tmp_path, postgres), tmp_path / "project"
    project.mkdir()
    (project / "model.toml").write_text(CONFIG)
    orders().to_csv(project / "shop.csv", index=False)
    env = stack.env("scheduler")
    api = PrefectApi(env["PREFECT_API_URL"], env["STRATAFIT_HOME"])

    def psql(url, *arguments):
        command = ["psql", url, "--no-align", "--tuples-only", *arguments]
        return subprocess.check_output(command, env=environment(env), text=True)

    psql(env["SCORES_URL"].replace("/scores", "/postgres"), "-f", DOCKER / "databases.sql")

    with stack.processes:
        servers = {name: stack.start(name) for name in ("prefect", "mlflow")}
        for name, server in servers.items():
            stack.wait_until_healthy(name, server)
        scheduler = stack.start("scheduler")
        stack.wait_until_healthy("scheduler", scheduler)
        for flow in ("retrain", "score", "score"):
            run = api.finished(api.trigger(f"{flow}/shop"), scheduler)
            assert run["state_type"] == "COMPLETED", run["state"]["message"]
        batches = "select model_version, count(*) from shop_scores group by 1, scored_at"
        assert psql(env["SCORES_URL"], "-c", batches) == "1|600\n"
        assert list((tmp_path / "artifacts").rglob("report.html"))

        scheduler.terminate()
        assert scheduler.wait(60) == 0 and api.deployment("retrain/shop")["paused"]
        told = [api.post(f"{kind}/filter") for kind in ("logs", "flow_runs", "artifacts")]
        told += [stack.log(name).read_text() for name in ("prefect", "mlflow", "scheduler")]
        told += [file.read_bytes() for file in (tmp_path / "artifacts").rglob("*.*")]
        assert postgres.password[:4] not in str(told)
        assert "View run" not in stack.log("scheduler").read_text()

        mlflow = [servers["mlflow"], *servers["mlflow"].children(recursive=True)]
        for process in mlflow:
            process.kill()
        until(lambda: have_ended(mlflow))
        cli("score", "shop", project / "shop.csv", "-o", tmp_path / "scored.csv", env=env)
        stopped = cli("train", "--config", project / "model.toml", status=2, env=env)
        assert stopped.stderr.splitlines()[-1].startswith("Error: The MLflow server at")
