"""How a stored recipe reads rows to score, and what it warns of."""

import numpy as np
import pandas as pd
import pytest
from labelled_tables import labelled

from stratafit.data.batch import open_batch
from stratafit.data.formats.casts import typed_sql
from stratafit.features.encoder import learn_recipe, scoring_matrix
from stratafit.sql.engine import render

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "plan": RNG.choice(["Pro", "basic", "ab", "AB"], 300),
        "shop": [f"Shop {number % 280}" for number in range(300)],
        "points": RNG.choice([0, 5, 10, 20], 300),
        "share": RNG.random(300).round(2),
        "written": [f"{number}%" for number in RNG.integers(100, 900, 300)],
        "day": pd.date_range("2024-01-01", periods=300).strftime("%Y-%m-%d"),
        "y": RNG.normal(size=300),
    }
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("inputs") / "rows.csv"
    ROWS.to_csv(path, index=False)
    rows = labelled(path, find_combinations=False)
    recipe, db = learn_recipe(rows), rows.rows.db
    recipe.fences = {"points": (0, 15)}

    def value_and_warning(column, cell):
        frame = ROWS[:1].assign(points=5).assign(**{column: [cell]})
        matrix = scoring_matrix(recipe, open_batch(db, frame, recipe.inputs).typed)
        (found,) = matrix.select(
            f"{column}, {render('features/warning', recipe=recipe)}"
        ).fetchall()
        exported = f"select {typed_sql('cell', recipe.inputs[column])} from (select ? as cell)"
        assert db.execute(exported, [cell]).fetchall()[0][0] == found[0]
        return found

    return value_and_warning


@pytest.mark.parametrize(
    ("column", "cell", "value", "warning"),
    [
        ("plan", "PRO", "Pro", ""),
        ("shop", "SHOP 270", "Shop 270", ""),
        ("plan", "ab", "ab", ""),
        ("plan", "Ab", "Ab", "unseen plan: Ab"),
        ("plan", "", None, "blank plan"),
        ("points", "10%", 10, ""),
        ("share", "10%", 0.1, ""),
        ("written", "500%", 5, ""),
        ("points", "N/A", None, "blank points"),
        ("points", "ask", None, "unreadable points: ask"),
        ("points", "20", 20, "out of range points: 20"),
        ("day", "2026-01-01", pd.Timestamp("2026-01-01"), ""),
        ("day", "1900-01-01", pd.Timestamp("1900-01-01"), "out of range day: 1900-01-01"),
    ],
)
def test_a_cell_is_read_as_training_would_have_it(read, column, cell, value, warning):
    assert read(column, cell) == (value, warning)
