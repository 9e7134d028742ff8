import numpy as np
import pandas as pd
import pytest
from feature_tables import featured

from stratafit.features.training_rows import load_rows
from stratafit.models.folds import make_folds
from stratafit.spec.errors import InputError


@pytest.fixture
def orders():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "unit price": rng.uniform(1, 9, 200).round(2),
            "units": pd.Series(rng.integers(4, size=200)).mask(rng.random(200) < 0.1),
            "today": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(99, size=200), "D"),
            "code": rng.choice(["a-1", "b-2", "c-x"], 200),
            "y": rng.normal(size=200),
        }
    )


def test_expressions_match_pandas_in_training_and_in_scoring(orders):
    expressions = {
        "each": '"Unit Price" / units -- blank for no units',
        "twice": "2 * each",
        "grade": "split_part(code, '-', 2)::integer",
        "dear": '"unit price" > 5',
        "due": "today + interval 7 day",
    }
    each = (orders["unit price"] / orders.units).replace(np.inf, np.nan)
    with featured(orders, expressions=expressions, ignore=["units"]) as found:
        assert "units" in found.recipe.inputs
        for rows in (found.labelled(), found.scored(orders)):
            np.testing.assert_allclose(rows["twice"], 2 * each)
            np.testing.assert_array_equal(rows["grade"], orders.code.map({"a-1": 1, "b-2": 2}))
            assert list(rows["dear"] == "true") == list(orders["unit price"] > 5)
            assert list(rows["due"]) == list(orders.today + pd.Timedelta(days=7))


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("y * 2", "reads the target"),
        ("lag(units) over ()", "own row alone"),
        ("(select max(y) from typed)", "own row alone"),
        ("today - current_date", "own row alone"),
        ("gen_random_uuid()", "own row alone"),
        ("unnest([1, 2])", "own row alone"),
        ("avg(units)", "does not work"),
        ("1), (2", "one SQL expression"),
        ("units +", "not valid SQL"),
        ("unit * 2", "Did you mean 'units'"),
    ],
)
def test_an_expression_that_is_not_of_its_own_row_is_refused(orders, sql, message):
    with pytest.raises(InputError, match=message), featured(orders, expressions={"e": sql}):
        pass


def test_filtered_rows_are_counted_and_validated_on_but_not_fitted(orders):
    filters = ["units < 3", "y > -1 -- the rest are errors"]
    with featured(orders, filters=filters) as found:
        rows = load_rows(found.matrix, found.recipe, found.features.labelled.config)
        counts = [
            alert.message for alert in found.features.labelled.alerts if alert.kind == "filter"
        ]
    passes = (~(orders.units >= 3) & (orders.y > -1)).to_numpy()
    assert sorted(rows.numbers) == list(orders.index)
    assert f"keeps {(orders.units >= 3).sum()} rows" in counts[0]
    folds, passes = (
        make_folds(rows.training, "regression"),
        passes[rows.numbers[: len(rows.training)]],
    )
    assert list(np.any([fold.training for fold in folds], axis=0)) == list(passes)
    assert np.any([fold.validation for fold in folds], axis=0).all()


@pytest.mark.parametrize(
    ("condition", "message"),
    [("units", "true or false"), ("random() < 0.5", "own row"), ("code::integer > 1", "fails on")],
)
def test_a_wrong_filter_is_refused(orders, condition, message):
    with pytest.raises(InputError, match=message), featured(orders, filters=[condition]):
        pass
