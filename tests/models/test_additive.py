import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from model_rows import SEED

from stratafit.models.additive import Additive, Axis, Slope, Term, average


def random_model(seed, n_scores):
    rng = np.random.default_rng(10 * SEED + seed)
    number, category = Axis(0, edges=(-1.0, 0.5)), Axis(1, cap=2)
    slope = Slope(0, 0.1, -2.0, 2.0)
    grids = [((number,), None), ((number, category), None), ((category,), slope), ((), slope)]
    terms = (Term(a, rng.normal(size=(*(s.size for s in a), n_scores)), by) for a, by in grids)
    x = np.column_stack([rng.normal(size=50), rng.integers(5, size=50)])
    x[rng.random(x.shape) < 0.1] = np.nan
    return Additive(rng.normal(size=n_scores), tuple(terms)), x


def test_a_row_takes_its_table_entry_times_its_slope():
    term = Term((Axis(0, cap=1),), np.array([[1.0], [2.0], [3.0]]), Slope(1, 1.0, 0.0, 4.0))
    x = np.array([[0, 2], [7, 9], [np.nan, 0], [0, np.nan]])
    assert Additive(np.array([10.0]), (term,)).scores(x).ravel().tolist() == [11, 16, 7, 10]


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 1000), st.integers(1, 3))
def test_arithmetic_on_models_is_arithmetic_on_scores(seed, n_scores):
    (first, x), (second, _) = random_model(seed, n_scores), random_model(seed + 1, n_scores)
    mean = average([first, second])
    assert len(mean.terms) == len(first.terms)
    assert np.allclose(mean.scores(x), (first.scores(x) + second.scores(x)) / 2)
    assert np.allclose(first.scaled(3, 2).scores(x), 3 * first.scores(x) + 2)
    centred = first.centred(x)
    assert np.allclose(centred.scores(x), first.scores(x))
    assert np.allclose(centred.intercept, first.scores(x).mean(axis=0))


def test_a_saved_model_scores_the_same(tmp_path):
    model, x = random_model(0, 3)
    model.save(tmp_path / "model")
    assert np.array_equal(Additive.load(tmp_path / "model").scores(x), model.scores(x))
