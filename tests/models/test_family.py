from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from model_rows import encode, train

from stratafit.models.family import Binomial, Gamma, Multinomial, Normal, Poisson, Tweedie
from stratafit.models.predictor import Predictor
from stratafit.models.rows import Rows
from stratafit.spec.config import ALGORITHMS


def drawn(family, scores, rng):
    if family.task == "regression":
        mean = family.mean(scores)[:, 0]
        if isinstance(family, Gamma):
            return rng.gamma(4, mean / 4)
        return (rng.normal if family.linear else rng.poisson)(mean).astype(float)
    logits = np.log(family.probabilities(scores))
    return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1).astype(float)


each_family = pytest.mark.parametrize(
    "family",
    [Normal(), Binomial(), Multinomial(3), Poisson(), Gamma(), Tweedie()],
    ids=lambda family: type(family).__name__,
)


@each_family
def test_gradient_and_curvature_are_the_derivatives_of_the_loss(family, rng):
    scores, change = rng.normal(size=(2, 50, family.n_scores))
    y, mean, step = drawn(family, scores, rng), family.mean(scores), 1e-4
    less, here, more = (family.half_deviance(scores + h * change, y) for h in (-step, 0, step))

    slope = (family.gradient(family.targets(y), mean, 1.0) * change).sum(axis=1)
    bend = (family.hessian_times(change, mean, 1.0) * change).sum(axis=1)

    np.testing.assert_allclose((less - more) / (2 * step), slope, atol=1e-5)
    if family.task == "regression":  # the curvature is that at the expected outcome
        y = mean[:, 0]
        less, here, more = (family.half_deviance(scores + h * change, y) for h in (-step, 0, step))
    np.testing.assert_allclose((less - 2 * here + more) / step**2, bend, atol=1e-4)


@each_family
def test_the_best_constant_beside_an_offset_leaves_no_residual(family, rng):
    offset = rng.normal(size=(500, family.n_scores))
    rows = Rows(np.empty((500, 0)), drawn(family, offset + 1, rng), offset=offset)
    residuals = family.residuals(rows.plus_offset(family.best_constant(rows)), rows.y)
    assert np.abs(residuals.mean(axis=0)).max() < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("family", [Normal(), Binomial(), Multinomial(3), Poisson()], ids=repr)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.one_in(3)
def test_every_algorithm_fits_beside_an_offset(algorithm, family, rng, tmp_path):
    """The offset follows a feature, whose effect is learnt twice if the offset is overlooked."""
    a, b = rng.uniform(-1, 1, size=(2, 3000, 1))
    store = rng.integers(4, size=(3000, 1))
    signs = np.array([1, -1, 0])[: family.n_scores]
    offset = 1.5 * a * signs + rng.normal(0, 0.5, size=(3000, family.n_scores))
    truth = offset + (2 * b + 0.3 * (store - 1.5)) * signs
    y = drawn(family, truth, rng)
    rows, problem = encode(pd.DataFrame({"a": a[:, 0], "b": b[:, 0]}), y, family.task)
    rows = replace(rows, offset=offset, segment=store[:, 0].astype(np.int32))

    run = train((rows, replace(problem, distribution=family)), algorithm=algorithm)
    run.served().save(tmp_path)
    explained = Predictor.load(tmp_path).explain(rows)

    served = explained.predictions
    errors = served.scores - truth
    errors -= errors.mean(axis=1, keepdims=True) * (family.n_scores > 1)
    assert abs(np.polyfit(a[:, 0], errors[:, 0], 1)[0]) < 0.75  # overlooked, it would be 1.5
    assert abs(np.polyfit(b[:, 0], errors[:, 0], 1)[0]) < 1.2  # not learnt, it would be -2
    total = explained.baseline + explained.contributions.sum(axis=1)
    np.testing.assert_allclose(total, served.scores.max(axis=1), atol=1e-9)
    evaluation = run.evaluation()
    losses = [line.holdout.metrics["residual_deviance"] for line in evaluation.leaderboard]
    assert losses[0] < losses[-1]
    if family.task == "regression":
        assert evaluation.metrics["coverage"] == pytest.approx(0.9, abs=0.06)
