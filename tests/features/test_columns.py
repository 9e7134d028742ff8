import numpy as np
import pandas as pd
import pytest
from feature_tables import featured

from stratafit.spec.errors import InputError


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    age = pd.Series(rng.integers(18, 80, 600)).mask(rng.random(600) < 0.05)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=600), "D")
    y = 3.0 * (age >= 40) + rng.normal(size=600)
    return pd.DataFrame({"age": age, "d": day, "town": rng.choice(["p", "q"], 600), "y": y})


def bucketed(frame, **buckets):
    with featured(frame, columns={"age": {"buckets": buckets}}) as found:
        return found.feature("age"), found.table()


def test_manual_buckets_hold_their_lower_edge_and_leave_blanks_blank(people):
    feature, table = bucketed(people, edges=[65, 30])
    labels = ["under 30", "30 to 65", "65 and over"]
    expected = pd.cut(people.age, [0, 30, 65, 99], right=False, labels=labels)
    assert feature.levels == labels
    pd.testing.assert_series_equal(table.age.astype(str), expected.astype(str))


def test_each_method_cuts_where_it_says(people):
    assert bucketed(people, method="recommended")[0].cuts == [40]
    assert bucketed(people, method="width", count=2)[0].cuts == pytest.approx([48.5], abs=0.7)
    shares = bucketed(people, method="count", count=4)[1].age.value_counts(normalize=True)
    assert list(shares) == pytest.approx([0.25] * 4, abs=0.04)


def test_the_holdouts_outcomes_move_no_edge(people):
    feature, table = bucketed(people, method="recommended")
    people.loc[table["_sf_split"] == "holdout", "y"] += 50.0 * (people.age >= 60)
    assert bucketed(people, method="recommended")[0].cuts == feature.cuts


def test_columns_named_like_derived_ones_keep_their_names(people):
    rng = np.random.default_rng(1)
    theirs = ["D (Month)", "age (bucket)", 'it\'s "select", {{ x }}']
    people[theirs] = rng.normal(size=(len(people), 3))
    with featured(people) as found:
        table = found.table()
    pd.testing.assert_frame_equal(table[theirs], people[theirs])
    assert list(table["d (month) 2"]) == list(people.d.dt.month)
    assert table["age (bucket) 2"].str.contains(" to ").any()


def test_only_a_number_takes_buckets(people):
    columns = {"town": {"buckets": {"count": 3}}}
    with pytest.raises(InputError, match="not a number"), featured(people, columns=columns):
        pass
