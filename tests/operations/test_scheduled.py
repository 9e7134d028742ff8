import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from background import PrefectApi, until
from series_tables import weekly
from shop_orders import orders

from stratafit.spec.errors import InputError, UnavailableError, ValidationError
from stratafit.tasks import jobs

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def scheduled(prefect_api):
    from stratafit.flows import scheduled

    return scheduled


@pytest.fixture(scope="module")
def name(train):
    return train(orders(), target="sales", algorithm="glm")["name"]


@pytest.fixture
def config(name, tmp_path):
    def write(output):
        orders(150, seed=1).to_csv(tmp_path / "new.csv", index=False)
        (tmp_path / "model.toml").write_text(
            f'name = "{name}"\ndata = "new.csv"\ntarget = "sales"\n'
            f'[schedule.score]\ndata = "new.csv"\noutput = "{output}"\noutput_table = "scores"\n'
            '[schedule.monitor]\ndata = "new.csv"\n'
        )
        return str(tmp_path / "model.toml")

    return write


def is_skipped(summary):
    return summary["reason"].startswith("Skipped")


def test_a_file_is_written_again_only_if_it_or_the_data_changed(scheduled, config, tmp_path):
    file = config("scored.csv")
    assert [is_skipped(scheduled.score(file)) for _ in range(2)] == [False, True]
    (tmp_path / "scored.csv").unlink()
    assert not is_skipped(scheduled.score(file))
    orders(150, seed=1)[::-1].to_csv(tmp_path / "new.csv", index=False)
    scheduled.score(file)
    assert list(pd.read_csv(tmp_path / "scored.csv").price) == list(orders(150, 1).price[::-1])


def test_a_forecast_is_written_once_for_each_champion(scheduled, train, tmp_path):
    name = train(weekly(40, 1, 2).drop(columns="truth"), target="units", time="week")["name"]
    (file := tmp_path / "model.toml").write_text(
        f'name = "{name}"\ndata = "weeks.csv"\ntarget = "units"\ntime = "week"\n'
        '[schedule.forecast]\noutput = "next.csv"\nahead = 3\n'
    )
    assert [is_skipped(scheduled.forecast(str(file))) for _ in range(2)] == [False, True]
    weeks = pd.read_csv(tmp_path / "next.csv").week
    assert sorted(weeks) == sorted(["2022-10-10", "2022-10-17", "2022-10-24"] * 2)


@pytest.mark.parametrize("commits", [False, True])
def test_a_table_gets_each_batch_once(scheduled, config, tmp_path, monkeypatch, commits):
    file, write_rows = config(f"sqlite:///{tmp_path}/out.db"), jobs.write_rows

    def dying(*arguments):
        if commits:
            write_rows(*arguments)
        raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(jobs, "write_rows", dying)
        scheduled.score(file)
    assert is_skipped(scheduled.score(file)) == commits
    for batch in (orders(20, seed=2), orders(150, seed=1)[::-1]):
        batch.to_csv(tmp_path / "new.csv", index=False)
        scheduled.score(file)
    with closing(sqlite3.connect(tmp_path / "out.db")) as db:
        assert db.execute("select count(*), max(model_version) from scores").fetchone() == (170, 1)


def test_a_passing_fault_is_retried_and_bad_data_is_not(scheduled, config, tmp_path, monkeypatch):
    file, opened, calls = config("scored.csv"), jobs.opened, []

    def away_at_first(*arguments):
        calls.append(arguments)
        if len(calls) == 1:
            raise UnavailableError("The database does not answer.")
        return opened(*arguments)

    monkeypatch.setattr(jobs, "opened", away_at_first)
    assert scheduled.score(file)["rows"] == 150 and len(calls) == 2
    orders(150).assign(price=None).to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(ValidationError):
        scheduled.score(file)
    assert len(calls) == 3


def test_each_run_leaves_an_event_and_a_summary(scheduled, config, name, tmp_path, prefect_api):
    file, api = config("scored.csv"), PrefectApi(prefect_api)
    states = [scheduled.monitor(file, return_state=True) for _ in range(2)]
    orders(300, seed=2).eval("visits = visits + 30").to_csv(tmp_path / "new.csv", index=False)
    states.append(scheduled.monitor(file, return_state=True))
    (tmp_path / "new.csv").unlink()
    states.append(scheduled.monitor(file, return_state=True))

    def events():
        found = [event for event in api.events(name) if ".monitor." in event["event"]]
        return len(found) == 4 and found

    kinds = [event["event"].removeprefix("stratafit.monitor.") for event in until(events)]
    assert kinds == ["done", "skipped", "drift", "failed"]
    assert "'visits' has drifted" in events()[2]["payload"]["reason"]
    runs = {"id": {"any_": [str(state.state_details.flow_run_id) for state in states]}}
    assert [state.name for state in states] == ["Done", "Skipped", "Drifted", "Failed"]
    names = {run["name"] for run in api.post("flow_runs/filter", flow_runs=runs)}
    assert names == {f"{name} {end}" for end in ("v1 done", "skipped", "v1 drifted", "failed")}
    pages = api.post("artifacts/filter", flow_runs=runs)
    assert [(page["type"], page["key"]) for page in pages] == [("markdown", f"monitor-{name}")] * 4
    assert any(r"- \'visits\' has drifted" in page["data"] for page in pages)


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ('cron = "at three"', "not a cron schedule"),
        ('timezone = "Europe/Pariss"', "Did you mean 'Europe/Paris'"),
        ('monitor = {data = "a.csv", cron = "61 * * * *"}', "not a cron schedule"),
        ('monitor = {cron = "0 * * * *"}', "needs the setting `data`"),
        ('score = {data = "a.csv"}', "needs the setting `output`"),
        ('score = {data = "a.csv", output = "sqlite:///b.db"}', "`output_table`"),
    ],
)
def test_a_wrong_schedule_is_refused(tmp_path, schedule, message):
    from stratafit.runtime.schedules import plan

    (tmp_path / "a.toml").write_text(f'data = "a.csv"\ntarget = "y"\n[schedule]\n{schedule}')
    with pytest.raises(InputError, match=message):
        plan([tmp_path / "a.toml"])


def test_two_files_cannot_serve_one_model(cli, tmp_path):
    for file in ("a.toml", "b.toml"):
        (tmp_path / file).write_text('data = "a.csv"\ntarget = "y"')
    done = cli("serve", "--config", "a.toml", "b.toml", status=2, cwd=tmp_path)
    assert "both name a model 'a'" in done.stderr
