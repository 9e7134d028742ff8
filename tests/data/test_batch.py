from datetime import date, datetime

import pandas as pd
import pytest
from read_tables import Reader, values

from stratafit.data.batch import open_batch, retype
from stratafit.data.formats.casts import typed_sql
from stratafit.spec.config import Source
from stratafit.spec.errors import InputError

TRAINING = """price;day;flag;size;code;y
1.234,5;25/03/2024;TRUE;1;007;Yes
0,1;03/04/2024;FALSE;XL;012;No
"""
COLUMNS = ["price", "day", "flag", "size", "code"]
ROW = [1.234, datetime(2024, 4, 3), "TRUE", "1", "007"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return Reader(tmp_path_factory.mktemp("trained")).text(TRAINING)


def first_row(found):
    return [found[name][0] for name in COLUMNS]


@pytest.mark.parametrize(
    "text",
    [
        "price;day;flag;size;code\n1,234;03/04/2024;TRUE;1;007\n",
        "CODE,extra,Size,flag,day,price\n7,x,1.0,true,2024-04-03,1.234\n7,x,1,true,,2.5\n",
        "price,day,flag,size,code\n1.2340,4/3/24,True,1,007\n1,4/25/24,True,1,007\n",
        "price;day;flag;size;code\n1,234;3-4-2024;TRUE;1;007\nabc;never;TRUE;1;007\n",
    ],
)
def test_the_stored_format_wins_unless_the_file_contradicts_it(read, trained, text):
    assert first_row(read.batch(trained, text)) == ROW


FRAMES = {
    "typed": [[1.234], pd.to_datetime(["2024-04-03"]), [True], [1], [7]],
    "floats": [pd.array([1.234], "Float32"), [date(2024, 4, 3)], [1], [1.0], [7.0]],
    "categories": [pd.Categorical([v]) for v in (1.234, "03/04/2024", "true", 1, "007")],
    "zoned": [["1,234"], pd.to_datetime(["2024-04-03 02:00+02:00"]), ["TRUE"], ["1"], ["7"]],
    "mixed": [[1.234, "n/a"], [20240403, None], [True, "?"], [1.0, "XL"], [7, None]],
}


@pytest.mark.parametrize("form", FRAMES)
def test_frames_parquet_and_exported_sql_agree(read, trained, form):
    frame = pd.DataFrame(dict(zip(COLUMNS, FRAMES[form], strict=True)))
    assert first_row(read.batch(trained, frame)) == ROW
    if form != "mixed":
        frame.to_parquet(read.folder / "rows.parquet")
        found = read.batch(trained, read.folder / "rows.parquet")
        assert first_row(found) == ROW
        found.db.execute("set TimeZone = 'Asia/Tokyo'")
        casts = [typed_sql(name, trained.dataset.formats[name]) for name in COLUMNS]
        assert list(found.db.execute(f"select {', '.join(casts)} from raw").fetchone()) == ROW


@pytest.mark.parametrize("blank", [None, float("nan"), pd.NA, pd.NaT])
def test_blank_columns(read, trained, blank):
    found = read.batch(trained, pd.DataFrame({name: [blank] for name in COLUMNS}))
    assert (first_row(found), found["_sf_warning"]) == ([None] * 5, [""])


def test_what_cannot_be_read_is_named_in_its_row(read, trained):
    found = read.batch(trained, "price,day,flag,size,code\n=A1,soon,,,\nN/A,,,,\ninf,,,,\n")
    assert found["price"] == [None] * 3
    warnings = ["unreadable price: =A1; unreadable day: soon", "", "unreadable price: inf"]
    assert found["_sf_warning"] == warnings


def test_the_outcome_is_optional_and_other_columns_are_not(read, trained):
    db, dataset = read.connect(), trained.dataset
    path = read.write(TRAINING.replace("price", " Price ").replace("Yes", "YES"))
    batch = open_batch(db, Source(data=path), dataset.formats, dataset.target)
    assert (batch.rows, batch.header[0]) == (2, " Price ")
    assert values(batch.typed, "_sf_outcome") == [1, 0]
    frame = pd.read_csv(path, sep=";").drop(columns="y")
    assert "_sf_outcome" not in open_batch(db, frame, dataset.formats, dataset.target).typed.types
    with pytest.raises(InputError, match="needs the column 'size'"):
        open_batch(db, frame.drop(columns="size"), dataset.formats, dataset.target)


def test_one_column_shows_that_the_others_have_changed_convention(read):
    trained = read.text("a,b,y\n1.5,2.5,1\n")
    assert read.batch(trained, "a;b\n1,5;1.234\n")["b"] == [1234]


def test_dates_that_training_does_not_settle_are_refused(read):
    with pytest.raises(InputError, match="day first or month first"):
        read.batch(read.column(["2024-03-25"]), "x\n03/04/2024\n")


def test_training_rows_read_again_are_the_same(read, trained):
    found = read.text(TRAINING)
    again = retype(found.raw, trained.dataset.formats, trained.dataset.target)
    assert (
        again.select("* exclude (_sf_warning)").fetchall()
        == found.db.execute("from typed").fetchall()
    )


def test_a_batch_without_rows(read, trained):
    assert read.batch(trained, ",".join(COLUMNS) + "\n")["price"] == []
    assert read.batch(trained, pd.DataFrame(columns=COLUMNS))["price"] == []


def test_a_month_of_six_digits_scores_the_same_in_any_form(read):
    trained = read.column([202311, 202312], time="x")
    whole, gappy = pd.DataFrame({"x": [202401]}), pd.DataFrame({"x": [202401, None]})
    whole.to_parquet(parquet := read.folder / "months.parquet")
    for rows in ("x\n202401\n", "x\n202401.0\n", "x\n2024-01\n", whole, gappy, parquet):
        assert read.batch(trained, rows)["x"][0] == datetime(2024, 1, 1)
    exported = typed_sql("x", trained.dataset.formats["x"])
    for cell in ("202401", "'202401'", "202401::double"):
        found = trained.db.sql(f"select {exported} from (select {cell} as x)").fetchall()
        assert found == [(datetime(2024, 1, 1),)]


def test_a_frame_with_half_a_character_is_refused_by_its_column(read):
    trained = read.text(TRAINING)
    rows = pd.DataFrame([ROW], columns=COLUMNS).assign(size=pd.Series(["\ud83d"], dtype=object))
    with pytest.raises(InputError, match="'size' has text that is not valid Unicode"):
        read.batch(trained, rows)
