import csv
import io
from datetime import date, datetime, time

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from read_tables import Reader

from stratafit.spec.errors import InputError

LABELS = st.text("abéü€ ,;|\t\"'\n", max_size=6).map(lambda text: f"k{text}z")
CENTS = st.integers(-(10**9), 10**9)
DAYS = st.dates(date(1975, 1, 1), date(2060, 1, 1))
ROWS = st.lists(st.tuples(LABELS, st.none() | CENTS, st.none() | DAYS), max_size=12)
MONEY = [
    lambda x: f"{x:.2f}",
    lambda x: f"{x:,.2f}",
    lambda x: f" $({-x:,.2f})" if x < 0 else f" ${x:,.2f} ",
    lambda x: f"{x:,.2f} €".translate(str.maketrans(",.", ".,")),
]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    rows=ROWS,
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    money=st.sampled_from(MONEY),
    pattern=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y"]),
    titles=st.sampled_from([[], [["Report"], []]]),
)
def test_a_random_table_in_a_random_dialect_reads_back_equal(
    tmp_path_factory, rows, delimiter, encoding, line_end, quoting, money, pattern, titles
):
    rows = [("first", 150, date(1999, 12, 25)), *rows]  # which settles the order of the dates
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=line_end, quoting=quoting)
    writer.writerows([*titles, ["label", "amount", "day", "y"]])
    for label, cents, day in rows:
        amount = None if cents is None else money(cents / 100)
        writer.writerow([label, amount, day and day.strftime(pattern), 1])
    found = Reader(tmp_path_factory.mktemp("table")).text(text.getvalue().encode(encoding))
    labels, cents, days = zip(*rows, strict=True)
    assert found["label"] == list(labels)
    assert found["amount"] == [c and c / 100 for c in cents]
    assert found["day"] == [day and datetime.combine(day, time()) for day in days]


def test_a_snapshot_of_raw_reads_as_its_source(read):
    first = read.text("Title\nn;d;c;y\n1.234,5 €;25.3.24;007;Yes\n-;;012; no\n")
    snapshot = read.folder / "snapshot.parquet"
    first.db.execute(f"copy (select * exclude (_sf_row) from raw) to '{snapshot}'")
    again = read.source(snapshot)
    assert again.db.execute("from typed").fetchall() == first.db.execute("from typed").fetchall()
    assert again.dataset.formats == first.dataset.formats
    assert again.dataset.fingerprint == first.dataset.fingerprint


def test_the_fingerprint_follows_the_cells(read):
    texts = ["x,y\n1,2\n3,4", "x,y\n1,2\n3,5", "x,y\n2,1\n3,4", "x,y\n3,2\n1,4", "z,y\n1,2\n3,4"]
    prints = [read.text(text).dataset.fingerprint for text in texts]
    assert len(set(prints)) == len(texts)
    assert read.text("x;y\r\n1;2\r\n3;4\r\n").dataset.fingerprint == prints[0]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_large_clean_table_equals_duckdbs_own_read(read, suffix):
    path = read.folder / f"large.{suffix}"
    duckdb.execute(
        "copy (select 'K' || i as key, i % 7 as n, sin(i) as x, 'level ' || i % 5 as c, "
        "timestamp '2024-01-01' + to_seconds(i) as moment, cos(i) as y "
        f"from range(130000) as _(i)) to '{path}'"
    )
    expected = duckdb.execute(f"from '{path}'").fetchall()
    found = read.source(path)
    path.write_text("rewritten during the run")
    query = "select * exclude (_sf_row, _sf_outcome) from typed"
    assert found.db.cursor().execute(query).fetchall() == expected
    assert found["_sf_row"] == list(range(130_000))
    assert list(found.kinds.values()) == ["id", "number", "number", "category", "date", "number"]
    assert found.dataset.alerts == []


def test_parquet_types(read):
    path = read.folder / "types.parquet"
    duckdb.execute(
        "copy (select unnest(['nan', 'inf', '1.234'])::double as x, 0.1::float as f, true as b, "
        "1.234::decimal(9, 3) as d, timestamptz '2024-01-01 02:00:00+02' as t, [1] as l, "
        "time '10:30' as clock, 12345678901234567890::ubigint as big, null as nothing, "
        f"1 as file_row_number, 1.0::double as y) to '{path}'"
    )
    found = read.source(path)
    assert found["x"] == [None, None, 1.234]
    assert found.db.execute("select * exclude (x) from typed").fetchall()[2] == (
        2, 0.1, "true", 1.234, datetime(2024, 1, 1), "[1]", 37_800, "12345678901234567890",
        None, 1, "1", 0,
    )  # fmt: skip
    assert found.messages.startswith("Read as blank in 'x': 1 cell with no number ('inf'). 'clock'")


def test_a_wide_table(read):
    header = ",".join(f"n{i},c{i}" for i in range(100))
    found = read.text(f"{header},y\n{'1.5,a,' * 100}1\n{'2.5,b,' * 100}0\n")
    assert (found["n99"], found["c99"]) == ([1.5, 2.5], ["a", "b"])


def test_a_header_without_rows(read):
    with pytest.raises(InputError, match="no rows"):
        read.text("x,y\n")
