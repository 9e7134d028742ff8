import numpy as np
import pandas as pd
import pytest
from feature_tables import featured
from hypothesis import given, settings
from hypothesis import strategies as st

from stratafit.spec.errors import InputError

START = pd.Timestamp("2024-01-01")


def deals(seed=0, rows=120, accounts=5):
    """With ties in time, blank accounts, and names that the SQL uses for itself."""
    rng = np.random.default_rng(seed)
    day = rng.integers(40, size=rows)
    account = pd.Series([f"a{n}" for n in rng.integers(accounts, size=rows)])
    return pd.DataFrame(
        {
            "source": account.mask(rng.random(rows) < 0.05),
            "outcome": rng.choice(["x", "y"], rows),
            "history_0": rng.normal(size=rows),
            "moment": START + pd.to_timedelta(day, "D"),
            "closed": START + pd.to_timedelta(day + rng.integers(9, size=rows), "D"),
            "y": rng.normal(size=rows),
        }
    )


@settings(max_examples=10)
@given(
    seed=st.integers(0, 99),
    by=st.sampled_from([["source"], ["source", "outcome"]]),
    statistic=st.sampled_from(["mean", "sum", "count"]),
    last=st.sampled_from([None, 1, 3]),
    lag=st.sampled_from([{}, {"horizon": 3}, {"outcome_time": "closed"}]),
)
def test_a_row_sees_only_outcomes_known_before_its_time(seed, by, statistic, last, lag):
    """With a retrain each day."""
    frame = deals(seed)
    frame["known"] = frame.moment + pd.Timedelta(days=lag.get("horizon", 0))
    if "outcome_time" in lag:
        frame["known"] = frame.closed
    ordered, expected = frame.sort_values("known", kind="stable"), []
    for _, row in frame.iterrows():
        seen = ordered.y[(ordered[by] == row[by]).all(axis=1) & (ordered.known < row.moment)]
        expected.append(seen.tail(last or len(frame)).agg(statistic))
    history = {"h": {"by": by, "statistic": statistic, "last": last}}
    with featured(
        frame.drop(columns="known"), time="moment", history=history, ahead=1, **lag
    ) as found:
        np.testing.assert_allclose(found.labelled()["h"], expected, atol=1e-12)


def test_without_a_time_a_row_sees_the_other_training_folds():
    frame = deals().assign(y=lambda frame: frame.y * 1e-12)
    with featured(frame, history={"h": {"by": "source"}}) as found:
        rows = found.labelled()
    fold, trains = (rows["_sf_key"].to_numpy() >> 40) % 5, rows["_sf_split"] == "train"
    expected = [
        frame.y[
            trains & (frame.source == frame.source[i]) & ((fold != fold[i]) | ~trains[i])
        ].mean()
        for i in frame.index
    ]
    np.testing.assert_allclose(rows["h"], expected, rtol=1e-9)


@pytest.mark.parametrize("time", [None, "moment"])
def test_a_rows_own_outcome_never_moves_its_feature(time):
    frame, values = deals(), []
    row = frame.source.first_valid_index()
    for outcome in (0.5, 1000.5):
        frame.loc[row, "y"] = outcome
        history = {"h": {"by": "source", "statistic": "sum"}}
        with featured(frame, time=time, ahead=time and 1, history=history) as found:
            values.append(found.labelled()["h"])
    assert values[0][row] == values[1][row]
    assert not values[0].equals(values[1])


@pytest.mark.parametrize("time", [None, "moment"])
def test_scoring_reads_the_stored_history_and_not_the_batch(time):
    frame = deals()
    batch = frame.head(4).assign(
        source=["a1", "a1", "new", None], moment=pd.date_range("2025-01-01", periods=4), y=1e6
    )
    with featured(frame, time=time, history={"h": {"by": "source"}}) as found:
        together = found.scored(batch).filter(like="_sf_x")
        alone = [found.scored(batch.iloc[[i]]).filter(like="_sf_x") for i in range(len(batch))]
        values = together[f"_sf_x{found.recipe.index('h')}"]
    stored = frame.y[frame.source == "a1"].mean()
    np.testing.assert_allclose(values, [stored, stored, np.nan, np.nan])
    pd.testing.assert_frame_equal(pd.concat(alone, ignore_index=True), together)


def test_each_class_gets_a_share_and_a_name_of_its_own():
    frame = deals().assign(y=np.resize(["won", "lost", "void"], 120))
    frame["h (won)"] = frame.history_0**2
    with featured(frame, time="moment", ahead=1, history={"h": {"by": "outcome"}}) as found:
        rows, names = found.labelled(), [history.name for history in found.recipe.histories]
    assert sorted(names) == ["h (lost)", "h (void)", "h (won) 2"]
    newest = frame.moment.idxmax()
    earlier = frame[
        (frame.moment < frame.moment[newest]) & (frame.outcome == frame.outcome[newest])
    ]
    assert rows["h (won) 2"][newest] == pytest.approx((earlier.y == "won").mean())


@pytest.mark.parametrize(
    ("rows", "more", "replaced"),
    [(120, {}, True), (120, {"time": "moment"}, False), (900, {}, False)],
)
def test_small_groups_are_not_given_beside_their_history_from_other_folds(rows, more, replaced):
    with featured(deals(rows=rows), history={"h": {"by": "source"}}, **more) as found:
        assert ("source" in found.features.labelled.excluded) == replaced
        assert ("source" not in [feature.name for feature in found.recipe.features]) == replaced
        assert "source" in found.recipe.inputs


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"history": {"h": {"by": "source", "last": 3}}}, "needs `time`"),
        ({"history": {"h": {"by": "source"}}, "id": "source"}, "needs `time`"),
        ({"history": {"h": {"by": "source"}, "g": {"by": "h"}}}, "cannot group by 'h'"),
        ({"history": {"Outcome": {"by": "source"}}}, "name of another column"),
    ],
)
def test_a_history_that_cannot_work_is_refused(given, message):
    with pytest.raises(InputError, match=message), featured(deals(), **given):
        pass
