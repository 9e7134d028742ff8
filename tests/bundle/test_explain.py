import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from decision_tables import PRICE, TABLES, sales, saved, trained

from stratafit.bundle.scoring import beside_input, score_typed
from stratafit.data.output import write_rows
from stratafit.flows.scoring import score
from stratafit.models import algorithms
from stratafit.models.learner import Allowance
from stratafit.models.model import weighted_sum
from stratafit.spec.config import ALGORITHMS, Job, Source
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


def test_reasons_name_the_largest_contributions_and_the_rows_own_values(train, tmp_path):
    written = explained(train, tmp_path, "offers", TABLES["offers"](100, seed=2))
    for _, row in written.iterrows():
        parts = row.filter(like="contribution_").astype(float)
        for rank, term in enumerate(parts.abs().nlargest(3).index, 1):
            pattern = r"(Towards|Away from) won = yes by ([\d.]+): (.*)"
            way, amount, state = re.fullmatch(pattern, row[f"reason_{rank}"]).groups()
            assert float(amount) * (1 if way == "Towards" else -1) == pytest.approx(
                parts[term], 0.01
            )
            columns = term.removeprefix("contribution_").split(" \N{MULTIPLICATION SIGN} ")
            values = [re.sub(r"\.0$", "", str(row[name])) for name in columns]
            assert state == " and ".join(map("{} is {}".format, columns, values))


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
