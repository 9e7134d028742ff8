"""What the peers do, as whole processes: python peer_processes.py JOB ARGUMENT..."""

import sys
import time


def mljar_train(train: str, test: str, name: str, folder: str) -> None:
    """Prints when the training was over, and then the test loss."""
    import pandas as pd
    from supervised import AutoML
    from tables import TABLES

    table, rows = TABLES[name], pd.read_parquet(train)
    model = AutoML(mode="Explain", results_path=folder, verbose=0)
    model.fit(rows.drop(columns=table.target), rows[table.target])
    finished, rows = time.time(), pd.read_parquet(test)
    predict = model.predict if table.task == "regression" else model.predict_proba
    print(finished, table.loss(rows[table.target], predict(rows.drop(columns=table.target))))


def lightgbm_score(model: str, source: str, output: str) -> None:
    import lightgbm
    import pandas as pd

    booster, rows = lightgbm.Booster(model_file=model), pd.read_parquet(source)
    x = rows[booster.feature_name()]
    x = x.astype(dict.fromkeys(x.select_dtypes("str").columns, "category"))
    rows.assign(prediction=booster.predict(x)).to_parquet(output)


def empty_flow() -> None:
    from prefect import flow

    flow(lambda: None, name="empty")()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
