import gzip

import pytest
from read_tables import values

from stratafit.spec.errors import InputError

CLEAN = "city,price,y\nSüd €,1.5,1\nLyon,2.5,0\nBern,3.5,1\n"
FORMS = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "bom": CLEAN.encode("utf-8-sig"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip of cp1252": gzip.compress(CLEAN.encode("cp1252")),
    "titles": "Sales report\nPrinted:,today\n\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("Lyon", "\n,,\n  \nLyon") + ",,\n\n",
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": CLEAN.replace("\n", ",\n", 1),
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": "Title\n" + CLEAN.replace("Lyon,2.5", ' "Lyon" , "2.5" '),
    "units": CLEAN.replace("y\n", "y\n,(EUR),\n"),
    "total": CLEAN + "Total,7.5,2\n",
    "short total": CLEAN + "Grand Total:,7.5\n",
    "total and notes": CLEAN + ",,\nTotal (3 rows),7.5,\nAverage,2.5,\n\nSource: CRM\n",
    "repeated header": CLEAN.replace("Bern", "city,price,y\nBern"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_clean_file(read, form):
    found = read.text(FORMS[form])
    assert list(found.kinds) == ["city", "price", "y"]
    assert found["city"] == ["Süd €", "Lyon", "Bern"]
    assert found["price"] == [1.5, 2.5, 3.5]
    assert (found["_sf_row"], found["_sf_outcome"]) == ([0, 1, 2], [1, 0, 1])


def test_a_clean_file_raises_no_alert_and_what_is_left_out_is_counted(read):
    assert read.text(CLEAN).dataset.alerts == []
    messages = read.text("Report\n" + CLEAN + ",,\nTotal,7.5,2\n").messages
    assert "1 title row, 1 empty row, 1 row of units, totals or notes ('Total')" in messages


def test_raw_cells_stay_as_written(read):
    found = read.text('x,y\n" $1,200 ",1\n"two\nlines",0\n')
    assert values(found.raw, "x") == [" $1,200 ", "two\nlines"]


@pytest.mark.parametrize(
    "rows",
    ["Esso,Paris,1\nTotal,Lyon,2", "Total,,1\nTotal,,2", "Good,,1\nAverage,,2", "a,b,1\nNote,,"],
)
def test_a_last_row_of_data_is_kept(read, rows):
    assert read.text(f"brand,city,y\n{rows}\n").dataset.rows_read == 2


def test_an_accent_far_into_a_windows_file(read):
    found = read.text(("x,y\n" + f"{'a' * 99},1\n" * 12_000 + "é,0\n").encode("cp1252"))
    assert found["x"][-1] == "é"


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ('"a\nb",1\n\nc,1,9\nd,0\n', "Line 5 .* 3 fields"),
        ("a,1\nb\nc,0\n", "Line 3 .* 1 field,"),
        ("a,1\nb,0\nc", "Line 4 .* 1 field,"),
        ("a,1\n" * 25_000 + "b,0,7\n" * 9, "Line 25,002 "),
        ('a,1\nb,"0\nc,1\n', "Line 3 .* stray quote"),
        (f"a,1\n{'b' * 2_100_000},0\n", "Line 3 .* over 2,000,000"),
    ],
    ids=["long", "short", "cut off", "wider later", "open quote", "huge cell"],
)
def test_a_broken_row_is_named_by_its_line(read, rows, problem):
    with pytest.raises(InputError, match=problem):
        read.text("x,y\n" + rows)


def test_a_gzip_file_that_is_cut_short_is_refused(read):
    whole = gzip.compress(("y\n" + "".join(f"{i}\n" for i in range(400_000))).encode(), 1)
    with pytest.raises(InputError, match="cut short"):
        read.text(whole[:-5000])


def test_awkward_headers(read):
    header = 'a,a,A,a_2,"x ""q"", [1]",select,数量,rowid,,y'
    found = read.text(f"{header}\n1,2,3,4,5,6,7,8,9,1\n1,2,3,4,5,6,7,8,9,0\n")
    names = ["a", "a_3", "A_4", "a_2", 'x "q", [1]', "select", "数量", "rowid", "column_9"]
    assert [found[name][0] for name in names] == list(range(1, 10))
    assert found["_sf_row"] == [0, 1]
    assert "'a_3', 'A_4', 'column_9'" in found.messages
