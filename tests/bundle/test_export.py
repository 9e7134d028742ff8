from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from decision_tables import PRICE, TABLES, saved, trained
from hypothesis import given, settings
from hypothesis import strategies as st

from stratafit.bundle.export import export_sql
from stratafit.bundle.scoring import score_typed
from stratafit.flows.scoring import score
from stratafit.models.additive import Additive, Axis, Slope, Term
from stratafit.models.model import Model
from stratafit.models.predictor import SEGMENT, TIME
from stratafit.registry.stored import load_bundle
from stratafit.spec.config import Job, Source
from stratafit.spec.errors import InputError
from stratafit.tasks.score import opened

READERS = {
    "text": ("rows.csv", "read_csv('{}', all_varchar = true)"),
    "sniffed": ("rows.csv", "read_csv('{}')"),
    "parquet": ("rows.parquet", "read_parquet('{}')"),
}


def awkward(table):
    """With blanks, unseen levels, numbers out of range, and dates after the training data."""
    frame = TABLES[table](300, 1, "2024-01-01") if table == "sales" else TABLES[table](300, 1)
    frame = frame.convert_dtypes()
    for place, name in enumerate(frame.columns):
        frame.loc[place, name] = None
        if frame[name].dtype in ("string", "Float64", "Int64"):
            frame.loc[20 + place, name] = "999" if frame[name].dtype == "string" else 10_000
    return frame


def run(query, relation, zone="UTC"):
    with duckdb.connect() as db:
        db.execute(f"set TimeZone = '{zone}'; create view input as from {relation}")
        return db.sql(query).to_arrow_table()


def assert_agrees(exported, scored):
    assert exported["prediction"].to_pylist() == pytest.approx(list(scored["prediction"]), abs=1e-9)
    for name in (name for name in scored if name.startswith("probability_")):
        np.testing.assert_allclose(exported[name], scored[name], rtol=0, atol=1e-9)


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("table", ["sales", "plans"])
def test_the_query_agrees_with_score_in_any_time_zone(train, home, tmp_path, table, reader):
    name, (file, relation) = trained(train, table), READERS[reader]
    data, output = saved(awkward(table), tmp_path / file), str(tmp_path / "out.parquet")
    score(name, Job(data=data, output=output))
    exported = run(export_sql(load_bundle(home, name)), relation.format(data), "Asia/Tokyo")
    assert_agrees(exported, pd.read_parquet(output))


def test_the_command_prints_one_select_that_keeps_the_input(train, cli, tmp_path):
    name, frame = trained(train, "sales"), awkward("sales")
    frame[PRICE] = "€" + frame[PRICE].astype("string")
    frame = frame.rename(columns={"shop": " SHOP ", "units": "Prediction"}).assign(input=1)
    data, output = saved(frame.iloc[:, ::-1], tmp_path / "rows.parquet"), tmp_path / "out.parquet"
    score(name, Job(data=data, output=str(output)))
    query = cli("export", name, "--sql").stdout
    exported = run(f"from ({query})", f"'{data}'")
    assert len(duckdb.extract_statements(query)) == 1
    assert exported.column_names == [*frame.columns.drop("Prediction")[::-1], "prediction"]
    assert exported[" SHOP "].to_pylist() == frame[" SHOP "].replace({pd.NA: None}).tolist()
    assert_agrees(exported, pd.read_parquet(output))


def random_tables(rng, x, features, scores):
    def axis():
        feature = int(rng.choice(features))
        values = np.unique(x[:, feature][np.isfinite(x[:, feature])])
        if len(values) < 6 and (values == values.round()).all():
            return Axis(feature, cap=int(rng.integers(0, 4)))
        # Edges on the very values of the rows, where < and <= differ.
        return Axis(feature, tuple(np.unique(rng.choice(values, rng.integers(0, 20))).tolist()))

    terms = []
    for _ in range(rng.integers(0, 6)):
        axes = tuple(axis() for _ in range(rng.integers(0, 4)))
        slope = Slope(int(rng.choice(features)), 0.5, -1.0, 2.0) if rng.random() < 0.4 else None
        terms.append(Term(axes, rng.normal(size=(*(a.size for a in axes), scores)), slope))
    return Additive(rng.normal(size=scores), tuple(terms))


@settings(max_examples=6)
@given(st.sampled_from(list(TABLES)), st.integers(0, 1000))
def test_any_tables_routes_and_threshold_agree(train, tmp_path_factory, table, seed):
    rng = np.random.default_rng(seed)
    data = saved(awkward(table), tmp_path_factory.mktemp("rows") / "rows.parquet")
    with opened(trained(train, table), None, Source(data=data), False) as (bundle, batch):
        rows = bundle.encode(batch.typed.db, batch.typed.select().to_arrow_table())
        x = np.column_stack([rows.x, np.full(len(rows), 19_800.5), np.zeros(len(rows))])
        features, scores = list(range(rows.x.shape[1])), bundle.problem.n_scores
        models = [Model(random_tables(rng, x, features, scores)) for _ in range(3)]
        bundle.models["served"] = replace(
            bundle.served,
            algorithm="glassbox",
            model=models[0],
            own={2: models[1], 0: models[2]} if bundle.recipe.segment_by else {},
            correction=random_tables(rng, x, [SEGMENT, TIME, 0], scores),
            threshold=rng.random() if table == "offers" else None,
        )
        scored = next(score_typed(batch.typed, bundle)).to_pandas()
    assert_agrees(run(export_sql(bundle), f"'{data}'"), scored)


def test_another_algorithm_is_told_how_to_get_an_exportable_version(train, home):
    bundle = load_bundle(home, trained(train, "sales"))
    bundle.models["served"] = replace(bundle.served, algorithm="boosting")
    with pytest.raises(InputError, match=r"stratafit promote \w+ --algorithm glassbox"):
        export_sql(bundle)
