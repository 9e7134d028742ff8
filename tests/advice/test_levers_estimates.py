import numpy as np
import pytest
from scipy import sparse, stats

from stratafit.advice.levers.estimates import Regression


def estimate(y, lever, control, clusters):
    """From a model that knows only the mean, and may be wholly wrong about the control."""
    controls, ones = sparse.csr_array(control[:, None]), np.ones(len(y))
    return Regression(controls, 1e9, y - y.mean(), ones, clusters).fit(0 * y, lever[:, None])


@pytest.mark.parametrize("seed", range(5))
def test_the_effect_and_its_error_are_those_of_least_squares(seed):
    rng = np.random.default_rng(seed)
    lever, control, noise = rng.normal(size=(3, 2000))
    y = 0.2 * lever + 0.1 * control + noise
    found, reference = estimate(y, lever, control, np.arange(2000)), stats.linregress(lever, y)
    exact = np.linalg.lstsq(np.column_stack([lever, control, np.ones(2000)]), y)[0][0]
    assert found.coefficients[0] == pytest.approx(exact, rel=1e-4)
    assert found.covariance[0, 0] ** 0.5 == pytest.approx(reference.stderr, rel=0.1)


@pytest.mark.parametrize("copies", [1, 10])
def test_noise_rarely_passes_even_if_the_lever_goes_with_a_cause_and_rows_repeat(copies):
    rng, chances = np.random.default_rng(0), []
    for _ in range(200):
        control, chance, noise = rng.normal(size=(3, 100)).repeat(copies, axis=1)
        lever, customers = 1.0 * (control + chance > 0), np.arange(100).repeat(copies)
        chances.append(estimate(0.5 * control + noise, lever, control, customers).chance())
    assert 0.01 <= np.mean(np.array(chances) < 0.05) <= 0.08
