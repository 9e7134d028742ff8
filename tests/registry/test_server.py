"""On a user's MLflow server, behind a proxy that can fail."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import mlflow
import pytest
from background import http
from shop_orders import orders

from stratafit.registry import aliases
from stratafit.registry.catalog import read_catalog
from stratafit.registry.store import tracking_client
from stratafit.registry.stored import load_bundle
from stratafit.spec.errors import InputError, UnavailableError
from stratafit.spec.home import Home

pytestmark = pytest.mark.exhaustive

OPTIONS = {"name": "far", "target": "sales", "algorithm": "glm"}


class Proxy(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body, where = self.server.fault
        if where not in self.path:
            answer = http.get(self.server.target + self.path)
            status, body = answer.status_code, answer.content
        self.send_response(status)
        self.send_header("Retry-After", "3600")
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def far(train, mlflow_server, tmp_path_factory):
    """Two versions, trained from another home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STRATAFIT_HOME", str(tmp_path_factory.mktemp("far")))
        patch.setenv("MLFLOW_TRACKING_URI", mlflow_server)
        for rows in (200, 300):
            assert train(orders(300).head(rows), **OPTIONS)["promoted"]
    return mlflow_server


@pytest.fixture
def here(far, tmp_path, monkeypatch):
    monkeypatch.setenv("STRATAFIT_HOME", str(tmp_path))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", far)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")
    return Home()


@pytest.fixture
def proxy(here, far, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.target, server.fault = far, (200, b"", "nowhere")
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hush@127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


@pytest.mark.parametrize("body", [b"<html>Busy</html>", b'{"message": "Busy"}'])
@pytest.mark.parametrize("status", [429, 502, 503])
def test_a_busy_server_is_away(status, body, here, proxy, caplog):
    load_bundle(here, "far")
    for where in ("manifest.json", "mlflow-artifacts", "/"):
        proxy.fault = (status, body, where)
        with pytest.raises(UnavailableError, match="does not answer") as raised:
            load_bundle(here, "far", 1)  # which this home has not fetched
    assert load_bundle(here, "far").version == 2
    assert "what it last said" in caplog.text
    assert "hush" not in str(raised.value) + (here.root / "cache/catalogs/far.json").read_text()


def test_a_refusal_is_not_an_outage(here, proxy):
    load_bundle(here, "far")
    proxy.fault = (403, b"No", "/")
    with pytest.raises(InputError, match="refuses our credentials"):
        load_bundle(here, "far")


def test_one_registry_does_not_stand_in_for_another(here, far, proxy, monkeypatch):
    proxy.fault = (503, b"", "/")
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", far)
        load_bundle(here, "far")
    with pytest.raises(UnavailableError):
        load_bundle(here, "far")


def test_registered_and_copied_versions_open(here):
    client, first = tracking_client(here), read_catalog(here, "far").version(1)
    assert client.get_run(first.run_id).info.run_name == "v1 promoted"
    mlflow.register_model(f"models:/{first.model_id}", "near")
    client.copy_model_version("models:/far/1", "near")
    client.copy_model_version("models:/near/1", "near")
    expected = load_bundle(here, "far", 1).manifest.record
    assert [load_bundle(here, "near", n).manifest.record for n in (1, 2, 3)] == [expected] * 3

    experiment = client.get_run(first.run_id).info.experiment_id
    mlflow.register_model(f"models:/{client.create_logged_model(experiment).model_id}", "near")
    with pytest.raises(InputError, match="not trained by Stratafit"):
        load_bundle(here, "near", 4)


def test_the_registry_alone_may_be_named(far, train, tmp_path, monkeypatch):
    monkeypatch.setenv("STRATAFIT_HOME", str(tmp_path))
    train(orders(200), **OPTIONS)
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_REGISTRY_URI", far)
        assert aliases.rollback(Home(), "far", "A test.").version == 1
        assert aliases.promote(Home(), "far", 2, "A test.").previous == 1
        with pytest.raises(InputError, match="MLFLOW_TRACKING_URI there too"):
            train(orders(200), **OPTIONS | {"name": "split"})
    assert len(read_catalog(Home(), "far").history) == 1
