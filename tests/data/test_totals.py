import numpy as np
import pandas as pd
import pytest

from stratafit.spec.errors import InputError


def orders(rows=60, names=("East", "North", "South")):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"region": rng.choice(names, rows), "shop": rng.choice(["p", "q"], rows)})
    frame = frame.assign(units=rng.integers(1, 900, rows), price=rng.normal(5, 1, rows).round(2))
    return frame.assign(y=rng.normal(90, 20, rows).round(1)).sort_values(["region", "shop"])


def total(rows, **cells):
    return pd.DataFrame([{"units": rows.units.sum(), "y": round(rows.y.sum(), 1), **cells}])


def grouped(frame, label="{} Total", by="region"):
    groups = frame.groupby(by)
    return pd.concat([pd.concat([g, total(g, **{by: label.format(k)})]) for k, g in groups])


def assert_same(read, export, clean, **dialect):
    found = read.text(export.to_csv(index=False, **dialect))
    expected = read.text(clean.to_csv(index=False, **dialect))
    assert found.db.sql("from typed").fetchall() == expected.db.sql("from typed").fetchall()
    assert found.dataset.rows_read == len(clean)
    return found


@pytest.mark.parametrize(
    "label", ["Total", "{} Total", "Total {}", "Subtotal", "{} Ergebnis", "Total: {}"]
)
@pytest.mark.parametrize("last", ["Total", "Grand Total", None])
def test_subtotals_are_left_out_counted_and_named(read, label, last):
    frame = orders()
    found = assert_same(read, pd.concat([grouped(frame, label), total(frame, region=last)]), frame)
    assert f"4 rows of units, totals or notes ({label.format('East')!r}" in found.messages


def test_nested_subtotals_with_averages_and_decimal_commas(read):
    frame = orders()
    parts = [
        pd.concat([grouped(g, by="shop"), total(g, region=f"{k} Total", price=g.price.mean())])
        for k, g in frame.groupby("region")
    ]
    assert_same(read, pd.concat(parts), frame, sep=";", decimal=",")


def test_points_between_thousands(read):
    rows = "a;900;0,5\na;800;0,5\na;1.100;1,5\nTotal;2.800;\n" * 3
    assert read.text("k;x;y\n" + rows)["x"] == [900, 800, 1100] * 3


def test_subtotals_far_into_a_file_and_in_a_sheet(read):
    frame = orders(20_000)
    assert_same(read, grouped(frame), frame)
    grouped(orders()).to_excel(read.folder / "report.xlsx", index=False)
    assert read.source(read.folder / "report.xlsx")["units"] == list(orders().units)


@pytest.mark.parametrize("columns", [[], ["shop"]])
def test_a_company_called_total_stays_among_subtotals(read, columns):
    frame = orders(names=("Esso", "Shell", "Total")).drop(columns=columns)
    assert_same(read, grouped(frame), frame)


def test_a_company_and_subtotals_that_share_a_label_need_the_key(read):
    frame = orders(names=("Esso", "Shell", "Total"))
    text = grouped(frame, "Total").to_csv(index=False)
    with pytest.raises(InputError, match="may be totals"):
        read.text(text)
    assert read.text(text, totals="drop")["units"] == list(frame.units)


def test_a_level_called_total_stays_beside_other_labels(read):
    rows = "".join(
        f"{c},men,3,4\n{c},women,5,6\n{c},Total,8,10\n" for c in ("Bern", "Lyon", "Graz")
    )
    assert read.text("city,sex,x,y\n" + rows).dataset.rows_read == 9


@pytest.mark.parametrize("mean", [0.05, 0.5, 2])
def test_a_level_called_total_stays_among_numbers(read, mean):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"brand": rng.choice(["Esso", "Total"], 500), "y": rng.poisson(mean, 500)})
    assert read.text(frame.to_csv(index=False)).dataset.rows_read == 500


@pytest.mark.parametrize("name", ["Total", "Total Wine", "Colgate Total", "Lump sum"])
def test_a_name_stays_where_some_of_its_rows_have_blanks(read, name):
    frame = orders(400, names=("Aldi", name, "Zara"))
    frame.loc[::23, "price"] = np.nan
    assert read.text(frame.to_csv(index=False)).dataset.rows_read == 400


def test_full_rows_that_are_called_totals_outright(read):
    rows = "on,phone,1\non,desktop,2\n" * 3 + "Total: Search,phone,3\nTotal: Search,desktop,6\n"
    assert read.text("status,device,y\n" + rows).dataset.rows_read == 6


@pytest.mark.parametrize(
    ("rows", "named", "left"),
    [
        ("a,1,2 a,3,4 ,4,6", "3 ('')", 2),
        ("BP,4,1 Total,7,2 Esso,9,3", "2 ('Total')", 2),
        ("a,1,2 a,3,4 Total,4,6 b,1,1 b,2,2 Total,3,3", "3 ('Total'), 6 ('Total')", 4),
        ("a,p,1 a-Total,p,1 a,q,2 a-Total,q,2", "2 ('a-Total'), 4 ('a-Total')", 2),
        ("Total,p,1 BP,q,2 Total,q,3 Total,,6", "4 ('Total')", 3),
        ("a,p,1 a,q,2 a,p,3 a,q,4 Total,World,10", "5 ('Total')", 4),
        ("a,p,1 b,q,2 Total-sales,-,3", "3 ('Total-sales')", 2),
        ("a,1,2 Sum,,4 b,3,4", "2 ('Sum')", 2),
        ("a,1,2 b,3,4 Total-sales,,6", "3 ('Total-sales')", 2),
    ],
)
def test_doubtful_rows_are_named_and_the_key_settles_them(read, rows, named, left):
    text = "k,x,y\n" + rows.replace(" ", "\n")
    with pytest.raises(InputError, match=r'totals = "drop"') as stop:
        read.text(text)
    assert f"totals or data: {named}." in str(stop.value)
    assert read.text(text, totals="drop").dataset.rows_read == left
    assert read.text(text, totals="keep").dataset.rows_read == len(rows.split())


def test_scoring_keeps_totals_with_a_warning(read):
    trained = read.text("k,x,y\na,1,2\nb,3,4\nc,5,7\n")
    found = read.batch(trained, "k,x\na,1\n,\nSubtotal,1\nb,3\nTotal,4\nAverage,2\n")
    assert found["x"] == [1, 1, 3, 4, 2]
    note = "looks like a total"
    assert found["_sf_warning"] == ["", note, "", note, note]


def test_totals_are_found_in_each_file_of_a_batch(read):
    trained = read.text("k,x,y\na,1,2\nb,3,4\nc,5,7\n")
    (folder := read.folder / "months").mkdir()
    for name in ("1.csv", "2.csv"):
        (folder / name).write_text("k,x\na,1\nb,3\nTotal,4\n")
    assert read.batch(trained, folder)["_sf_warning"] == ["", "", "looks like a total"] * 2


def test_thousands_of_subtotals(read):
    rows = "".join(f"g{i},{i},1\ng{i},5,2\ng{i} Total,{i + 5},3\n" for i in range(2500))
    found = read.text("group,x,y\n" + rows)
    assert found.dataset.rows_read == 5000
    assert "2,500 rows of units, totals or notes" in found.messages
    assert "'g9 Total' and others)" in found.messages


def test_a_row_that_is_called_a_total_is_found_anywhere(read):
    rows = "on,1,2\n" * 8000
    assert read.text(f"k,x,y\n{rows}Total: Search,8000,16000\n{rows}").dataset.rows_read == 16_000


def test_ordinary_rows_that_say_total_stay(read):
    rng, frame = np.random.default_rng(1), orders(90).sample(frac=1, random_state=0)
    for level in ("Total", "Gesamtschule", "Subtotal", "Total (24 months)", "Colgate Total"):
        frame[f"k{frame.shape[1]}"] = rng.choice(["Colgate", "Crest", level], 90)
    frame["price"] = frame.price.mask((frame.k5 == "Total") | (frame.k6 == "Gesamtschule"))
    frame["note"] = ["paid"] * 40 + ["Total: 3 boxes damaged", "Sum: unhappy", "Sum"] + ["ok"] * 47
    for column in frame.columns[5:]:
        text = frame[[*frame.columns[:5], column]].to_csv(index=False)
        assert read.text(text).dataset.rows_read == 90


@pytest.mark.parametrize("last", ["Total,4,All regions,6", "合計,4,,6"])
def test_a_last_total_is_left_out(read, last):
    assert read.text(f"k,x,city,y\na,1,Rome,2\nb,3,Oslo,4\n{last}\n")["x"] == [1, 3]


@pytest.mark.parametrize("label", ["Subtotal", "  Subtotal ", "\u00a0Subtotal"])
def test_a_subtotal_far_from_both_ends_is_found_however_it_is_indented(read, label):
    frame = orders(4200)
    export = pd.concat([frame[:4100], total(frame[:4100], region=label), frame[4100:]])
    assert_same(read, export, frame)
