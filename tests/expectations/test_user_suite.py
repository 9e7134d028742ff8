import json
import shutil
from datetime import date, datetime
from pathlib import Path

import great_expectations as gx
import great_expectations.expectations as gxe
import numpy as np
import pytest
from great_expectations.expectations.row_conditions import Column
from mlflow import MlflowClient
from playwright.sync_api import sync_playwright
from screened_tables import sales

from stratafit.cli.summary import show_training
from stratafit.data.ingest import ingest
from stratafit.expectations.suites.user_suite import load_suite
from stratafit.flows.comparing import candidate_config
from stratafit.spec.config_file import load_config
from stratafit.spec.errors import InputError, ValidationError
from stratafit.spec.results import TrainResult
from stratafit.sql.engine import connect
from stratafit.tasks.validate import validate_source

ROWS = sales(300).assign(
    key=range(1000, 1300),
    zip=[f"0{100 + index % 7}" for index in range(300)],
    units=np.arange(300) % 9,
    promo=np.arange(300) % 2 == 0,
)
ROWS.loc[:9, "y"] = np.nan
CHEAP = {"column": "price", "max_value": 30}


def saved(folder, *expectations):
    path = folder / "suite.json"
    path.write_text(json.dumps(gx.ExpectationSuite("mine", list(expectations)).to_json_dict()))
    return str(path)


def validated(data, suite):
    config = load_config(data=data, target="y", id="key", ignore="units", expectations=suite)
    return validate_source(ingest(connect(data.parent), config, None))


@pytest.fixture
def csv(tmp_path):
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    return tmp_path / "rows.csv"


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_the_usual_expectations_pass(csv, tmp_path, form, capfd):
    ROWS.to_parquet(tmp_path / "rows.parquet")
    dates = gxe.ExpectColumnValuesToMatchStrftimeFormat(column="day", strftime_format="%Y-%m-%d")
    suite = saved(
        tmp_path,
        gxe.ExpectTableRowCountToEqual(value=300),
        gxe.ExpectTableColumnsToMatchOrderedList(column_list=list(ROWS)),
        gxe.ExpectColumnToExist(column="refund"),
        gxe.ExpectColumnValuesToBeUnique(column="key"),
        gxe.ExpectColumnValuesToBeBetween(column="key", min_value=1000),
        gxe.ExpectColumnValuesToBeOfType(column="units", type_="int64"),
        gxe.ExpectColumnValuesToBeOfType(column="price", type_="float64"),
        gxe.ExpectColumnValuesToBeInSet(column="units", value_set=list(range(9))),
        gxe.ExpectColumnValuesToBeInSet(column="promo", value_set=[True, False]),
        gxe.ExpectColumnValuesToBeInSet(column="zip", value_set=list(set(ROWS["zip"]))),
        gxe.ExpectColumnValuesToMatchRegex(column="zip", regex=r"^0\d{3}$"),
        gxe.ExpectColumnValuesToBeBetween(column="day", min_value=datetime(2024, 1, 1)),
        gxe.ExpectColumnValuesToBeBetween(column="day", min_value="2024-01-01"),
        gxe.ExpectColumnMaxToBeBetween(column="day", max_value=date(2025, 1, 1)),
        gxe.ExpectColumnPairValuesAToBeGreaterThanB(column_A="key", column_B="units"),
        gxe.ExpectCompoundColumnsToBeUnique(column_list=["key", "store"]),
        gxe.ExpectColumnValuesToBeNull(column="y", row_condition=Column("key") < 1010),
        *[dates] * (form == "csv"),
    )
    capfd.readouterr()
    found = validated(csv.with_suffix(f".{form}"), suite)
    assert [alert.message for alert in found.alerts] == []
    assert found.suites["user"][1]["success"]
    assert capfd.readouterr() == ("", "")


def test_failures_say_why_and_only_critical_ones_stop(csv, tmp_path, capfd):
    warnings = [
        gxe.ExpectColumnValuesToNotBeNull(column="y", severity="info"),
        gxe.ExpectColumnValuesToNotBeNull(column="gone", severity="warning"),
        gxe.ExpectColumnMeanToBeBetween(column="store", min_value=0, severity="warning"),
        gxe.ExpectColumnMaxToBeBetween(
            column="price", max_value={"$PARAMETER": "unset"}, severity="warning"
        ),
    ]
    found = validated(csv, saved(tmp_path, *warnings))
    assert [(alert.kind, *alert.columns) for alert in found.alerts] == [
        ("expectation", name) for name in ("y", "gone", "store", "price")
    ]
    assert "10 of 300 rows" in found.alerts[0].message
    assert '"gone"' in found.alerts[1].message and "does not exist" in found.alerts[1].message
    assert all("could not be judged" in alert.message for alert in found.alerts[1:])
    assert found.stop is None
    assert capfd.readouterr() == ("", "")
    found = validated(csv, saved(tmp_path, *warnings, gxe.ExpectColumnValuesToBeBetween(**CHEAP)))
    assert f"on 'price': {(ROWS['price'] > 30).sum()} of 300 rows" in found.stop


def test_a_file_contexts_suite_is_read(csv, tmp_path):
    context = gx.get_context(mode="file", project_root_dir=tmp_path)
    context.suites.add(gx.ExpectationSuite("mine", [gxe.ExpectColumnValuesToBeBetween(**CHEAP)]))
    assert "'price'" in validated(csv, tmp_path / "gx/expectations/mine.json").stop


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "Cannot read"),
        ("{", "not valid JSON"),
        ("[]", "lists no `expectations`"),
        ('{"expectations": [3]}', "not a valid"),
        ('{"expectations": [{"type": "expect_magic", "kwargs": {}}]}', "expect_magic"),
        ('{"expectations": [{"type": "expect_column_to_exist", "kwargs": {}}]}', "column"),
    ],
)
def test_a_faulty_file_is_refused(tmp_path, content, cause):
    if content:
        (tmp_path / "suite.json").write_text(content)
    with pytest.raises(InputError, match=cause):
        load_suite(str(tmp_path / "suite.json"))


def test_the_path_starts_at_the_configuration_and_is_no_part_of_the_recipe(tmp_path):
    (tmp_path / "a.toml").write_text('data = "a.csv"\ntarget = "y"\nexpectations = "suite.json"')
    config = load_config(tmp_path / "a.toml")
    assert config.expectations == str(tmp_path / "suite.json")
    assert config.recipe_digest() == load_config(data="a.csv", target="y").recipe_digest()


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_commands_exit_codes(cli, csv, tmp_path):
    check = ["check", csv, "--target", "y", "--accept-data", "--expectations"]
    cli(*check, tmp_path / "none.json", status=2)
    cli(*check, saved(tmp_path, gxe.ExpectColumnValuesToBeBetween(**CHEAP)), status=3)


def newest_artifacts(home, name, folder):
    client = MlflowClient(home.tracking_uri)
    experiment = client.get_experiment_by_name(name).experiment_id
    run = client.search_runs([experiment], "tags.kind = 'retrain'")[0]
    folder.mkdir()
    return Path(client.download_artifacts(run.info.run_id, "", str(folder)))


@pytest.mark.slow
def test_a_suite_on_unchanged_data_still_alerts_and_stops(train, home, csv, tmp_path, capsys):
    options = {"target": "y", "algorithm": "glm", "name": "unchanged"}
    suite = saved(tmp_path, gxe.ExpectColumnValuesToBeBetween(**CHEAP, severity="warning"))
    first = train(csv, **options, expectations=suite)
    again = train(csv, **options, expectations=suite)
    assert again["skipped"]
    assert sorted(map(str, again["alerts"])) == sorted(map(str, first["alerts"]))
    assert [alert["kind"] for alert in again["alerts"]].count("expectation") == 1
    show_training(TrainResult(**again))
    assert "- expectation: " in capsys.readouterr().out
    assert candidate_config("unchanged", None, "glm").expectations is None
    saved(tmp_path, gxe.ExpectColumnValuesToBeBetween(**CHEAP))
    with pytest.raises(ValidationError, match="'price'"):
        train(csv, **options, expectations=suite, accept_data=True)
    page = newest_artifacts(home, "unchanged", tmp_path / "run") / "checks.html"
    assert "The run was stopped" in page.read_text()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_every_run_has_a_truthful_page(train, home, tmp_path):
    markup = "<img src=x>"
    frame = sales(600).rename(columns={"price": markup})
    options = {"target": "y", "algorithm": "glm", "name": "pages"}
    runs = {
        "The data passed.": (frame, {}),
        "The run was stopped: New leakage": (frame.assign(leak=frame["y"], same=1), {}),
        "The run was stopped: 'change' seems": (frame.assign(change=frame["change"] * 1000), {}),
        "The run was stopped: 'store' is not a date": (frame, {"time": "store"}),
    }
    pages = {}
    for index, (opening, (rows, more)) in enumerate(runs.items()):
        if index:
            with pytest.raises((ValidationError, InputError)):
                train(rows, **options, **more)
        else:
            assert train(rows, **options)["promoted"]
        folder = newest_artifacts(home, "pages", tmp_path / str(index))
        results = [json.loads(file.read_text()) for file in folder.glob("validation/*_result.json")]
        assert [result["success"] for result in results] == [[True], [False], [], []][index]
        pages[opening] = folder / "checks.html"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for opening, file in pages.items():
            page.goto(file.as_uri())
            text, outcomes = page.inner_text("body"), page.locator("td b").all_inner_texts()
            assert text.strip().startswith(opening)
            assert outcomes == sorted(outcomes, key=["stop", "alert", "passed"].index)
            assert (markup in text) == bool(outcomes) and not page.locator("img").count()
