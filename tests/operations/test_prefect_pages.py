"""What a run shows in Prefect, and who gets into the home's server."""

import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from background import PrefectApi, http, until
from shop_orders import orders

from stratafit.runtime.password import is_of_home
from stratafit.spec.errors import InputError, ValidationError
from stratafit.spec.home import Home


@pytest.fixture
def api(prefect_api):
    return PrefectApi(prefect_api)


def test_only_the_owner_gets_in_and_only_by_a_local_name(api, home):
    flows, auth = f"{api.url}/flows/count", tuple(api.password.split(":"))
    assert http.post(flows, auth=auth).status_code == 200
    assert http.post(flows).status_code == 401
    assert http.post(flows, auth=auth, headers={"Host": "example.org"}).status_code == 400
    assert stat.S_IMODE((home.root / "prefect" / "password").stat().st_mode) == 0o600
    assert is_of_home(home, api.url) and not is_of_home(home, "http://example.org/api")


def test_a_wrong_password_is_named(api, train):
    from prefect.settings import PREFECT_API_AUTH_STRING, temporary_settings

    with temporary_settings({PREFECT_API_AUTH_STRING: "a:b"}), pytest.raises(InputError) as error:
        train("absent.csv", as_flow=True, target="y")
    assert "PREFECT_API_AUTH_STRING" in str(error.value)


def test_a_home_is_closed_to_others_unless_it_holds_the_users_files(tmp_path):
    def mode(path):
        return stat.S_IMODE(path.stat().st_mode)

    assert mode(Home(tmp_path / "new").folder("reports").parent) == 0o700
    for name in ("old", "shared"):
        Home(tmp_path / name).own("reports", "a.html").touch()
        (tmp_path / name).chmod(0o755)
    (tmp_path / "shared" / "thesis.txt").touch()
    for name in ("old", "shared"):
        Home(tmp_path / name).close_to_others()
    assert (mode(tmp_path / "old"), mode(tmp_path / "shared")) == (0o700, 0o755)
    assert mode(tmp_path / "shared" / "reports") == 0o700


def test_writers_at_once_are_not_turned_away(api):
    flow = api.post("flows/", name="crowd")["id"]

    def write(_):
        run = api.post("flow_runs/", flow_id=flow)["id"]
        return api.post(f"flow_runs/{run}/set_state", state={"type": "RUNNING"})["status"]

    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(write, range(32))) == {"ACCEPT"}


def test_a_retrain_shows_its_verdict_and_bad_data_one_sentence(api, train):
    def shown(state):
        run = str(state.state_details.flow_run_id)
        (page,) = api.post("artifacts/filter", flow_runs={"id": {"any_": [run]}})

        def logs():
            return str(api.post("logs/filter", logs={"flow_run_id": {"any_": [run]}}))

        until(lambda: "Finished in state " + state.name in logs())
        return api.get(f"flow_runs/{run}")["name"], page, logs()

    rows = orders(200).assign(**{"![x](y)": 1})
    options = {"name": "Page 1", "target": "sales", "algorithm": "glm", "return_state": True}
    state = train(rows, as_flow=True, **options)
    name, page, logs = shown(state)
    assert (state.name, name, page["key"]) == ("Promoted", "Page 1 v1 promoted", "retrain-page-1")
    assert f"/runs/{state.result()['run_id']}/artifacts/report.html?" in page["data"]
    assert r"\!\[x\]\(y\)" in page["data"] and "v1 promoted: There was no champion" in logs

    state = train(rows.head(9), as_flow=True, **options)
    with pytest.raises(ValidationError) as error:
        state.result()
    name, page, logs = shown(state)
    assert (state.message, name) == (str(error.value), "Page 1 failed")
    assert "Traceback" not in logs
