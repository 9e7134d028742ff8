import shutil

import pytest
from background import OWN_SERVERS, answers, running, until
from postgres_server import free_port
from shop_orders import orders

from stratafit.spec.home import Home


@pytest.fixture(scope="session")
def trained_shop(train, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STRATAFIT_HOME", str(tmp_path_factory.mktemp("shop")))
        options = {"name": "shop", "target": "sales", "algorithm": "glm", "metric": "mae"}
        table = orders(300).rename(columns={"price": "unit price"})
        train(table.head(200), **options)
        train(table, gate={"require_approval": True}, **options)
        return Home()


@pytest.fixture
def shop(trained_shop, tmp_path, monkeypatch):
    """The current home. Version 1 of "shop" is live, and version 2 awaits approval."""
    monkeypatch.setenv("STRATAFIT_HOME", str(shutil.copytree(trained_shop.root, tmp_path / "shop")))
    return Home()


@pytest.fixture(scope="session")
def mlflow_server(tmp_path_factory):
    """A user's, with its own database and artifacts."""
    port, folder = free_port(), tmp_path_factory.mktemp("server")
    command = ["mlflow", "server", "--port", port, "--workers", 1]
    command += ["--backend-store-uri", "sqlite:///theirs.db"]
    env = OWN_SERVERS | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with running(command, folder / "server.log", env) as server:
        until(lambda: answers(f"http://127.0.0.1:{port}/health"), server)
        yield f"http://127.0.0.1:{port}"
