from datetime import datetime

import numpy as np
import pytest

from stratafit.spec.errors import InputError

NUMBERS = {
    "$(4,533.75)": -4533.75, " $-   ": 0, "-$5": -5, "$ -5.5": -5.5, "(12)": -12, "12.5-": -12.5,
    "1,234,567": 1234567, "12,34,567.5": 1234567.5, "1'234.5": 1234.5, "1\u00a0234.5": 1234.5,
    "12.3%": 0.123, "(5%)": -0.05, "\u22127": -7, "+7": 7, "7 €": 7, "EUR 7": 7, "R$ 7": 7,
    "1e-3": 0.001, "1E300": 1e300, ".5": 0.5, "1,234": 1234, "1.234": 1.234,
}  # fmt: skip


def test_numbers_as_people_write_them(read):
    assert read.column(NUMBERS)["x"] == list(NUMBERS.values())


def test_decimal_commas(read):
    cells = ["1.234,5", "1.234", "1,234", "-0,5 €", "12,5%", "1,5E-3", "1 234,5"]
    assert read.column(cells, delimiter=";")["x"] == [
        1234.5,
        1234,
        1.234,
        -0.5,
        0.125,
        0.0015,
        1234.5,
    ]


def test_words_among_numbers_are_blank_and_reported(read):
    found = read.column([*range(50, 150, 3), "N/A", "--", " ", "NA", "inf", "pending", "1e999"])
    assert found["x"][-8:] == [149, *[None] * 7]
    assert "6 cells with no number" in found.messages
    assert "1 cell with only spaces" in found.messages


@pytest.mark.parametrize(
    ("late", "kind", "value"),
    [("1.7", "number", 1.7), ("many", "number", None), ("007", "category", "007")],
)
def test_a_surprise_after_twenty_thousand_whole_numbers(read, late, kind, value):
    found = read.column([*(i % 50 for i in range(20_002)), late, 1])
    assert (found.kinds["x"], found["x"][-2]) == (kind, value)


@pytest.mark.parametrize(
    ("cells", "delimiter"), [(["1.234", "2.500"], ";"), (["1.234", "987"], ",")]
)
def test_an_ambiguous_mark_stops_until_it_is_settled(read, cells, delimiter):
    with pytest.raises(InputError, match=r'\'1\.234\'.*decimal = ",".*\[columns\."x"\]'):
        read.column(cells, delimiter=delimiter)
    settled = read.column(cells, delimiter=delimiter, columns={"x": {"decimal": ","}})
    assert settled["x"][0] == 1234
    assert read.column(cells, delimiter=delimiter, stored=settled)["x"][0] == 1234
    assert read.column(cells, delimiter=delimiter, ignore=["x"]).dataset.alerts == []


def test_other_columns_settle_a_mark(read):
    assert read.text("x;z;y\n1.234;0,5;1\n")["x"] == [1234]
    assert read.text("x;z;y\n1.234;0.5;1\n")["x"] == [1.234]


MARCH_25 = [
    "2024-03-25", "2024/3/25", "25/03/2024", "3/25/2024", "3/25/24", "25.03.2024", "25-Mar-24",
    "25 March 2024", "Mar 25, 2024", "March 25th, 2024", "Monday, March 25, 2024", "25MAR2024",
    "20240325", "2024-03-25T00:00:00Z", "2024-03-25 00:00:00+02:00", "2024-03-25T00:00+02:00",
    "2024-03-25 00:00:00.000 -0500", "3/25/2024 12:00 AM", "2024-03-25 12:00:00 AM",
    "25/03/2024 01:00 CET", "Mon, 25 Mar 2024 00:00:00 +0100", "2024-03-25 01:00:00 Europe/Paris",
]  # fmt: skip


@pytest.mark.parametrize("cell", MARCH_25)
def test_dates_in_the_usual_spellings(read, cell):
    assert read.column([cell, "", "n/a"])["x"] == [datetime(2024, 3, 25), None, None]


def test_times_of_day_with_the_offsets_of_several_places_become_utc(read):
    found = read.column(["2024-03-25T02:00+02:00", "2024-03-24 19:00:00.000 -0500"])
    assert found["x"] == [datetime(2024, 3, 25)] * 2


def test_offsets_that_follow_summer_time_keep_the_local_clock(read):
    trained = read.column(["2024-01-25T08:00+01:00", "2024-07-25T09:00+02:00"])
    assert trained["x"] == [datetime(2024, 1, 25, 8), datetime(2024, 7, 25, 9)]
    assert read.column(["2024-07-26T06:00Z"], stored=trained)["x"] == [datetime(2024, 7, 26, 8)]


def test_months_serials_and_layouts_that_vary(read):
    assert read.column(["2024-03", "Apr 2024"])["x"] == [datetime(2024, 3, 1), datetime(2024, 4, 1)]
    assert read.column(["45376.5"], name="Ship Date")["Ship Date"] == [datetime(2024, 3, 25, 12)]
    found = read.column(["25/3/24", "1/4/2024 10:30", "2024-04-02"])
    assert found["x"] == [datetime(2024, 3, 25), datetime(2024, 4, 1, 10, 30), datetime(2024, 4, 2)]


def test_an_ambiguous_date_stops_until_it_is_settled(read):
    cells, april = ["03/04/2024", "05/06/2024"], datetime(2024, 4, 3)
    with pytest.raises(InputError, match=r'date_format = "%d/%m/%Y" or "%m/%d/%Y" under'):
        read.column(cells)
    settled = read.column(cells, columns={"x": {"date_format": "%d/%m/%Y"}})
    assert settled["x"][0] == read.column(cells, stored=settled)["x"][0] == april
    assert read.text("x,z,y\n03/04/2024,25/04/2024,1\n")["x"] == [april]
    assert read.column(["03.04.2024"])["x"] == [april]
    assert read.column(cells, ignore=["x"]).kinds["x"] == "date"


def test_the_calendar_settles_an_order_and_says_so(read):
    monthly = read.column([f"{month}/1/{year}" for year in (2023, 2024) for month in (2, 3, 4)])
    assert monthly["x"][0] == datetime(2023, 2, 1)
    assert "read month first" in monthly.messages
    daily = read.column([f"{day:02}-{month}-16" for month in (10, 11) for day in range(1, 29)])
    assert daily["x"][1] == datetime(2016, 10, 2)


def test_mixed_orders_and_wrong_patterns_are_refused(read):
    with pytest.raises(InputError, match="mixes dates"):
        read.column(["25/03/2024", "03/25/2024", "03/04/2024"] * 5)
    for pattern, problem in {"%m/%d/%Y": "does not fit", "%Q": "not a pattern"}.items():
        with pytest.raises(InputError, match=problem):
            read.column(["25/03/2024"], columns={"x": {"date_format": pattern}})


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", range(1, 41), "id"),
        ("x", [f"K-{i}" for i in range(700)], "id"),
        ("x", [10**19 + 7 * i for i in range(40)], "id"),
        ("OrderID", range(1, 400, 10), "id"),
        ("paid", range(1, 400, 10), "number"),
        ("x", [i / 8 for i in range(40)], "number"),
        ("x", [0] * 38 + [5, 9], "number"),
        ("x", [f"K-{i % 601}" for i in range(1500)], "category"),
        ("store_id", [1, 2, 3] * 10, "category"),
        ("x", ["1", "2", "3", "4+"] * 10, "category"),
        ("x", ["K", "PK", "1", "2", "3", "4", "5"] * 5, "category"),
        ("x", ["withheld", "1", "2", "3"] * 10, "number"),
        ("x", ["<5", ">5"] * 10, "category"),
        ("x", ["18_25", "26_35"] * 10, "category"),
        ("x", [f"{year}-{year - 1999:02}" for year in range(2000, 2014)], "category"),
        ("x", [f"the caller was number {i} today" for i in range(40)], "text"),
        ("x", [""] * 5, "category"),
    ],
)
def test_kinds(read, name, cells, kind):
    assert read.column(cells, name=name).kinds[name] == kind


def test_a_role_or_a_setting_decides_the_kind(read):
    assert read.column(range(40), time="x").kinds["x"] == "number"
    assert read.column([f"K{i}" for i in range(700)], keep=["x"]).kinds["x"] == "category"
    assert read.column([5, 5, 9], id="x")["x"] == ["5", "5", "9"]
    assert read.column([5, 9], columns={"x": {"type": "category"}})["x"] == ["5", "9"]
    assert read.column(["007", "a"], columns={"x": {"type": "number"}})["x"] == [7, None]


def test_a_retrain_keeps_the_kind_unless_the_type_has_changed(read):
    first = read.column(["a", "b"])
    assert read.column([f"K{i}" for i in range(40)], stored=first).kinds["x"] == "category"
    assert read.column([1.5, 2.5], stored=first).kinds["x"] == "number"
    numbers = read.column([1.5, 2.5])
    assert read.column(["a", "b"], stored=numbers).kinds["x"] == "category"
    assert read.column(["", ""], stored=numbers).kinds["x"] == "number"


@pytest.mark.parametrize(
    "cells",
    [["007", "07", "7"], ["NA", "None", "EU"], [str(10**19), str(10**19 + 1)], ["1.0", "x"]],
)
def test_labels_stay_as_they_are(read, cells):
    found = read.column(cells)
    assert (found["x"], found.dataset.alerts) == (cells, [])


def test_letter_case(read):
    cells = ["North", "north", "North", "South"]
    apart = read.column(cells)
    assert (apart["x"], apart.dataset.alerts[0].kind) == (cells, "letter_case")
    assert read.column(cells, columns={"x": {"merge_case": True}})["x"][1] == "North"
    assert read.column(["Yes", "Yes", " YES", "y", "No"])["x"] == ["Yes"] * 4 + ["No"]


def test_configured_blanks(read):
    found = read.column(["1.5", "-200", "-200.0", "?x"], columns={"x": {"missing": [-200, "?x"]}})
    assert found["x"] == [1.5, None, None, None]
    assert "3 cells with a value listed" in found.messages
    assert read.batch(found, "x\n-200\n?x\n")["_sf_warning"] == ["", ""]


@pytest.mark.parametrize(
    ("name", "cells", "settings", "first"),
    [
        ("x", [202312, 202401], {"time": "x"}, datetime(2023, 12, 1)),
        ("x", [202312, 202401], {"columns": {"x": {"type": "date"}}}, datetime(2023, 12, 1)),
        ("MonthKey", ["202312.0", "", "202401.0"], {}, datetime(2023, 12, 1)),
        ("x", range(202402, 202440), {"time": "x"}, datetime(2024, 1, 8)),
        ("week", [202402, 202403], {"time": "week"}, datetime(2024, 1, 8)),
        ("when", ["2024-W02", "2024-W13"], {}, datetime(2024, 1, 8)),
        ("when", ["2024w2", "2024w13"], {}, datetime(2024, 1, 8)),
        ("when", ["KW 2/2024", "KW 13/2024"], {}, datetime(2024, 1, 8)),
        ("price", [202312, 202401], {}, 202312),
        ("period", [202312, 202313, 202401], {"time": "period"}, 202312),
        ("x", range(202301, 202500), {"time": "x"}, 202301),
    ],
)
def test_months_and_weeks_are_dates(read, name, cells, settings, first):
    assert read.column(cells, name=name, **settings)[name][0] == first


def test_weeks_stay_weeks_when_they_could_be_months(read):
    weeks = read.column(range(202402, 202440), time="x")
    assert read.column([202502], time="x", stored=weeks)["x"] == [datetime(2025, 1, 6)]
    assert read.batch(weeks, "x\n202502\n202599\n")["x"] == [datetime(2025, 1, 6), None]


@pytest.mark.parametrize("cells", [["11%", "30", "0"], ["0.5%", "0.9%", "0.4", "1.2"]])
def test_percentages_beside_bare_numbers_of_their_scale_stop(read, cells):
    with pytest.raises(InputError, match=r"'x' mixes percentages such as '.*%' with bare numbers"):
        read.column(cells)
    assert read.column(cells, ignore=["x"]).dataset.alerts == []


def test_percentages_beside_shares(read):
    assert read.column(["11%", "0"])["x"] == [0.11, 0]
    assert read.column(["1%", "0.3", "1"])["x"] == [0.01, 0.3, 1]
    assert read.column(["90%", "150%", "1.2"])["x"] == [0.9, 1.5, 1.2]


def test_numbers_stay_numbers_however_often_a_word_stands_for_one(read):
    rng = np.random.default_rng(0)
    numbers, chance = rng.integers(11, 300, 1000), rng.random(1000)
    shares = {f"share {share}": share for share in (0.01, 0.3, 0.97)}
    words = rng.choice(["withheld", "∞"], 1000)
    found = read.columns({n: np.where(chance < s, words, numbers) for n, s in shares.items()})
    for name, share in shares.items():
        assert found[name] == np.where(chance < share, None, numbers).tolist()
    scored = read.batch(found, f"{','.join(shares)}\nwithheld,∞,soon\n")
    assert scored["_sf_warning"] == ["unreadable share 0.97: soon"]


def test_bounds_keep_their_ends_and_a_blanked_word_names_the_setting(read):
    numbers = list(range(10, 50, 2))
    found = read.columns({"lab": ["<5", ">60", *numbers], "pair": ["X", "Y", *numbers]})
    assert found["lab"] == [5, 60, *numbers]
    assert """('X', 'Y'). If its cells are labels, set type = "category\"""" in found.messages
