import csv
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stratafit.data.output import check_destination, safe_text, write_rows
from stratafit.spec.config import Source
from stratafit.spec.errors import InputError

ROWS = pa.table(
    [
        pa.array([" 007 ", 'a,"b"\nc', None]),
        pa.array([0.1, 1e-20, None]),
        pa.array([datetime(2024, 1, 2, 3), None, None]),
        pa.array([[1], None, None]),
        pa.array(["x", "x", "y"]).dictionary_encode(),
    ],
    names=["prediction", "prediction", "a,b", "list", "level"],
)


def test_csv_keeps_cells_and_repeated_names(tmp_path):
    write_rows(ROWS.to_reader(max_chunksize=1), str(tmp_path / "out.csv"), None)
    with (tmp_path / "out.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [
            ROWS.column_names,
            [" 007 ", "0.1", "2024-01-02 03:00:00", "[1]", "x"],
            ['a,"b"\nc', "1e-20", "", "", "x"],
            ["", "", "", "", "y"],
        ]


def test_parquet_numbers_a_repeated_name(tmp_path):
    write_rows(ROWS.to_reader(), str(tmp_path / "out.parquet"), None)
    written = pq.read_table(tmp_path / "out.parquet")
    assert written.column_names[:2] == ["prediction", "prediction_2"]
    assert [c.to_pylist() for c in written.columns] == [c.to_pylist() for c in ROWS.columns]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failure_leaves_the_old_file(tmp_path, name):
    def failing():
        yield from ROWS.to_batches()
        raise InputError("scoring failed")

    path = tmp_path / name
    path.write_text("old")
    with pytest.raises(InputError, match="scoring failed"):
        write_rows(pa.RecordBatchReader.from_batches(ROWS.schema, failing()), str(path), None)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize(
    ("data", "output"),
    [
        ("in/a.csv", "in/../in/a.csv"),
        ("in/a.csv", "soft.csv"),
        ("in/a.csv", "hard.csv"),
        ("in", "in/new.parquet"),
        ("in/*.csv", "in/new.csv"),
        ("**/*.csv", "in/new.csv"),
    ],
)
def test_the_input_is_never_written_over(read, data, output):
    path = read.write("x\n1\n", "in/a.csv")
    (read.folder / "soft.csv").symlink_to(path)
    (read.folder / "hard.csv").hardlink_to(path)
    source = Source(data=read.folder / data)
    for reader in (source, Source(data=read.write("from a", "q.sql"), sources={"a": source})):
        with pytest.raises(InputError, match="part of the input"):
            check_destination(str(read.folder / output), reader)
        check_destination(str(read.folder / "scores.parquet"), reader)


@pytest.mark.parametrize(("name", "problem"), [("a.xlsx", "must be"), ("no/a.csv", "no folder")])
def test_a_wrong_destination(tmp_path, name, problem):
    with pytest.raises(InputError, match=problem):
        check_destination(str(tmp_path / name), None)


def test_our_text_cannot_run_as_a_formula():
    formulas, harmless = (
        ["=1+1", "@x", "-1+A1", " =x", "\tx", "+cmd"],
        ["-1", "+5", "a=b", "", None],
    )
    assert safe_text(pa.array(formulas)).to_pylist() == [f"'{text}" for text in formulas]
    assert safe_text(pa.array(harmless)).to_pylist() == harmless
