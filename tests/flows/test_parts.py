"""A table that is too large for one matrix, made so by a small limit, against the same in one."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from stratafit.features import training_rows
from stratafit.flows.comparing import compare
from stratafit.models import folds

PART_ROWS = 3000


@pytest.fixture
def loaded(monkeypatch):
    """Shrinks the parts, and gives the size of each matrix that `train` loads for its models."""
    sizes, load_parts = [], training_rows.coded_parts

    def noting(*arguments):
        sample, parts = load_parts(*arguments)
        sizes.extend(len(one.everything) for one in (sample, *parts))
        return sample, parts

    monkeypatch.setattr(training_rows, "coded_parts", noting)
    monkeypatch.setattr(folds, "MOST_CELLS", 0)
    monkeypatch.setattr(folds, "FEWEST_ROWS", PART_ROWS // 2)
    return sizes


def sales(rows):
    random = np.random.default_rng(0).random((rows, 4))
    store, price = (10 * random[:, 0] ** 2).astype(int), 10 * random[:, 1]
    noise = np.random.default_rng(1).normal(size=rows)
    frame = pd.DataFrame({"store": [f"s{n}" for n in store], "price": price, "w": 1 + random[:, 2]})
    return frame.assign(y=3 * store - price * (1 + store % 3 / 4) + noise)


def holdout(result):
    with duckdb.connect(result["warehouse"], read_only=True) as db:
        return db.sql("from predictions join raw using (_sf_row)").df()


def test_parts_give_the_figures_of_all_rows_and_as_good_a_model(train, request, tmp_path):
    options = {"target": "y", "segment_by": "store", "weight": "w", "algorithm": ["glassbox"]}
    whole = train(sales(10_000), **options)
    loaded, file = request.getfixturevalue("loaded"), tmp_path / "sales.parquet"
    sales(10_000).to_parquet(file)
    parted = train(file, **options)

    assert len(loaded) == 5 and sum(loaded[1:]) == 10_000 and max(loaded) < 1.1 * PART_ROWS
    assert parted["metrics"]["rmse"] == pytest.approx(whole["metrics"]["rmse"], rel=0.01)
    guessed, expected = (one["verdict"]["against_baseline"] for one in (parted, whole))
    assert guessed["rows"] == expected["rows"]
    assert guessed["champion"] == pytest.approx(expected["champion"], rel=1e-9)
    rows = holdout(parted)
    assert len(rows) == whole["metrics"]["observations"]
    for segment, same in zip(parted["segments"], whole["segments"], strict=True):
        own = rows[rows.store == segment["value"]]
        assert segment["rows"] == same["rows"]
        assert segment["metrics"]["r2"] == pytest.approx(
            metrics.r2_score(own.y, own.prediction, sample_weight=own.w)
        )

    sales(11_000).to_parquet(file)
    again = train(file, name=parted["name"], **options)
    duel = again["verdict"]["against_champion"]
    assert again["promoted"] and duel["rows"] == again["metrics"]["observations"]
    assert duel["challenger"] == pytest.approx(again["metrics"]["rmse"])
    assert duel["champion"] == pytest.approx(parted["metrics"]["rmse"], rel=0.01)
    assert compare(again["name"], "1", "2").comparison.model_dump() == pytest.approx(duel)


@pytest.mark.exhaustive
def test_classes_by_time_are_measured_on_every_part(train, loaded):
    frame = sales(8000).assign(day=np.arange(8000) // 40)
    frame["y"] = np.where(frame.y > 0, "yes", "no")
    result = train(frame, target="y", time="day", segment_by="store", algorithm=["boosting"])

    rows = holdout(result)
    assert len(loaded) == 4 and len(rows) == 1600
    assert result["metrics"]["auc"] == pytest.approx(
        metrics.roc_auc_score(rows.y == "yes", rows.probability_yes)
    )
    assert result["metrics"]["auc"] > 0.98
    assert result["confusion"] == metrics.confusion_matrix(rows.y, rows.prediction).tolist()


@pytest.mark.exhaustive
def test_a_champion_of_another_recipe_is_refitted_in_parts(train, loaded, tmp_path):
    frame, file = sales(8000).assign(order=np.arange(8000) // 2), tmp_path / "sales.parquet"
    frame.to_parquet(file)
    first = train(file, target="y", algorithm=["glm"], ignore=["order"])
    second = train(file, name=first["name"], target="y", algorithm=["glassbox"], id="order")

    duel = second["verdict"]["against_champion"]
    assert second["verdict"]["champion_refitted"]
    assert duel["rows"] == second["metrics"]["observations"]
    assert duel["champion"] == pytest.approx(first["metrics"]["rmse"], rel=0.1)
