import subprocess
import sys
import tomllib

import pandas as pd
import pytest
from made_tables import sales


@pytest.fixture
def table(tmp_path):
    sales(400).to_csv(tmp_path / "sales.csv", index=False)
    return tmp_path / "sales.csv"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--target", "unitz"], "Did you mean 'units'?"),
        (["--target", "units", "--segment-by", "stor"], "Did you mean 'store'?"),
        (["--target", "units", "--algorithm", "svm"], "'glassbox'"),
        (["--target", "units", "--time", "units"], "is the target"),
        (["--target", "units", "--name", "../up"], "may hold letters"),
        ([], "--target"),
    ],
)
def test_a_wrong_call_is_one_line_and_exit_2(cli, table, arguments, words):
    done = cli("train", table, *arguments, "--json", status=2)
    assert words in done.json["error"]
    assert len(done.stderr.splitlines()) == 1


def loaded_by(arguments, folder):
    command = [sys.executable, "-X", "importtime", "-m", "stratafit.cli.main", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, cwd=folder).stderr
    return {line.rpartition("|")[2].strip() for line in imports.splitlines()}


@pytest.mark.parametrize("arguments", [["--help"], ["train", "sales.csv", "--target", "unitz"]])
def test_help_and_mistakes_load_no_heavy_library(table, arguments):
    loaded = loaded_by(arguments, table.parent)
    assert "typer" in loaded
    assert not loaded & {"duckdb", "numpy", "pandas", "prefect", "mlflow", "sklearn"}


@pytest.mark.slow
def test_checking_loads_neither_prefect_nor_mlflow(table):
    loaded = loaded_by(["check", "sales.csv", "--target", "units"], table.parent)
    assert loaded & {"great_expectations", "prefect", "mlflow"} == {"great_expectations"}


@pytest.mark.exhaustive
def test_a_retrain_of_unchanged_data_loads_no_library_for_training(cli, prefect_api, table):
    arguments = ["train", "sales.csv", "--target", "units", "--algorithm=glm", "--name=unchanged"]
    cli(*arguments, cwd=table.parent)
    loaded = loaded_by(arguments, table.parent)
    assert loaded & {"mlflow", "great_expectations", "sklearn", "matplotlib"} == {"mlflow"}


@pytest.mark.exhaustive
def test_init_writes_a_file_that_check_reads_and_never_overwrites_it(cli, table):
    cli("init", "sales.csv", "--target", "PROMO", "--metric", "auc", cwd=table.parent)
    path = table.with_suffix(".toml")
    written = tomllib.loads(path.read_text())
    assert written.items() >= {"target": "promo", "positive": "yes", "metric": "auc"}.items()
    checked = cli("check", "--config", path, "--ignore", "day", "--json").json
    assert (checked["task"], list(checked["excluded"])) == ("binary", ["day"])
    assert (
        "exists already"
        in cli("init", table, "--target", "units", cwd=path.parent, status=2).stderr
    )


def test_a_target_with_one_value_is_exit_3(cli, table):
    sales(100).assign(units=1).to_csv(table, index=False)
    assert "units" in cli("check", table, "--target", "units", status=3).stderr


@pytest.mark.exhaustive
def test_the_registry_commands(cli, train, table):
    options = {"target": "units", "name": "life", "algorithm": "glm"}
    train(sales(1000), **options)
    pending = train(sales(2000), gate={"require_approval": True}, **options)
    assert (pending["verdict"]["promote"], pending["promoted"]) == (True, False)
    status = cli("status", "life", "--json").json
    assert (status["champion"], status["challenger"]) == (1, 2)

    duel = cli("compare", "life", "1", "2", "--json").json
    assert duel["comparison"] == pytest.approx(pending["verdict"]["against_champion"])
    cli("promote", "life", "challenger", "--reason", "Looked at it")
    assert cli("promote", "life", "--algorithm", "glassbox", "--json").json["version"] == 3
    assert [cli("rollback", "life", "--json").json["version"] for _ in range(2)] == [2, 1]
    assert "no earlier champion" in cli("rollback", "life", status=2).stderr
    status = cli("status", "life", "--json").json
    assert (status["champion"], status["challenger"]) == (1, None)
    assert status["versions"][2]["algorithm"] == "glassbox"
    assert [move["version"] for move in status["history"]] == [1, 2, 3, 2, 1]
    assert status["history"][1]["why"] == "Looked at it"
    assert "Did you mean 'life'?" in cli("status", "lief", status=2).stderr

    refused = ["--name", "life", "--ignore", "price", "--algorithm", "glm", "--json"]
    sales(1000).to_csv(table, index=False)
    done = cli("train", table, "--target", "units", *refused, "--fail-if-not-promoted", status=4)
    assert "worse than version 1" in done.json["reason"]


def test_scoring_keeps_every_cell_and_says_what_was_odd(cli, train, tmp_path):
    frame = sales().assign(promo=lambda f: f.promo.map({"yes": "=up", "no": "down"}))
    name = train(frame, target="promo", segment_by="store", algorithm="glm")["name"]
    (tmp_path / "new.csv").write_text(
        "prediction,UNITS,visits,price,store,day\n"
        "007,70,6,10.50,A/B,2024-02-01\n"
        "x,20,,999,Mars,2031-01-01\n"
        "y,200,six,10,,2024-02-01\n"
    )
    cli("score", name, tmp_path / "new.csv", "-o", tmp_path / "out.csv")
    given, out = (
        pd.read_csv(tmp_path / file, dtype=str, keep_default_na=False)
        for file in ("new.csv", "out.csv")
    )
    assert out.iloc[:, :6].values.tolist() == given.values.tolist()
    assert out.columns[0] == "prediction_input"
    assert set(out.prediction) <= {"'=up", "down"}
    assert out.warning[0] == ""
    assert "unseen store: Mars" in out.warning[1]
    assert "out of range price: 999" in out.warning[1]
    assert "unreadable visits: six" in out.warning[2]

    given.drop(columns="price").to_csv(tmp_path / "new.csv", index=False)
    done = cli("score", name, tmp_path / "new.csv", "-o", tmp_path / "none.csv", status=2)
    assert "'price'" in done.stderr
    assert not (tmp_path / "none.csv").exists()
