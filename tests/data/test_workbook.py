from datetime import date, datetime

import openpyxl
import pytest

from stratafit.spec.errors import InputError


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [["column", "meaning"], ["y", "the target"], *[["x", "a feature"]] * 20]:
        book.active.append(row)
    book.create_sheet("Empty")
    sheet = book.create_sheet("Data")
    for row in [
        [],
        [None, "Sales report"],
        [None, "weight", "day", "code", "mixed", "y"],
        [None, 1.234, date(2024, 4, 3), "007", 5, True],
        [],
        [None, 2, datetime(2024, 5, 6, 7, 30), "012", "#N/A", False],
        [None, "Total", None, None, 5],
    ]:
        sheet.append(row)
    book.create_sheet("Old").append(["y"])
    book["Old"].append([3])
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def test_the_sheet_with_the_target_is_read_with_its_types(read, workbook):
    assert read.source(workbook).db.execute("from typed").fetchall() == [
        (0, 1.234, datetime(2024, 4, 3), "007", 5, "TRUE", 1),
        (1, 2, datetime(2024, 5, 6, 7, 30), "012", None, "FALSE", 0),
    ]


def test_a_sheet_by_name(read, workbook):
    assert read.source(workbook, sheet="old")["y"] == ["3"]
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        read.source(workbook, sheet="Date")


def test_a_vast_sheet_and_a_broken_file_are_refused(read, workbook):
    book = openpyxl.load_workbook(workbook)
    book["Data"]["XFD90000"] = 1
    book.save(workbook)
    with pytest.raises(InputError, match="past the limit"):
        read.source(workbook)
    with pytest.raises(InputError, match="not a workbook"):
        read.source(read.write("x,y\n1,2\n", "text.xlsx"))
