import numpy as np
import pandas as pd
from labelled_tables import labelled, seen_by

RNG = np.random.default_rng(0)
START = pd.Timestamp("2024-01-01")
ORDERS = pd.DataFrame(
    {
        "last_login": START + pd.to_timedelta(np.arange(400) + 5, "D"),
        "joined": START - pd.to_timedelta(RNG.integers(900, size=400), "D"),
        "placed": START + pd.to_timedelta(np.arange(400), "D"),
        "y": RNG.normal(size=400),
    }
)


def read(frame, folder, champion=None, **settings):
    frame.to_parquet(folder / "orders.parquet", index=False)
    stored = (champion.split, seen_by(champion, folder)) if champion else ()
    return labelled(folder / "orders.parquet", *stored, **settings)


def test_it_is_the_time_or_the_date_by_which_the_file_is_sorted(tmp_path):
    assert read(ORDERS, tmp_path, time="joined").split.arrival == "joined"
    assert read(ORDERS[::-1], tmp_path).split.arrival == "placed"
    assert read(ORDERS[["last_login", "y"]], tmp_path).split.arrival is None


def test_in_a_shuffled_file_the_new_rows_tell(tmp_path):
    champion = read(ORDERS[:300].sample(frac=1, random_state=0), tmp_path)
    grown = ORDERS.sample(frac=1, random_state=0)
    assert read(grown, tmp_path, champion).split.arrival == "placed"
