import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from labelled_tables import labelled
from made_tables import sales

from stratafit.spec.errors import InputError


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    """The frame with each row's side, and the split that was chosen."""
    path = tmp_path_factory.mktemp("split") / "table.parquet"

    def run(frame, stored=None, target="units", **options):
        frame.to_parquet(path, index=False)
        table = labelled(path, stored, target=target, **options)
        sides = table.rows.select().order("_sf_row").df()["_sf_split"]
        return frame.assign(side=list(sides)), table.split

    return run


@settings(max_examples=5)
@given(seed=st.integers(0, 100), rows=st.integers(300, 900))
def test_a_row_keeps_its_side_when_the_file_grows_is_reordered_and_gains_a_column(
    split, seed, rows
):
    before, stored = split(sales(rows, seed))
    grown = sales(1000, seed).sample(frac=1, random_state=seed).iloc[:, ::-1]
    after, _ = split(grown.assign(extra=np.arange(1000) % 7), stored)
    assert after.side[before.index].tolist() == before.side.tolist()
    assert 0.12 < (after.side == "holdout").mean() < 0.28


def test_the_side_depends_on_neither_the_target_nor_an_ignored_column(split):
    frame = sales(500)
    before, _ = split(frame, ignore="visits")
    after, _ = split(frame.assign(units=-frame.units, visits=frame.visits + 1), ignore="visits")
    assert after.side.equals(before.side)


def test_copies_and_rows_of_one_id_stay_together(split):
    copied, _ = split(pd.concat([sales(300)] * 3))
    assert copied.groupby(level=0).side.nunique().max() == 1
    customers, _ = split(sales(900).assign(customer=np.arange(900) // 6), id="customer")
    assert customers.groupby("customer").side.nunique().max() == 1


def test_natural_repeats_leave_no_cell_out_of_training(split):
    frame = sales(3000)[["store", "promo", "units"]]
    before, stored = split(frame)
    shares = (before.side == "holdout").groupby([frame.store, frame.promo]).mean()
    assert shares.between(0.1, 0.3).all()
    after, _ = split(frame.sample(frac=1, random_state=0), stored)
    columns = ["store", "promo", "units", "side"]
    assert (
        after.value_counts(columns).sort_index().equals(before.value_counts(columns).sort_index())
    )


def test_with_time_the_holdout_is_the_newest_whole_days(split):
    frame, _ = split(sales(1005).sample(frac=1, random_state=0), time="day", horizon=7)
    first, last = (frame.groupby("side").day.agg(end) for end in ("min", "max"))
    assert last["gap"] < first["holdout"]
    assert last["train"] + pd.Timedelta(days=7) < first["holdout"]
    assert (frame.side == "holdout").mean() == pytest.approx(0.2, abs=0.01)


def test_a_time_column_of_words_is_refused(split):
    with pytest.raises(InputError, match="'promo' is not a date or a number"):
        split(sales(100), time="promo")
