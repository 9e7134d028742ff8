from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import explained_models
import pandas as pd
import pyarrow as pa
import pytest

from stratafit.bundle.requests import Requests
from stratafit.bundle.scoring import score_typed
from stratafit.data.batch import open_batch

PRICES = {
    "whole": lambda prices: prices.astype("uint8"),
    "32 bits": lambda prices: prices.astype("float32"),
    "decimal": lambda prices: prices.map(lambda price: Decimal(str(price))),
    "text": lambda prices: prices.astype(str),
    "decimal comma": lambda prices: prices.astype(str).str.replace(".", ","),
    "mixed": lambda prices: prices.astype(object).where(prices > 12, "dear"),
    "blank": lambda prices: None,
    "yes or no": lambda prices: prices > 12,
}
DAYS = {
    "nanoseconds": lambda days: days.dt.as_unit("ns"),
    "zoned": lambda days: days.dt.tz_localize("Asia/Tokyo"),
    "dates": lambda days: days.dt.date,
    "text": lambda days: days.dt.strftime("%Y-%m-%d"),
    "another pattern": lambda days: days.dt.strftime("%d.%m.%Y"),
}


def test_kept_plans_score_each_frame_as_a_batch_of_its_own_is_scored(train):
    model = explained_models.returns(train)  # with a history, so its query has a join
    requests, rows = Requests(model.bundle), model.frame
    variants = [rows, rows.iloc[:, ::-1], rows.rename(columns=str.upper)]
    variants += [rows.assign(store=rows.store.astype("category"))]
    variants += [rows.assign(price=written(rows.price)) for written in PRICES.values()]
    variants += [rows.assign(day=written(rows.day)) for written in DAYS.values()]
    for frame in [one[part] for part in (slice(1), slice(1, 60)) for one in variants] + [rows[:0]]:
        typed = open_batch(model.db, frame, model.bundle.recipe.inputs).typed
        assert requests.score(frame, False) == pa.Table.from_batches(
            score_typed(typed, model.bundle)
        )


@pytest.mark.parametrize("explain", [False, True])
def test_threads_get_the_scores_of_their_own_rows(train, explain):
    model = explained_models.returns(train)
    requests, rows = Requests(model.bundle), model.frame[:24]
    with ThreadPoolExecutor(4) as threads:
        each = threads.map(lambda at: requests.score(rows[at : at + 1], explain), range(24))
    whole = requests.score(rows, explain).to_pandas()
    pd.testing.assert_frame_equal(pa.concat_tables(each).to_pandas(), whole)
