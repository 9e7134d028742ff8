"""Our own suites: they run elsewhere, and a sample changes no outcome."""

import json
from pathlib import Path

import duckdb
import great_expectations as gx
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from mlflow import MlflowClient
from screened_tables import Table, sales

from stratafit.expectations.suites import runner


def faulty(rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = sales(rows, seed).assign(
        product=[f"product {index % 100}" for index in rng.permutation(rows)],
        gappy=np.where(rng.permutation(rows) < rows // 10 + seed % 2, np.nan, rng.random(rows)),
        age=np.where(rng.random(rows) < 0.04, 999, rng.integers(18, 80, rows)),
    )
    frame.loc[rng.integers(rows), "change"] = 500
    frame.loc[rng.integers(rows), "product"] = f"product {99 + seed // 2 % 2}"
    return frame.rename(columns={"price": 'unit "price"'})


def outcomes(result):
    return {
        (config["type"], config["kwargs"].get("column"), config["severity"]): one["success"]
        for one in result["results"]
        for config in [one["expectation_config"]]
    }


def with_plain_gx(suite, frame):
    asset = gx.get_context(mode="ephemeral").data_sources.add_pandas("p").add_dataframe_asset("a")
    batch = asset.add_batch_definition_whole_dataframe("b").get_batch({"dataframe": frame})
    return outcomes(batch.validate(gx.ExpectationSuite(**suite)).to_json_dict())


@pytest.mark.slow
def test_the_logged_suites_give_the_same_outcomes_elsewhere(train, home, tmp_path):
    frame = faulty(2000, seed=3)
    frame.to_csv(tmp_path / "sales.csv", index=False)
    limits = {"max_levels": 200, "max_missing_share": 0.5, "max_outlier_share": 0.01}
    options = {"combinations": [["store", "product"]], "max_combination_levels": 150}
    result = train(tmp_path / "sales.csv", target="y", algorithm="glm", limits=limits, **options)
    client = MlflowClient(home.tracking_uri)
    folder = Path(client.download_artifacts(result["run_id"], "validation", str(tmp_path)))
    logged = {file.stem: json.loads(file.read_text()) for file in folder.iterdir()}
    with duckdb.connect(result["warehouse"], read_only=True) as db:
        features = db.sql("from features").df()
    source = pd.read_csv(tmp_path / "sales.csv")
    for name, table in (("data", source), ("data", features), ("features", features)):
        assert with_plain_gx(logged[f"{name}_suite"], table) == outcomes(logged[f"{name}_result"])
    failed = {key[1] for key, passed in outcomes(logged["data_result"]).items() if not passed}
    assert failed == {"product", "gappy", "change"}
    assert sorted(outcomes(logged["features_result"]).values()) == [False, True]


@settings(max_examples=3, phases=[Phase.generate])
@given(st.integers(0, 10_000), st.integers(50, 3000), st.sampled_from([0, 0.001, 0.1]))
def test_a_sample_changes_no_outcome(tmp_path_factory, seed, cells, limit):
    limits = {"min_rows": 1000, "max_outlier_share": limit, "max_missing_share": limit}
    table = Table(faulty(1000, seed), tmp_path_factory.mktemp("sampled"), limits=limits)
    found = table.screen()

    def run():
        return runner.run_checks("data", table.labelled.rows, found.rows, found.checks)

    whole = run()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "MAX_CELLS", cells)
        sampled = run()
    assert min(one["meta"]["rows_seen"] for one in sampled.suites["data"][1]["results"]) < 1000
    assert sampled.checks == whole.checks == found.checks
    assert (("missing", "gappy") in {(a.kind, *a.columns) for a in whole.alerts}) >= seed % 2


def test_a_wide_table_is_spared_only_what_passes(tmp_path, monkeypatch):
    table = Table(faulty(500, seed=3), tmp_path)
    whole = table.validate()
    monkeypatch.setattr(runner, "MAX_UNFLAGGED", 2)
    spared = table.validate()
    assert spared.alerts == whole.alerts
    assert spared.suites["data"][0] == whole.suites["data"][0]
    assert spared.suites["data"][1]["statistics"]["successful_expectations"] == 3


def test_an_empty_column_does_not_pass(tmp_path):
    frame = sales(200).assign(void=np.nan)
    (alert,) = Table(frame, tmp_path, keep="void").validate().alerts
    assert "'void' is blank in 100.0%" in alert.message
    assert "every row" in Table(frame, tmp_path, limits={"max_missing_share": 0.9}).validate().stop


def test_a_huge_table_is_judged_by_its_counts_and_never_loaded(tmp_path, monkeypatch):
    table = Table(faulty(1000, seed=3), tmp_path)
    whole = table.validate()
    monkeypatch.setattr(runner, "MAX_ROWS", 500)
    monkeypatch.setattr(runner, "MAX_CELLS", 200)
    bounded = table.validate()
    assert bounded.alerts == whole.alerts != []
    results = bounded.suites["data"][1]["results"]
    assert max(one["meta"]["rows_seen"] for one in results) <= 200
