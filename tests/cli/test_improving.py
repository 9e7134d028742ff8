import tomllib

import mlflow
import numpy as np
import pytest
import remedy_tables as tables
from doc_commands import run_block, shell_blocks


@pytest.mark.exhaustive
def test_wrong_outcomes_no_longer_harm_ordinary_rows(cli, prefect_api, home, tmp_path):
    from stratafit.flows import retrain
    from stratafit.flows.improving import improve
    from stratafit.spec.config_file import load_config

    tables.outliers()[0].to_csv(tmp_path / "tenfold.csv", index=False)
    cli("init", "tenfold.csv", "--target", "y", "--metric", "mae", cwd=tmp_path)
    file = tmp_path / "tenfold.toml"
    improve(load_config(file), apply_to=file)
    assert retrain(config=file)["promoted"]
    clean, _ = tables.sound(seed=7)
    mlflow.set_tracking_uri(home.tracking_uri)
    scored = mlflow.pyfunc.load_model("models:/tenfold@champion").predict(clean.drop(columns="y"))
    assert np.sqrt(np.mean((scored["prediction"] - clean.y) ** 2)) < 1.15


def test_without_apply_the_file_stays_as_it_is(cli, home, tmp_path):
    tables.disguised()[0].to_csv(tmp_path / "coded.csv", index=False)
    file, text = tmp_path / "coded.toml", 'data = "coded.csv"\ntarget = "y"\nalgorithm = "glm"\n'
    file.write_text(text)
    best = cli("improve", "--config", file, "--json").json["remedies"][0]
    assert best["settings"] == {"columns": {"x0": {"missing": ["-200"]}}}
    assert (best["recommended"], best["applied"]) == (True, False)
    assert file.read_text() == text
    assert best["description"] in home.remedies("coded").read_text()


@pytest.mark.exhaustive
def test_the_walk_in_the_docs_ends_with_a_better_champion(prefect_api, tmp_path):
    printed = "".join(run_block(block, tmp_path) for block in shell_blocks("docs/improve.md"))
    (history,) = tomllib.loads((tmp_path / "cigarettes.toml").read_text())["history"].values()
    assert history["by"] == ["state"]
    assert "Version 2 of cigarettes: promoted" in printed
    client = mlflow.MlflowClient(f"sqlite:///{tmp_path}/.stratafit/mlflow.db")
    first, second = (client.get_run(client.get_model_version("cigarettes", n).run_id) for n in "12")
    assert second.data.metrics["rmse"] < 0.7 * first.data.metrics["rmse"]
    assert second.data.tags["previous_run_id"] == first.info.run_id
    assert "outcome for each 'state'" in second.data.tags["remedies"]
