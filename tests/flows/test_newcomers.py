"""What is stated for new customers is what they get."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from customer_tables import visits

from stratafit.bundle import scoring
from stratafit.bundle.export import export_sql
from stratafit.flows.scoring import score
from stratafit.registry.pyfunc import ServedModel
from stratafit.registry.stored import load_bundle
from stratafit.spec.config import Job

KNOWN, NEW = visits(300, 0), visits(600, 1)


def scored(result, frame, folder):
    frame.drop(columns="y").to_parquet(folder / "rows.parquet", index=False)
    job = Job(data=folder / "rows.parquet", output=folder / "out.parquet", explain=True)
    score(result["name"], job, version=1)
    return pd.read_parquet(job.output)


def rmse(found, frame):
    return np.sqrt(np.mean((found["prediction"] - frame["y"]) ** 2))


def test_new_and_known_customers_each_get_their_stated_accuracy(train, home, tmp_path, monkeypatch):
    result = train(KNOWN, target="y", algorithm="glassbox")
    new = scored(result, NEW, tmp_path)
    assert rmse(new, NEW) == pytest.approx(result["newcomers"]["metrics"]["rmse"], rel=0.1)
    assert rmse(new, NEW) < 1.05 * np.hypot(10, 3)
    assert NEW["y"].between(new["prediction_low"], new["prediction_high"]).mean() > 0.85
    assert result["metrics"]["rmse"] < 4

    mixed = pd.concat([NEW[:60], KNOWN[:60]], ignore_index=True).sample(frac=1, random_state=0)
    found, bundle = scored(result, mixed, tmp_path), load_bundle(home, result["name"], 1)
    parts = found["baseline"] + found.filter(like="contribution_").sum(axis=1)
    with duckdb.connect() as db:
        db.register("input", mixed)
        exported = db.sql(export_sql(bundle)).df()
    for other in (parts, exported["prediction"], ServedModel(bundle).predict(mixed)["prediction"]):
        np.testing.assert_allclose(other, found["prediction"], atol=1e-8)

    # More rows than DuckDB sorts in one block, in batches that do not divide it.
    monkeypatch.setattr(scoring, "BATCH_ROWS", 50_000)
    many = scored(result, mixed.iloc[np.arange(150_000) % len(mixed)], tmp_path)
    np.testing.assert_allclose(many["prediction"], np.resize(found["prediction"], len(many)))


def test_a_model_that_cannot_tell_new_customers_is_chosen_for_them(train, tmp_path):
    result = train(KNOWN, target="y", time="month", ignore="customer", algorithm="boosting")
    new = scored(result, NEW.drop(columns="customer"), tmp_path)
    assert rmse(new, NEW) == pytest.approx(result["newcomers"]["metrics"]["rmse"], rel=0.15)


def test_an_id_that_tells_nothing_more_is_not_needed_to_score(train, tmp_path):
    plain = visits(300, 0, leaning=0)
    result = train(plain, target="y", time="month", id="customer", algorithm="glm")
    assert result["newcomers"] is None
    assert rmse(scored(result, plain.drop(columns="customer"), tmp_path), plain) < 3.5
