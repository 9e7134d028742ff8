import pytest
from read_tables import Reader


@pytest.fixture
def read(tmp_path):
    return Reader(tmp_path)
