import mlflow
import pytest
from made_tables import sales

from stratafit.registry import aliases
from stratafit.registry.catalog import read_catalog
from stratafit.registry.status import status_of
from stratafit.registry.stored import load_bundle


@pytest.fixture(scope="module")
def name(train):
    options = {
        "target": "units",
        "name": "moved",
        "algorithm": "glm",
        "gate": {"max_age_days": 1e-9},
    }
    for rows in (500, 1000, 2000):
        train(sales(rows), **options)
    return "moved"


def test_the_direct_read_agrees_with_mlflows_client(name, home):
    client, catalog = mlflow.MlflowClient(), read_catalog(home, name)
    listed = client.search_model_versions(f"name = '{name}'")
    assert {v.number: (v.run_id, v.tags) for v in catalog.versions} == {
        v.version: (v.run_id, v.tags) for v in listed
    }
    assert catalog.aliases == client.get_registered_model(name).aliases == {"champion": 3}


def test_an_alias_moved_in_mlflow_is_honoured_and_can_be_rolled_back(name, home):
    mlflow.MlflowClient().set_registered_model_alias(name, "champion", "1")
    assert load_bundle(home, name).version == 1
    old, outside = status_of(read_catalog(home, name)).warnings
    assert "grown old" in old
    assert "outside Stratafit" in outside
    assert not aliases.promote_over(home, name, 2, beaten=3, why="Judged before the move")
    assert aliases.rollback(home, name, "Undo").version == 3
