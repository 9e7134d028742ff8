import mlflow
import pytest
from made_tables import sales

from stratafit.registry import aliases
from stratafit.registry.catalog import read_catalog
from stratafit.registry.moves import OUTSIDER, Move, moves_in
from stratafit.registry.status import status_of
from stratafit.registry.stored import load_bundle
from stratafit.registry.suspects import run_with_suspects
from stratafit.spec.errors import InputError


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


def test_a_users_own_tags_and_versions_break_nothing(name, home):
    client = mlflow.MlflowClient()
    before = read_catalog(home, name).history
    for key, text in {"history.note": "ask Ann", "history.2": "[1]", "suspects": "a b"}.items():
        client.set_registered_model_tag(name, key, text)
    client.set_model_version_tag(name, "3", "holdout", "good")
    client.create_model_version(name, "s3://theirs/model")
    catalog = read_catalog(home, name)

    assert catalog.history == before and load_bundle(home, name).version == 3
    assert [version.holdout for version in status_of(catalog).versions][2:] == [None, None]
    assert run_with_suspects(catalog) is None
    with pytest.raises(InputError, match=r"Version 4 .* not trained by Stratafit"):
        load_bundle(home, name, 4)


def test_a_move_that_a_reader_noticed_first_counts_once():
    seen = Move(action="promote", version=1, previous=2, who=OUTSIDER, why="")
    made = Move(action="rollback", version=1, previous=2, who="ann", why="")
    for order in ([seen, made], [made, seen], [seen, seen, made]):
        tags = {f"history.{place}": move.model_dump_json() for place, move in enumerate(order)}
        assert moves_in(tags) == [made]
