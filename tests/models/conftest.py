import numpy as np
import pytest
from model_rows import SEED


@pytest.fixture
def rng():
    return np.random.default_rng(SEED)
