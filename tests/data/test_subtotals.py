import numpy as np
import pandas as pd
import pytest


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


@pytest.mark.parametrize("label", ["Total", "{} Total", "Total {}", "Subtotal", "{} Ergebnis"])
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
@pytest.mark.parametrize("label", ["Total", "{} Total"])
def test_a_company_called_total_stays_among_subtotals(read, columns, label):
    frame = orders(names=("Esso", "Shell", "Total")).drop(columns=columns)
    assert_same(read, grouped(frame, label), frame)


def test_a_level_called_total_stays_beside_other_labels(read):
    rows = "".join(
        f"{c},men,3,4\n{c},women,5,6\n{c},Total,8,10\n" for c in ("Bern", "Lyon", "Graz")
    )
    assert read.text("city,sex,x,y\n" + rows).dataset.rows_read == 9


@pytest.mark.parametrize("mean", [0.05, 0.5, 2])
def test_small_counts_that_add_up_by_chance_stay(read, mean):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"brand": rng.choice(["Esso", "Total"], 500), "y": rng.poisson(mean, 500)})
    assert read.text(frame.to_csv(index=False)).dataset.rows_read == 500


@pytest.mark.parametrize(
    ("last", "rows"), [("Total,7,2", 4), ("Total,19,6", 3), ("Total,90,40", 3)]
)
def test_a_last_row_called_total_stays_if_its_numbers_are_ordinary(read, last, rows):
    found = read.text(f"company,x,y\nBP,4,1\nEsso,9,3\nShell,6,2\n{last}\n")
    assert found.dataset.rows_read == rows


def test_thousands_of_subtotals(read):
    rows = "".join(f"g{i},{i},1\ng{i},5,2\ng{i} Total,{i + 5},3\n" for i in range(2500))
    found = read.text("group,x,y\n" + rows)
    assert found.dataset.rows_read == 5000
    assert "2,500 rows of units, totals or notes" in found.messages
    assert "'g9 Total' and others)" in found.messages
