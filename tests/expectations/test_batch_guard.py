import numpy as np
import pytest
from screened_tables import Table, sales

from stratafit.data.batch import open_batch
from stratafit.expectations.contract.batch_guard import guard_batch
from stratafit.sql.engine import connect

DRIVERS = ["price", "store", "day", "week", "area", "heat", "staff", "takings", "offer", "change"]


def shops(rows, seed=0, first_day=0):
    """A store has its area and its scale, and one counts no staff. A day has its heat."""
    frame, rng = sales(rows, seed, stores=30, first_day=first_day), np.random.default_rng(seed)
    store, day = frame["store"].str[6:].astype(int), frame["day"].dt.day_of_year
    return frame.assign(
        week=(frame["day"] - frame["day"].min()).dt.days // 7 + first_day,
        area=100.0 + 7 * store,
        heat=(12 * np.sin(day)).round(1),
        staff=rng.normal(20, 3, rows).round(1) * np.where(store == 3, np.nan, 1),
        takings=rng.lognormal(5, 0.2, rows) * np.where(store == 4, 20, 1),
        offer=rng.uniform(0, 30, rows).round(1),
    )


BATCH = shops(3000, seed=1, first_day=300)


@pytest.fixture(scope="module")
def guard(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guard")
    table = Table(shops(3000), folder, levers=["offer"])
    champion, db = table.crown(**dict.fromkeys(DRIVERS, 0.1), visits=0.01), connect(folder)

    def objection(frame):
        batch = open_batch(db, frame, champion.manifest.recipe.inputs)
        return guard_batch(batch.typed, batch.rows, champion.manifest, champion.past)

    return objection


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        (BATCH.assign(price=np.nan), "'price' is blank"),
        (BATCH.assign(price=np.nan)[:3], "'price' is blank"),
        (BATCH.assign(store=None), "'store' is blank"),
        (BATCH.assign(staff=np.nan), "'staff' is blank"),
        (BATCH.assign(store="S" + BATCH["store"])[:5], "'store' has values that training never"),
        (BATCH.eval("price = price * 1000")[:3], "'price' is far out of range"),
        (BATCH.eval("price = price * 10"), "'price' seems to be in another unit"),
        (BATCH.eval("offer = offer / 100")[:8], "'offer' seems to be in another unit"),
        (BATCH.assign(price=20)[:6], "'price' is 20 in 100%"),
        (BATCH.assign(heat=0, change=0), "is 0 in 100%"),
        (BATCH.query("store == 'store 1'").assign(change=0), "'change' is 0"),
    ],
)
def test_a_broken_driver_stops(guard, batch, cause):
    assert cause in guard(batch)


HONEST = {
    "later": shops(200, seed=1, first_day=5000),
    "two rows": BATCH.assign(price=np.nan)[:2],
    "minor column": BATCH.assign(visits=np.nan),
    "half blank": BATCH.assign(price=BATCH["price"].where(BATCH.index % 2 == 0)),
    "dearer": BATCH.eval("price = price * 3"),
    "store without staff": BATCH.query("store == 'store 3'"),
    "large store": BATCH.query("store == 'store 4'"),
    "mild day": BATCH[BATCH["day"] == BATCH["day"][BATCH["heat"].abs().sub(0.2).abs().idxmin()]],
    "lever": BATCH.assign(offer=0.5),
    "what if": BATCH.iloc[[0] * 20].assign(price=np.arange(10, 30)),
    "capitals": BATCH.assign(store=BATCH["store"].str.upper()),
}


@pytest.mark.parametrize("name", HONEST)
def test_other_batches_are_scored(guard, name):
    assert guard(HONEST[name]) is None


def test_a_driver_may_be_fixed_by_a_date_that_is_no_input(tmp_path):
    champion = Table(shops(3000), tmp_path, ignore=["day", "week"]).crown(heat=0.5, price=0.5)
    batch = open_batch(connect(tmp_path), HONEST["mild day"], champion.manifest.recipe.inputs)
    assert guard_batch(batch.typed, batch.rows, champion.manifest, champion.past) is None
