"""A plain pipeline on the same libraries: python by_hand.py DATA.parquet TARGET SEGMENT HOME

It validates, then trains, logs and registers one boosted model for each segment, and prints the
holdout RMSE. It explains nothing, compares with no champion and writes no report.
"""

import os
import sys
from pathlib import Path

import numpy as np

from stratafit.spec.environment import switch_off_telemetry

source, target, segment, folder = sys.argv[1:]
home = Path(folder)
home.mkdir(parents=True, exist_ok=True)
switch_off_telemetry()
os.environ["PREFECT_HOME"] = str(home / "prefect")
os.environ["PREFECT_LOGGING_LEVEL"] = "ERROR"
os.environ["PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS"] = "120"

# ruff: noqa: E402
import duckdb
import great_expectations as gx
import mlflow
import pandas as pd
from great_expectations import expectations
from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import opaque
from sklearn.ensemble import HistGradientBoostingRegressor

uncached = task(cache_policy=NO_CACHE)


@uncached
def read() -> pd.DataFrame:
    with duckdb.connect(home / "tables.duckdb") as db:
        db.read_parquet(source).to_table("raw")
        return db.table("raw").to_arrow_table().to_pandas(strings_to_categorical=True)


@uncached
def validate(table: pd.DataFrame) -> None:
    checks = [
        expectations.ExpectColumnUniqueValueCountToBeBetween(column=name, max_value=100)
        if table[name].dtype == "category"
        else expectations.ExpectColumnValueZScoresToBeLessThan(
            column=name, threshold=5, double_sided=True, mostly=0.99
        )
        for name in table.columns.drop(segment)
    ]
    batch = gx.get_context(mode="ephemeral").data_sources.add_pandas("rows").read_dataframe(table)
    assert batch.validate(gx.ExpectationSuite("checks", expectations=checks)).success


@uncached
def holdout_errors(name: str, rows: pd.DataFrame) -> np.ndarray:
    x, y, held = rows.drop(columns=[segment, target]), rows[target], np.arange(len(rows)) % 5 == 0
    model = HistGradientBoostingRegressor(random_state=0).fit(x[~held], y[~held])
    errors = model.predict(x[held]) - y[held].to_numpy()
    with mlflow.start_run(run_name=name, nested=True):
        mlflow.log_params(model.get_params())
        mlflow.log_metric("rmse", np.sqrt(np.mean(errors**2)))
        version = mlflow.sklearn.log_model(
            model,
            name="model",
            registered_model_name=name,
            serialization_format="cloudpickle",
            pip_requirements=["scikit-learn"],
        ).registered_model_version
    mlflow.MlflowClient().set_registered_model_alias(name, "champion", version)
    return errors


@flow
def pipeline() -> float:
    table = read()
    validate(opaque(table))
    mlflow.set_tracking_uri(f"sqlite:///{home / 'mlflow.db'}")
    experiment = mlflow.create_experiment("by hand", str(home / "artifacts"))
    mlflow.set_experiment(experiment_id=experiment)
    with mlflow.start_run():
        errors = [holdout_errors(name, opaque(rows)) for name, rows in table.groupby(segment)]
    return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


if __name__ == "__main__":
    print(pipeline())
