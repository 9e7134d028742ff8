"""Models that earlier releases stored. Run this file to add those of the present format."""

import shutil
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from gate_trials import Life
from life_tables import orders

from stratafit.bundle.bundle import Bundle
from stratafit.bundle.manifest import FORMAT
from stratafit.registry.pyfunc import ServedModel

STORED = Path(__file__).parent / "stored"
RECIPES = {
    "glassbox": {
        "segment_by": "region",
        "time": "date",
        "family": "normal",
        "history": {"recent": {"by": "region", "last": 20}},
        "expressions": {"spend": "price * visits"},
        "combinations": [["region", "product", "visits"]],
    },
    "boosting": {},
    "forest": {"family": "normal"},
    "glm": {
        "family": "gamma",
        "exposure": "price",
        "segment_by": "region",
        "segment_models": "own",
    },
}


def table(algorithm, rows):
    return orders(0, binary=algorithm == "boosting")[:rows]


def test_the_present_format_has_stored_models():
    assert {path.name for path in (STORED / f"format_{FORMAT}").iterdir()} == RECIPES.keys()


@pytest.mark.parametrize(
    "folder", sorted(STORED.glob("*/*")), ids=lambda path: "-".join(path.parts[-2:])
)
def test_a_stored_model_scores_as_it_did_and_can_be_succeeded(folder, tmp_path):
    bundle, expected = Bundle.load(folder, 1), pd.read_parquet(folder / "expected.parquet")
    scored = ServedModel(bundle).predict(expected[list(bundle.recipe.inputs)])
    pd.testing.assert_frame_equal(scored, expected[scored.columns], rtol=1e-9)
    reason = Life(tmp_path, {"algorithm": "glm"}, bundle).retrain(table(folder.name, 2000)).reason
    assert "than version 1" in reason or "as version 1" in reason


if __name__ == "__main__":
    for algorithm, options in RECIPES.items():
        with tempfile.TemporaryDirectory() as scratch:
            life = Life(Path(scratch), {"algorithm": algorithm, **options})
            made = life.retrain(table(algorithm, 400)).bundle
            made.manifest.config.data = "orders.parquet"
            (made.folder / "manifest.json").write_text(made.manifest.model_dump_json())
            rows = table(algorithm, 420)[400:].reset_index(drop=True)
            rows.join(ServedModel(made).predict(rows)).to_parquet(made.folder / "expected.parquet")
            shutil.copytree(made.folder, STORED / f"format_{FORMAT}" / algorithm)
