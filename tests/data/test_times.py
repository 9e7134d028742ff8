from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from stratafit.data.formats.casts import typed_sql

MONTHS = {
    "{d:02} {m} {y}": "Jan Feb Mär Apr Mai Jun Jul Aug Sep Okt Nov Dez",
    "{d} {m} {y}": "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
    "{d}-{m}-{y}": "GEN FEB MAR APR MAG GIU LUG AGO SET OTT NOV DIC",
    "{d} de {m} de {y}": "enero febrero marzo abril mayo junio julio agosto septiembre octubre "
    "noviembre diciembre",
}


def test_month_names_of_several_languages(read):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(
        np.random.default_rng(0).integers(2000, size=200), "D"
    )
    found = read.columns(
        {
            form: [form.format(d=t.day, m=names.split()[t.month - 1], y=t.year) for t in days]
            for form, names in MONTHS.items()
        }
        | {"model": ["Gen 10", "Gen 11"] * 100}
    )
    assert all(found[form] == list(days) for form in MONTHS)
    assert found.kinds["model"] == "category"
    exported = typed_sql("x", found.dataset.formats["{d:02} {m} {y}"])
    assert found.db.sql(f"select {exported} from (select '3 Okt 2024' as x)").fetchall() == [
        (datetime(2024, 10, 3),)
    ]


def test_a_date_column_may_come_back_in_another_language_or_as_a_count_of_days(read):
    trained = read.column(["05 Jan 2024", "06 Feb 2024"])
    assert read.batch(trained, "x\n07 Mär 2024\n")["x"] == [datetime(2024, 3, 7)]
    assert read.column([45376], stored=trained)["x"] == [datetime(2024, 3, 25)]


def test_quarters_are_their_first_days(read):
    quarters = pd.period_range("2019Q3", periods=9, freq="Q")
    forms = ["%Y-Q%q", "%YQ%q", "Q%q %Y", "%qQ%y", "T%q %Y"]
    found = read.columns({form: quarters.strftime(form) for form in forms})
    assert all(found[form] == list(quarters.start_time) for form in forms)


def test_durations_are_seconds(read):
    seconds = np.random.default_rng(0).integers(200_000, size=200).tolist()
    forms = {
        "clock": lambda s: f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}",
        "minutes": lambda s: f"{s // 3000}:{s // 60 % 50:02}",
        "python": lambda s: str(timedelta(seconds=s)),
        "pandas": lambda s: str(pd.Timedelta(seconds=s)),
        "iso": lambda s: pd.Timedelta(seconds=s).isoformat(),
        "words": lambda s: f"{s // 60}m {s % 60}s",
    }
    found = read.columns({name: map(form, seconds) for name, form in forms.items()})
    assert found["minutes"] == [s // 3000 * 60 + s // 60 % 50 for s in seconds]
    assert all(found[name] == seconds for name in forms.keys() - {"minutes"})
    assert "'minutes' has times, read in seconds. 3:00 is 3 minutes" in found.messages


def test_a_retrain_keeps_the_labels_that_its_champion_had(read):
    cells = {"a": ["2024-Q1", "2024-Q2"], "b": ["1:30", "2:45"], "c": ["Mär 2024", "Mai 2024"]}
    labels = read.columns(cells, columns={name: {"type": "category"} for name in cells})
    assert set(read.columns(cells, stored=labels).kinds.values()) == {"category"}


def test_a_day_with_an_offset_stays_that_day(read):
    found = read.columns(
        {
            "days": ["2024-03-25+02:00", "2024-03-26-05:00"],
            "midnights": ["2024-03-25T00:00+09:00", "2024-03-26T00:00-05:00"],
            "times": ["2024-03-25T00:30+09:00", "2024-03-26T23:30+09:00"],
        }
    )
    for name in ("days", "midnights", "times"):
        assert [moment.day for moment in found[name]] == [25, 26]


def test_product_codes_are_no_months_or_quarters(read):
    codes = ["PRO-2000,PRO-2020", "LED 10,PRO 20", "MAG-1000,SET-1500", "T1-2000,T3-4000"]
    found = read.columns({pair: pair.split(",") for pair in [*codes, "K1 1500,K2 2500"]})
    assert set(found.kinds.values()) == {"category"}
    assert read.column(["March 2024", "April 2024"]).kinds["x"] == "date"


def test_the_alert_on_times_explains_only_a_colon_and_names_the_setting(read):
    messages = read.columns({"term": ["30 days", "60 days"], "scale": ["1:18", "1:24"]}).messages
    assert "'term' has times, read in seconds. If its" in messages
    assert '3 hours, not a ratio. If its cells are labels, set type = "category"' in messages
