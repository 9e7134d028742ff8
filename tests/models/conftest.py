import os

import numpy as np
import pytest


@pytest.fixture(scope="session")
def seed():
    """These tests must hold on any seed. Try another with `TEST_SEED=1 pytest tests/models`."""
    return int(os.environ.get("TEST_SEED", 0))


@pytest.fixture
def rng(seed):
    return np.random.default_rng(seed)
