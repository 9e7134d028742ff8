import numpy as np
import pytest
from screened_tables import Table, sales, typed_batch

from stratafit.expectations.contract.batch_guard import guard_batch

BATCH = sales(200, seed=1)


@pytest.fixture(scope="module")
def guard(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guard")
    frame = sales(2000).assign(week=np.arange(2000) // 100)
    importance = {"price": 0.3, "store": 0.2, "day": 0.2, "week": 0.29, "visits": 0.01}
    manifest = Table(frame, folder).crown(**importance).manifest
    return lambda batch: guard_batch(
        typed_batch(batch.assign(week=90), folder), manifest, len(batch)
    )


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        (BATCH.assign(price=np.nan), "'price' is blank"),
        (BATCH.assign(store=None), "'store' is blank"),
        (BATCH.eval("price = price * 1000"), "'price' is far out of range"),
        (BATCH.eval("price = price * 100"), "'price' is far out of range"),
        (BATCH.eval("price = price / 1000"), "'price' is far out of range"),
    ],
)
def test_a_broken_driver_stops(guard, batch, cause):
    assert cause in guard(batch)


@pytest.mark.parametrize(
    "batch",
    [
        sales(200, seed=1, first_day=5000),
        BATCH.assign(price=np.nan)[:99],
        BATCH.assign(visits=np.nan),
        BATCH.assign(price=BATCH["price"].where(BATCH.index % 2 == 0)),
        BATCH.eval("price = price * 3"),
    ],
    ids=["later", "small", "minor column", "half blank", "dearer"],
)
def test_other_batches_are_scored(guard, batch):
    assert guard(batch) is None
