"""Models that earlier releases stored. Run this file to add those of the present format."""

import shutil
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from gate_trials import Life
from life_tables import orders
from series_tables import cut, weekly

from stratafit.bundle.bundle import Bundle
from stratafit.bundle.manifest import FORMAT
from stratafit.flows import retrain
from stratafit.registry.pyfunc import ServedModel
from stratafit.registry.stored import load_bundle
from stratafit.spec.home import Home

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
    stored = {path.name for path in (STORED / f"format_{FORMAT}").iterdir()}
    assert stored == {*RECIPES, "forecast"}


@pytest.mark.parametrize(
    "folder", sorted(STORED.glob("*/*")), ids=lambda path: "-".join(path.parts[-2:])
)
def test_a_stored_model_scores_as_it_did_and_can_be_succeeded(folder, tmp_path):
    bundle, expected = Bundle.load(folder, 1), pd.read_parquet(folder / "expected.parquet")
    scored = ServedModel(bundle).predict(expected[list(bundle.recipe.inputs)])
    pd.testing.assert_frame_equal(
        scored, expected[scored.columns], rtol=1e-5 if bundle.recipe.forecast else 1e-9
    )
    if bundle.recipe.forecast:
        return
    reason = Life(tmp_path, {"algorithm": "glm"}, bundle).retrain(table(folder.name, 2000)).reason
    assert "than version 1" in reason or "as version 1" in reason


def store_forecast():
    past, future = cut(weekly(115, 2, 2), 5)
    result = retrain(data=past, name="weeks", target="units", time="week", algorithm="blend")
    made, rows = load_bundle(Home(), result["name"]), future.drop(columns=["units", "truth"])
    rows.loc[::3, "price"] = None
    kept = shutil.copytree(made.folder, STORED / f"format_{FORMAT}" / "forecast")
    made.manifest.config.data = "weeks.parquet"
    (kept / "manifest.json").write_text(made.manifest.model_dump_json())
    rows.join(ServedModel(made).predict(rows)).to_parquet(kept / "expected.parquet")


if __name__ == "__main__":
    store_forecast()
    for algorithm, options in RECIPES.items():
        with tempfile.TemporaryDirectory() as scratch:
            life = Life(Path(scratch), {"algorithm": algorithm, **options})
            made = life.retrain(table(algorithm, 400)).bundle
            made.manifest.config.data = "orders.parquet"
            (made.folder / "manifest.json").write_text(made.manifest.model_dump_json())
            rows = table(algorithm, 420)[400:].reset_index(drop=True)
            rows.join(ServedModel(made).predict(rows)).to_parquet(made.folder / "expected.parquet")
            shutil.copytree(made.folder, STORED / f"format_{FORMAT}" / algorithm)
