"""One model's life through the real flow, with real Prefect, DuckDB, GX and MLflow."""

import json
from pathlib import Path

import duckdb
import mlflow
import numpy as np
import pandas as pd
import pytest
from made_tables import hidden_triple, sales
from prefect import get_client
from sklearn.metrics import r2_score

from stratafit.registry.catalog import read_catalog
from stratafit.spec.errors import ValidationError

OPTIONS = {"target": "units", "segment_by": "store"}


@pytest.fixture(scope="module")
def first(train, prefect_api):
    return train(sales(), as_flow=True, **OPTIONS)


def test_the_result_has_the_documented_keys_and_an_honest_figure(first):
    json.dumps(first, allow_nan=False)
    assert (first["version"], first["promoted"], first["task"]) == (1, True, "regression")
    assert (first["rows_read"], first["rows_used"]) == (1500, 1500)
    assert [alert["kind"] for alert in first["alerts"]] == ["letter_case"]  # A_B and a_b
    assert first["columns"]["day"] == "date"
    assert 1.8 < first["metrics"]["rmse"] < 2.4
    assert {
        s["value"]: s["rows"] for s in first["segments"]
    } == sales().store.value_counts().to_dict()
    lines = {line["algorithm"] for line in first["leaderboard"]}
    assert lines == {"baseline", "glassbox", "glm", "forest", "boosting", "blend"}
    assert Path(first["report"]).stat().st_size > 10_000


def test_the_tables_can_be_queried_and_bear_out_the_metrics(first):
    with duckdb.connect(first["warehouse"], read_only=True) as db:
        assert db.sql("select count(*) from raw").fetchall() == [(1500,)]
        assert {"price (bucket)", "day (weekday)"} <= set(db.sql("from features").columns)
        holdout = db.sql("from predictions join features using (_sf_row)").df()
    assert set(holdout["_sf_split"]) == {"holdout"}
    assert r2_score(holdout.units, holdout.prediction) == pytest.approx(first["metrics"]["r2"])


def test_mlflow_holds_the_run_its_children_and_its_artifacts(first):
    client = mlflow.MlflowClient()
    run = client.get_run(first["run_id"])
    assert run.info.status == "FINISHED"
    assert run.data.metrics["rmse"] == first["metrics"]["rmse"]
    assert run.inputs.dataset_inputs[0].dataset.digest == first["fingerprint"]
    files = {entry.path for entry in client.list_artifacts(first["run_id"])}
    assert {"report.html", "features.sql", "validation", "config.toml", "segments.json"} <= files
    assert {"importance.png", "residuals.png"} <= files  # the compare view lists no folder
    children = client.search_runs(
        [run.info.experiment_id], f"tags.mlflow.parentRunId = '{first['run_id']}'"
    )
    names = [child.info.run_name for child in children]
    assert {"v1 baseline", "v1 segment A/B", "v1 segment a_b"} <= set(names)
    assert [name for name in names if "winner" in name] == [f"v1 {first['algorithm']} (winner)"]


def test_each_step_is_a_prefect_task(first):
    with get_client(sync_client=True) as client:
        names = {task.name for task in client.read_task_runs()}
    assert {"ingest", "validate", "train_candidates", "judge"} <= names


def test_the_alias_gives_the_numbers_of_score_alone_and_in_a_batch(first, cli, tmp_path):
    rows = sales(40, seed=9).drop(columns="units").astype({"store": "category"}).iloc[:, ::-1]
    rows.loc[3, "visits"] = np.nan
    rows.to_csv(tmp_path / "new.csv", index=False)
    cli("score", first["name"], tmp_path / "new.csv", "-o", tmp_path / "scored.parquet")
    scored = pd.read_parquet(tmp_path / "scored.parquet")
    model = mlflow.pyfunc.load_model(f"models:/{first['name']}@champion")
    served = model.predict(rows)
    pd.testing.assert_frame_equal(served, scored[served.columns])
    assert model.predict(rows[3:4]).prediction[3] == pytest.approx(served.prediction[3])
    assert len(model.predict(model.input_example)) == 5


def test_the_alias_takes_a_padded_header_as_pandas_reads_it(train):
    frame = sales(300).rename(columns={"price": " price ", "visits": "visits\na day"})
    name = train(frame, target="units", algorithm="glm")["name"]
    model = mlflow.pyfunc.load_model(f"models:/{name}@champion")
    tidy = frame.rename(columns={" price ": "price", "visits\na day": "visits a day"})
    pd.testing.assert_frame_equal(model.predict(frame), model.predict(tidy))


def test_unchanged_data_is_skipped_and_a_snapshot_repeats_the_version(first, train, home):
    again = train(sales(), name=first["name"], **OPTIONS)
    assert (again["skipped"], again["promoted"], again["version"]) == (True, False, 1)
    repeated = train(home.snapshot(first["fingerprint"]), **OPTIONS)
    assert repeated["metrics"] == pytest.approx(first["metrics"])


def test_changed_data_stops_the_run_until_it_is_accepted(train, home):
    options = {"target": "units", "algorithm": "glm", "name": "cents"}
    train(sales(), **options)
    cents = sales(1800).eval("units = units * 100")
    with pytest.raises(ValidationError, match="Version 1 stays live"):
        train(cents, **options)
    assert len(read_catalog(home, "cents").versions) == 1
    accepted = train(cents, accept_data=True, **options)
    assert accepted["promoted"]
    assert "drift" in {alert["kind"] for alert in accepted["alerts"]}


@pytest.mark.exhaustive
def test_a_hidden_triple_is_found_and_a_shuffled_target_has_neither_triple_nor_skill(train, home):
    table = hidden_triple()
    found = train(table, target="y", algorithm="glm")
    assert [set(parts) for parts in found["combinations"]] == [{"c3", "c7", "c11"}]
    assert found["metrics"]["rmse"] < 1.05
    noise = train(table.assign(y=table.y.to_numpy()[::-1]), target="y", algorithm="glm")
    assert (noise["combinations"], noise["promoted"], noise["version"]) == ([], False, 1)
    assert read_catalog(home, noise["name"]).champion is None


def test_the_holdouts_outcomes_choose_nothing(first, train):
    with duckdb.connect(first["warehouse"], read_only=True) as db:
        held = db.sql("select _sf_row from predictions").df()["_sf_row"]
        before = db.sql("select prediction from predictions order by _sf_row").df()
    spoilt = sales()
    spoilt.loc[held, "units"] = spoilt.units[held].to_numpy()[::-1]
    result = train(spoilt, **OPTIONS)
    with duckdb.connect(result["warehouse"], read_only=True) as db:
        after = db.sql("select prediction from predictions order by _sf_row").df()
    pd.testing.assert_frame_equal(after, before)
    assert not result["promoted"]
