import numpy as np
from screened_tables import Table, sales

from stratafit.expectations.screening.features import check_features
from stratafit.features.recipe import Derived
from stratafit.spec.features import Part


def with_combination(table, stores, cells):
    recipe = table.recipe()
    recipe.features.append(
        Derived(
            name="store x channel",
            kind="combination",
            parts=["store", "channel"],
            axes=[Part(feature="store", levels=stores), Part(feature="channel", levels=3)],
            cells=[store * 5 + channel for store in range(stores) for channel in range(3)][:cells],
            levels=[str(cell) for cell in range(cells)],
        )
    )
    return check_features(table.labelled, recipe)


def test_a_well_covered_combination_raises_nothing(tmp_path):
    assert with_combination(Table(sales(1000), tmp_path), stores=5, cells=15).alerts == []


def test_a_combination_with_too_many_thin_cells(tmp_path):
    validation = with_combination(Table(sales(1500, stores=60), tmp_path), stores=60, cells=100)
    other, thin = validation.alerts
    assert other.columns == thin.columns == ["store", "channel"]
    assert 'fall in "other"' in other.message
    assert "thinly covered" in thin.message
    assert validation.stop is None


def test_a_declared_combination_is_held_to_the_limit(tmp_path):
    options = {"combinations": [["store", "channel"]], "limits": {"max_levels": 10}}
    stop = with_combination(Table(sales(1000), tmp_path, **options), stores=5, cells=15).stop
    assert "15 levels" in stop


def test_a_wide_table_with_few_rows(tmp_path):
    rng = np.random.default_rng(1)
    table = Table(sales(200).assign(**{f"x{i}": rng.random(200) for i in range(50)}), tmp_path)
    wide, thin = check_features(table.labelled, table.recipe()).alerts
    assert "57 features" in wide.message
    assert "parameters" in thin.message
