import numpy as np
import pandas as pd
from screened_tables import Table, sales

DEALS = sales(600).assign(y=lambda frame: frame["y"].round() - 70)
DEALS["closed"] = DEALS["day"] + pd.to_timedelta(DEALS["y"], "D")


def blanked(frame, rows, *columns):
    return frame.assign(**{column: frame[column].mask(rows) for column in columns})


def test_a_column_that_is_blank_with_the_number_is_left_out(tmp_path):
    frame = blanked(DEALS, DEALS.index % 9 == 0, "y", "closed", "refund")
    assert {"closed", "refund"} == Table(frame, tmp_path).screen().excluded.keys()


def test_so_is_the_end_of_a_duration(tmp_path):
    assert "duration" in Table(DEALS, tmp_path).screen().excluded["closed"]


def test_stubs_and_rows_from_before_the_outcome_accuse_no_column(tmp_path):
    frame = sales(600)
    stubs = blanked(frame, frame.index % 9 == 0, *frame.columns[1:])
    early = blanked(frame, frame["day"] < "2024-03-01", "y", "price")
    assert [Table(one, tmp_path).screen().excluded for one in (stubs, early)] == [{}, {}]


def test_a_class_that_looks_unfinished_brings_advice(tmp_path):
    def advice(labels, **settings):
        frame = sales(300).assign(y=np.resize(labels, 300))
        checks = Table(frame, tmp_path, **settings).screen().checks
        return [check.rule.remedy for check in checks if check.rule.kind == "maturity"]

    assert "outcomes = ['Lost', 'Won']" in advice(["Won", "Lost", "In_Progress"])[0]
    assert not advice(["Won", "Lost", "Open"], outcomes=["Won", "Lost"])
    assert not advice(["Open", "Closed"])
