"""Fit one contender on one table, on one thread: python fit_one.py CONTENDER TABLE

Prints the test loss and the fit's CPU seconds as JSON. Each fit has its own process, since some
peers need an environment of their own.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tables import TABLES, Table
from threadpoolctl import threadpool_limits

Predict = Callable[[pd.DataFrame], np.ndarray]
Fit = Callable[[pd.DataFrame], Predict]


def _estimator(table: Table, regressor: type, classifier: type, **options: object) -> Fit:
    def fit(train: pd.DataFrame) -> Predict:
        model = (regressor if table.task == "regression" else classifier)(n_jobs=1, **options)
        model.fit(train.drop(columns=table.target), train[table.target])
        return model.predict if table.task == "regression" else model.predict_proba

    return fit


def ebm(table: Table) -> Fit:
    from interpret import glassbox as peer

    return _estimator(table, peer.ExplainableBoostingRegressor, peer.ExplainableBoostingClassifier)


def glassbox(table: Table) -> Fit:
    from stratafit.models import GlassboxClassifier, GlassboxRegressor

    return _estimator(table, GlassboxRegressor, GlassboxClassifier)


def autogluon(table: Table) -> Fit:
    from autogluon.tabular import TabularPredictor

    def fit(train: pd.DataFrame) -> Predict:
        numeric = table.task == "regression"
        model = TabularPredictor(
            table.target,
            problem_type=table.task,
            eval_metric="rmse" if numeric else "log_loss",
            path=tempfile.mkdtemp(),
            verbosity=0,
        ).fit(train, time_limit=240, num_cpus=1, excluded_model_types=["NN_TORCH", "FASTAI"])
        if numeric:
            return lambda rows: model.predict(rows).to_numpy()
        return lambda rows: model.predict_proba(rows).sort_index(axis=1).to_numpy()

    return fit


def served_model(rows: pd.DataFrame, **settings: Any) -> Any:
    """All of `train` that makes the model, from reading the file on; no registry and no report."""
    from stratafit.registry.pyfunc import ServedModel
    from stratafit.spec.config_file import load_config
    from stratafit.sql.engine import connect
    from stratafit.tasks import features, ingest, validate
    from stratafit.tasks import train as training

    with tempfile.TemporaryDirectory() as name, connect(folder := Path(name)) as db:
        rows.to_parquet(folder / "table.parquet", index=False)
        config = load_config(data=folder / "table.parquet", **settings)
        labelled = ingest.split(ingest.ingest(db, config, None), None)
        checked = features.widen(validate.validate(labelled, None, False), None, False)
        return ServedModel(training.train(features.derive_features(checked), folder).bundle)


@contextmanager
def on_one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    with threadpool_limits(1):
        yield
    os.sched_setaffinity(0, cores)


def leaderboard(table: Table) -> Fit:
    from stratafit.cli.flow_runs import load_libraries
    from stratafit.runtime.servers import keep_prefect_in_home

    keep_prefect_in_home()
    load_libraries()

    def fit(train: pd.DataFrame) -> Predict:
        model = served_model(train, target=table.target)
        return lambda rows: table.predicted(model.predict(rows))

    return fit


CONTENDERS = {"ebm": ebm, "glassbox": glassbox, "autogluon": autogluon, "leaderboard": leaderboard}

if __name__ == "__main__":
    contender, name = sys.argv[1:]
    table = TABLES[name]
    train, test = table.split()
    fit = CONTENDERS[contender](table)
    with on_one_core():
        start = time.process_time()
        predict = fit(train)
        seconds = time.process_time() - start
    loss = table.loss(test[table.target], predict(test.drop(columns=table.target)))
    print(json.dumps({"contender": contender, "table": name, "loss": loss, "seconds": seconds}))
