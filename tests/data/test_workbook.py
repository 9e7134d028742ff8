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


def saved(read, rows, merges=(), hidden=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merges:
        book.active.merge_cells(cells)
    book.create_sheet("old").sheet_state = "hidden"
    for row in hidden:
        book["old"].append(row)
    book.save(read.folder / "book.xlsx")
    return read.folder / "book.xlsx"


def test_merged_cells_carry_their_value_but_titles_and_totals_do_not(read):
    rows = [[], [None, "Report"], [None, "region", "shop", "y"], [None, "North", "p", 1]]
    rows += [[None, None, "q", 2], [None, "South", None, 3], [None, "Total", None, 6]]
    found = read.source(saved(read, rows, ["B2:D2", "B4:B5", "B6:C6", "B7:C7"]))
    assert (found["region"], found["shop"]) == (["North", "North", "South"], ["p", "q", "South"])


def test_a_hidden_sheet_is_read_only_by_name(read):
    hidden = [["z", "y"], *[[5, 6]] * 9]
    book = saved(read, [["x", "y"], [1, 2]], hidden=hidden)
    assert read.source(book).dataset.rows_read == 1
    assert read.source(book, sheet="old").dataset.rows_read == 9
    with pytest.raises(InputError, match="only the hidden sheet 'old'"):
        read.source(book, target="z")


def test_errors_and_formulas_without_a_value_are_counted(read):
    rows = [["x", "k", "y"], [1.5, "a", 1], ["#DIV/0!", "#REF!", 0], ["=A2*2", "b", 1]]
    found = read.source(saved(read, rows, hidden=[["=1+1"]]))
    assert (found["x"], found["k"]) == ([1.5, None, None], ["a", None, "b"])
    assert "1 cell with #DIV/0! in 'x'; 1 cell with #REF! in 'k'; 1 formula" in found.messages


def test_a_header_that_is_two_rows_high(read):
    rows = [["y", "size", None, "shop"], [None, "width", "height"], [1, 2, 3, "p"], [4, 5, 6, "q"]]
    found = read.source(saved(read, rows, ["A1:A2", "B1:C1", "D1:D2"]))
    assert (list(found.kinds), found["width"]) == (["y", "width", "height", "shop"], [2, 5])


def test_a_target_of_formulas_without_values_names_that_cause(read):
    with pytest.raises(InputError, match="2 formulas without a value"):
        read.source(saved(read, [["x", "y"], [1, "=A2*2"], [2, "=A3*2"]]))


def test_a_section_title_or_note_across_the_sheet_is_no_row(read):
    rows = [["Report"], ["k", "x", "y"], ["a", 1, 2], ["North"], ["b", 3, 4], ["Source: CRM"]]
    found = read.source(saved(read, rows, ["A4:C4", "A6:C6"]))
    assert found["k"] == ["a", "b"]
    assert "('North', 'Source: CRM')" in found.messages
