import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from decision_tables import LABELS, PRICE, TABLES, sales, saved, trained
from scipy.special import expit, softmax

from stratafit.bundle.explain import contributions
from stratafit.bundle.reasons import statement
from stratafit.bundle.scoring import beside_input, score_typed
from stratafit.data.output import write_rows
from stratafit.features.recipe import Derived, Recipe
from stratafit.flows.scoring import score
from stratafit.models import algorithms
from stratafit.models.learner import Allowance
from stratafit.models.model import weighted_sum
from stratafit.registry.stored import load_bundle
from stratafit.spec.config import ALGORITHMS, Job, Source
from stratafit.spec.events import EventColumn, EventTable
from stratafit.tasks.score import opened


@pytest.fixture(scope="module")
def fitted(train, tmp_path_factory):
    """A table's file, and a small model of each algorithm over its trained recipe."""

    @cache
    def fit(table):
        frame = TABLES[table](600, seed=1)
        data = saved(frame, tmp_path_factory.mktemp("rows") / "rows.parquet")
        with opened(trained(train, table), None, Source(data=data), False) as (bundle, batch):
            rows = bundle.encode(batch.typed.db, batch.typed.select().to_arrow_table())
        y, classes = frame[bundle.target.column], bundle.target.classes
        y = (y.map(classes.index) if classes else y).to_numpy(float)
        rows = replace(rows, y=y, key=np.arange(len(y), dtype=np.uint64))
        first, rest = rows.take(slice(450)), rows.take(slice(450, None))
        learners = {name: algorithms.ALGORITHMS[name].learner for name in ALGORITHMS[:-1]}
        models = {
            name: learner.search(first, rest, bundle.problem, Allowance()).model
            for name, learner in learners.items()
        }
        members = [(0.25, model) for model in models.values()]
        return data, models | {"blend": weighted_sum(members, np.zeros(bundle.problem.n_scores))}

    return fit


def explained(train, tmp_path, table, frame):
    job = Job(data=saved(frame, tmp_path / "in.csv"), output=tmp_path / "out.csv", explain=True)
    score(trained(train, table), job)
    return pd.read_csv(job.output)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("table", TABLES)
@pytest.mark.one_in(2)
def test_contributions_add_up_through_the_router(train, fitted, tmp_path, table, algorithm):
    (data, models), output = fitted(table), str(tmp_path / "out.csv")
    with opened(trained(train, table), None, Source(data=data), False) as (bundle, batch):
        model = models[algorithm]
        own = {1: weighted_sum([(0.5, model)], np.ones(bundle.problem.n_scores))}
        bundle.models["served"] = replace(bundle.served, algorithm=algorithm, model=model, own=own)
        plain = next(score_typed(batch.typed, bundle)).to_pandas()
        scores = bundle.served.scores(
            bundle.encode(batch.typed.db, batch.typed.select().to_arrow_table())
        )
        write_rows(beside_input(batch, score_typed(batch.typed, bundle, True)), output, None)
    written = pd.read_csv(output)
    total = written.baseline + written.filter(like="contribution_").sum(axis=1)
    assert list(written.prediction) == pytest.approx(list(plain.prediction))
    if table == "sales":
        np.testing.assert_allclose(total, written.prediction, atol=1e-6)
    elif table == "offers":
        np.testing.assert_allclose(1 / (1 + np.exp(-total)), written.probability_yes, atol=1e-6)
    else:
        chances = np.exp(total) / np.exp(scores).sum(axis=1)
        np.testing.assert_allclose(chances, written.filter(like="probability_").max(axis=1), 1e-6)


def test_reasons_share_the_points_from_the_baseline_under_the_users_labels(train, tmp_path):
    written = explained(train, tmp_path, "offers", TABLES["offers"](100, seed=2))
    pattern = r"(Raises|Lowers) the chance that closed is yes by ([\d.]+) percentage points?: (.*)"
    for _, row in written.iterrows():
        parts = row.filter(like="contribution_").astype(float)
        points = 100 * (row.probability_yes - expit(row.baseline)) * parts / parts.sum()
        for rank, term in enumerate(parts.abs().nlargest(3).index, 1):
            way, amount, state = re.fullmatch(pattern, row[f"reason_{rank}"]).groups()
            signed = float(amount) * (1 if way == "Raises" else -1)
            assert signed == pytest.approx(points[term], 0.05)
            columns = term.removeprefix("contribution_").split(" \N{MULTIPLICATION SIGN} ")
            values = [re.sub(r"\.0$", "", str(row[name])) for name in columns]
            labels = [LABELS.get(name, name) for name in columns]
            assert state == " and ".join(map("{} is {}".format, labels, values))


@pytest.mark.parametrize("algorithm", ["glm", "blend"])
def test_points_add_up_to_what_the_predicted_class_gained(train, fitted, algorithm):
    data, models = fitted("plans")
    with opened(trained(train, "plans"), None, Source(data=data), False) as (bundle, batch):
        rows = bundle.encode(batch.typed.db, batch.typed.select().to_arrow_table())
    predictor = replace(bundle.served, algorithm=algorithm, model=models[algorithm], own={})
    parts = contributions(bundle, predictor, rows)
    chances, chosen = parts.predictions.probabilities, parts.predictions.values.astype(int)
    start = softmax(pd.Series(parts.baseline).groupby(chosen).first().to_numpy())
    gained = 100 * (chances.max(axis=1) - start[chosen])
    np.testing.assert_allclose(parts.effects.sum(axis=1), gained, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "statistic", "amount", "words"),
    [
        ("calls in the last week", "count", None, "the number of calls in the last week is 2"),
        ("total fee of calls so far", "total", "fee", "the total fee of calls so far is 2"),
        (
            "wait since the last call, against usual",
            "overdue",
            None,
            "the wait since the last call is 2 times the usual",
        ),
    ],
)
def test_a_summary_of_events_reads_as_a_sentence(train, home, name, statistic, amount, words):
    stored = load_bundle(home, trained(train, "offers"), None)
    column = EventColumn(name=name, statistic=statistic, amount=amount)
    calls = EventTable(
        name="calls", on={}, time="at", formats={}, has_clock=False, columns=[column]
    )
    recipe = Recipe(events=[calls])
    bundle = replace(stored, manifest=stored.manifest.model_copy(update={"recipe": recipe}))
    found = statement(bundle, Derived(name=name, kind="number"), pa.array(["2", None]))
    assert found.to_pylist() == [words, words.partition(" is ")[0] + " is blank"]


def test_terms_have_the_users_names_and_odd_cells_have_words(train, tmp_path):
    frame = sales(50, seed=2)
    frame.loc[:39, ["shop", "size"]] = "elsewhere", None
    written = explained(train, tmp_path, "sales", frame)
    terms = written.filter(like="contribution_").columns.str.removeprefix("contribution_")
    named = {name for term in terms for name in term.split(" \N{MULTIPLICATION SIGN} ")}
    assert {"day", "shop", "spend"} <= named <= {*frame.columns, PRICE, "spend", "usual"}
    words = " ".join(written.filter(like="reason_").fillna("").to_numpy().ravel())
    assert re.search(r"(Raises|Lowers) units by [\d.]+: day is 202\d-\d\d-\d\d", words)
    assert "is blank" in words
    assert written["warning"][:40].str.contains("blank size").all()
    total = written.baseline + written.filter(like="contribution_").sum(axis=1)
    np.testing.assert_allclose(total, written.prediction)


def test_no_rows_give_the_header_alone(train, tmp_path):
    written = explained(train, tmp_path, "plans", TABLES["plans"](5, seed=2).head(0))
    assert written.empty
    assert {"baseline", "reason_3"} <= set(written.columns)
