"""One model of a .sql file, scored from and into each kind of place."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from postgres_server import postgres  # noqa: F401
from shop_orders import orders

from stratafit.flows import retrain, score
from stratafit.spec.config import Job
from stratafit.spec.errors import InputError
from stratafit.tasks import jobs, receipts
from stratafit.tasks.score import opened

OPTIONS = {"target": "sales", "algorithm": "glm"}


def numbered(rows, seed=0):
    return orders(rows, seed).assign(order=range(rows))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("joined")


@pytest.fixture(scope="module")
def model(train, folder):
    numbered(200).to_csv(folder / "orders.csv", index=False)
    (folder / "unused.csv").write_text("a\n1\n")
    (folder / "all.sql").write_text('select * from Orders order by "order";')
    sources = {name: {"data": folder / f"{name}.csv"} for name in ("orders", "unused")}
    result = train(folder / "all.sql", sources=sources, id="order", **OPTIONS)
    (folder / "unused.csv").unlink()
    return result


def test_a_frame_its_sql_file_and_its_raw_table_score_the_same(model, folder):
    name, frame = (
        model["name"],
        numbered(200).assign(prediction="mine").astype({"region": "category"}),
    )
    frame.index = [7] * 200
    scored = score(name, frame, explain=True)
    own = frame.rename(columns={"prediction": "prediction_input"})
    pd.testing.assert_frame_equal(scored[own.columns], own)
    parts = scored.baseline + scored.filter(like="contribution_").sum(axis=1)
    assert list(parts) == pytest.approx(list(scored.prediction))
    for data, keys in [(folder / "all.sql", {}), (model["warehouse"], {"table": "raw"})]:
        assert list(score(name, data, **keys).prediction) == pytest.approx(list(scored.prediction))
    assert score(name, frame, folder / "scored.csv")["rows"] == 200
    with pytest.raises(InputError, match="part of the input"):
        score(name, folder / "all.sql", folder / "orders.csv")


def test_the_warehouse_has_the_storage_format_of_duckdb_1(model):
    with duckdb.connect(model["warehouse"], read_only=True) as db:
        ((tags,),) = db.sql("select tags from duckdb_databases() where not internal").fetchall()
    assert tags["storage_version"].startswith("v1.0.0")


@pytest.mark.exhaustive
def test_a_killed_sessions_log_does_not_reach_the_next_warehouse(train, tmp_path):
    first = train(orders(100), **OPTIONS)
    log = Path(first["warehouse"] + ".wal")
    with duckdb.connect(first["warehouse"]) as db:
        db.execute("delete from raw where _sf_row < 10")
        shutil.copy(log, tmp_path / "log")
    shutil.copy(tmp_path / "log", log)
    train(orders(100), name=first["name"], force=True, **OPTIONS)
    assert not log.exists()
    with duckdb.connect(first["warehouse"]) as db:
        assert db.sql("select count(*) from raw").fetchall() == [(100,)]


@pytest.mark.exhaustive
def test_a_frame_is_retrained_on_without_reaching_prefect(prefect_api):
    from prefect import get_client

    state = retrain(None, orders(200), name="framed", return_state=True, **OPTIONS)
    with get_client(sync_client=True) as client:
        run = client.read_flow_run(state.state_details.flow_run_id)
    assert (state.result()["promoted"], run.parameters["data"]) == (True, "dataframe://")
    assert retrain(data=orders(200), name="framed", **OPTIONS)["skipped"]
    other = retrain.fn(data=orders(600, seed=1), name="framed", **OPTIONS)
    assert (other["version"], other["promoted"]) == (2, True), other["reason"]


def test_a_model_of_a_frame_needs_a_name():
    with pytest.raises(InputError, match="DataFrame needs a `name`"):
        retrain.fn(data=orders(), **OPTIONS)


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.exhaustive)])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/out.db"
    return request.getfixturevalue("postgres").url


def test_with_an_id_only_new_and_changed_rows_are_appended(model, url, tmp_path, monkeypatch):
    job = Job(data=tmp_path / "new.parquet", output=url, output_table="scores", explain=True)
    rows = numbered(41, seed=1)

    def appended(batch):
        batch.to_parquet(job.data, index=False)
        event, summary = jobs.score_batch(model["name"], job, True)
        return summary["rows"] if event == "done" else 0

    assert appended(rows[:40]) == 40
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(jobs, "write_rows", lambda *arguments: 1 / 0)
        appended(rows)
    changed = rows.assign(price=rows.price.mask(rows.order == 3, 5.0))
    again = pd.concat([rows, rows[:1]])
    batches = [rows[::-1].astype({"visits": float}), rows[:5], changed, rows, again, again]
    assert list(map(appended, batches)) == [1, 0, 1, 1, 1, 0]
    query = 'select "order" as was, region, channel, price, visits from scores'
    stored = score(model["name"], url, query=query, accept_data=True)
    assert sorted(stored.was) == sorted([*range(41), 3, 3, 0])


@pytest.mark.exhaustive
def test_a_batch_with_a_released_receipt_is_known_until_its_rows_are_deleted(model, tmp_path):
    name, url = model["name"], f"sqlite:///{tmp_path}/out.db"
    job = Job(data=tmp_path / "new.csv", output=url, output_table="t")
    numbered(20).to_csv(job.data, index=False)
    score(name, job.data, url, output_table="t", accept_data=True)
    with closing(sqlite3.connect(tmp_path / "out.db", isolation_level=None)) as db:
        (at,) = db.execute("select scored_at from t").fetchall()[0]
        db.execute("update t set scored_at = ?", [f"{at[:19]}.000000"])
        with opened(name, None, job, True) as (bundle, batch):
            receipts.sign(receipts.receipt_for(batch.raw, bundle, job), f"{at[:19]}+00:00")
        assert jobs.score_batch(name, job, True)[0] == "skipped"
        numbered(20).head(1).assign(order=20).to_csv(job.data, mode="a", index=False, header=False)
        assert jobs.score_batch(name, job, True)[1]["rows"] == 1
        db.execute("delete from t")
    assert jobs.score_batch(name, job, True)[1]["rows"] == 21
