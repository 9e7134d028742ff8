"""What people read and do in MLflow, on the embedded store."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from shop_orders import orders

from stratafit.registry import aliases
from stratafit.registry.catalog import existing_catalog, read_catalog
from stratafit.registry.labels import NOTE, as_text, relabel
from stratafit.registry.links import runs_page
from stratafit.registry.pruning import prune
from stratafit.registry.store import tracking_client
from stratafit.registry.stored import load_bundle
from stratafit.spec.errors import InputError

ROWS = orders(300).rename(columns={"price": "unit price"})
OPTIONS = {"name": "shop", "target": "sales", "algorithm": "glm", "metric": "mae"}


def retrains(home):
    """The oldest first."""
    client = tracking_client(home)
    experiment = client.get_experiment_by_name("shop").experiment_id
    return client.search_runs([experiment], "tags.kind = 'retrain'", order_by=["start_time"])


def names(home):
    return [run.info.run_name for run in retrains(home)]


def test_names_and_descriptions_follow_the_alias(shop):
    client = tracking_client(shop)

    def description():
        text = client.get_model_version("shop", "2").description
        assert retrains(shop)[1].data.tags[NOTE] == text
        return text

    assert names(shop) == ["v1 promoted", "v2 awaiting approval"]
    assert "Holdout mae" in description() and next(iter(retrains(shop)[1].data.metrics)) == "mae"
    assert description().endswith(read_catalog(shop, "shop").version(2).tags["reason"])
    aliases.promote(shop, "shop", "challenger", "Ann agrees.")
    assert names(shop) == ["v1 promoted", "v2 promoted by hand"]
    assert "Ann agrees." in description() and "awaits" not in description()
    aliases.rollback(shop, "shop", "Too low.")
    assert names(shop) == ["v1 promoted", "v2 rolled back"]
    assert "Too low." in description() and "Ann" not in description()


def test_what_a_person_wrote_stays(shop):
    client, run_id = tracking_client(shop), retrains(shop)[1].info.run_id
    client.update_run(run_id, name="for the audit")
    client.update_model_version("shop", "2", "Checked by Ann.")
    client.set_registered_model_alias("shop", "champion", "2")
    relabel(shop, "shop")
    ours, theirs = client.get_model_version("shop", "2").description.split("\n\n")
    assert ours.startswith("**Version 2: promoted by hand.**") and theirs == "Checked by Ann."
    assert names(shop)[1] == "for the audit"


def test_a_users_text_is_no_markup():
    assert as_text("unit_price: 2.5 (-3%), `a b`") == "unit_price: 2.5 (-3%), `a b`"
    assert not set(as_text("<b>*a*</b> ![x](http://a) _b_\n`<i>`")) & set("<>*[]_`:\n")


def test_rollback_goes_through_each_move_made_in_mlflow(shop, caplog):
    client = tracking_client(shop)
    client.copy_model_version("models:/shop/2", "shop")
    for number in ("2", "3"):
        client.set_registered_model_alias("shop", "champion", number)
        load_bundle(shop, "shop")  # as `score` does
    assert [aliases.rollback(shop, "shop", "Back").version for _ in range(2)] == [2, 1]
    assert "keeps no history" in caplog.text


def test_the_logged_model_has_its_version_metrics_and_dataset(shop):
    version = read_catalog(shop, "shop").version(2)
    model = tracking_client(shop).get_logged_model(version.model_id)
    assert json.loads(model.tags["mlflow.modelVersions"]) == [{"name": "shop", "version": 2}]
    (figure,) = [metric for metric in model.metrics if metric.key == version.tags["metric"]]
    assert figure.value == float(version.tags["holdout"])
    assert (figure.dataset_name, figure.dataset_digest) == ("shop", version.tags["fingerprint"])


def test_registered_and_copied_versions_go_live_and_are_not_pruned(shop):
    client, first = tracking_client(shop), read_catalog(shop, "shop").version(1)
    mlflow.register_model(f"models:/{first.model_id}", "live")
    client.copy_model_version("models:/shop/1", "live")
    client.copy_model_version("models:/live/1", "live")  # of a version without our tags
    for number in (1, 2, 3):
        aliases.promote(shop, "live", number, "A test.")
        bundle = load_bundle(shop, "live")
        assert (bundle.name, bundle.version) == ("live", number)
        assert bundle.folder == load_bundle(shop, "shop", 1).folder
    client.copy_model_version("models:/shop/2", "live")
    assert prune(shop, "live", keep=1, dry_run=True).versions == {"live": []}


def test_predict_takes_headers_in_other_cases(shop):
    tracking_client(shop)
    model = mlflow.pyfunc.load_model("models:/shop@champion")
    expected = model.predict(ROWS)
    for case in (str.upper, str.title, str.capitalize):
        pd.testing.assert_frame_equal(model.predict(ROWS.rename(columns=case)), expected)
    pd.testing.assert_frame_equal(model.predict(ROWS.assign(VISITS=0)), expected)
    with pytest.raises(mlflow.MlflowException, match="needs the column 'visits'"):
        model.predict(ROWS.drop(columns="visits"))


def test_a_skipped_a_failed_and_an_abandoned_retrain_leave_a_trace(shop, train):
    client, experiment = tracking_client(shop), retrains(shop)[0].info.experiment_id
    client.create_run(experiment, tags={"kind": "retrain", "attempt": "whose journal is gone"})
    assert train(ROWS, gate={"require_approval": True}, **OPTIONS)["skipped"]
    with pytest.raises(InputError):
        train(ROWS.drop(columns="sales"), **OPTIONS)

    killed, skipped, failed = retrains(shop)[2:]
    assert names(shop)[2:] == ["killed", "skipped", "failed"]
    assert [run.info.status for run in (killed, skipped, failed)] == [
        "KILLED",
        "FINISHED",
        "FAILED",
    ]
    assert "unchanged since version 2" in skipped.data.tags[NOTE]
    assert "'sales' is not in the data" in failed.data.tags[NOTE]
    assert prune(shop, "shop", keep=1, dry_run=True).runs == 2


def test_the_link_opens_the_runs(shop):
    page = f"experiments/{retrains(shop)[0].info.experiment_id}/runs?workflowType=machine_learning"
    assert runs_page(shop, "http://127.0.0.1:5000") == f"http://127.0.0.1:5000/#/{page}"


def test_versions_and_aliases_go_to_the_registry_that_is_named(shop, tmp_path, monkeypatch):
    aliases.promote(shop, "shop", 2, "A test.")
    with closing(sqlite3.connect(shop.mlflow_db)) as db:
        db.execute("vacuum into ?", [str(tmp_path / "registry.db")])
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_REGISTRY_URI", f"sqlite:///{tmp_path}/registry.db")
        aliases.rollback(shop, "shop", "A test.")
        assert load_bundle(shop, "shop").version == 1
    assert existing_catalog(shop, "shop").champion == 2


def revision(file):
    with closing(sqlite3.connect(file)) as db:
        return db.execute("select version_num from alembic_version").fetchone()[0]


def test_an_old_schema_is_upgraded_after_a_copy(shop):
    from alembic import command, config

    newest, settings = revision(shop.mlflow_db), config.Config()
    migrations = Path(mlflow.__file__).parent / "store" / "db_migrations"
    settings.set_main_option("script_location", str(migrations))
    settings.set_main_option("sqlalchemy.url", shop.embedded_uri)
    command.downgrade(settings, "-2")
    old = revision(shop.mlflow_db)

    assert old != newest and load_bundle(shop, "shop").version == 1
    assert aliases.promote(shop, "shop", 2, "A test.").version == 2
    assert revision(shop.mlflow_db) == newest
    assert [revision(file) for file in (shop.root / "backups").iterdir()] == [old]


def test_a_schema_of_a_newer_mlflow_is_left_alone(shop):
    with closing(sqlite3.connect(shop.mlflow_db)) as db, db:
        db.execute("update alembic_version set version_num = 'future'")
    with pytest.raises(InputError, match="Upgrade MLflow"):
        tracking_client(shop)
    assert revision(shop.mlflow_db) == "future" and load_bundle(shop, "shop").version == 1
