import numpy as np
import pandas as pd
import pytest
from feature_tables import featured
from hypothesis import example, given, settings
from hypothesis import strategies as st

from stratafit.spec.errors import InputError
from stratafit.spec.features import TIMES

CROSSED = f"a{TIMES}b"
AWKWARD = ["p", "q", f"p{TIMES}q", f"q{TIMES}p", 'p"', "it's", "other", "'other'", "(blank)", None]
levels = st.lists(st.sampled_from(AWKWARD), min_size=3, max_size=4, unique=True)


def crossing(first, second, rows=400):
    rng = np.random.default_rng(0)
    drawn = {
        "a": rng.choice(np.array(first, object), rows),
        "b": rng.choice(np.array(second, object), rows),
    }
    return pd.DataFrame({**drawn, "x": rng.normal(size=rows), "y": rng.normal(size=rows)})


@settings(max_examples=8)
@given(levels, levels)
@example([f"p{TIMES}q", "p", "other"], ["p", f"q{TIMES}p", None])
@example(["other", "'other'", "p"], ["(blank)", None, "p"])
def test_each_pair_of_values_has_a_level_and_a_label_of_its_own(first, second):
    frame = crossing(first, second)
    with featured(frame, combinations=[["a", "b"]]) as found:
        labels = found.table()[CROSSED]
    pairs = frame.groupby(["a", "b"], dropna=False).ngroup()
    assert labels.notna().all()
    assert (pd.factorize(labels)[0] == pd.factorize(pairs)[0]).all()


def test_a_number_takes_part_by_its_buckets():
    frame = crossing(["p", "q"], ["r", "s"])
    columns = {"x": {"buckets": {"edges": [0, 1]}}}
    with featured(frame, combinations=[["a", "b", "x"]], columns=columns) as found:
        labels = found.table()[f"{CROSSED}{TIMES}x"]
    buckets = pd.cut(frame.x, [-9, 0, 1, 9], labels=["under 0", "0 to 1", "1 and over"]).astype(str)
    assert list(labels) == list(frame.a + TIMES + frame.b + TIMES + buckets)


def test_rare_and_unseen_cells_have_no_level():
    frame = crossing(list("pqr"), list("stu"))
    with featured(frame, combinations=[["a", "b"]], max_combination_levels=5) as found:
        table, code = found.table(), f"_sf_x{found.recipe.index(CROSSED)}"
        assert found.scored(frame.head(1).assign(a="new"))[code].isna().all()
    sizes = table[table["_sf_split"] == "train"].groupby(["a", "b", CROSSED], observed=True).size()
    rare = sizes.index.get_level_values(CROSSED) == "other"
    assert (~rare).sum() == 4
    assert sizes[~rare].min() >= sizes[rare].max()


def test_a_column_with_the_combinations_name_keeps_it():
    frame = crossing(["p", "q"], ["r", "s"]).rename(columns={"x": CROSSED})
    with featured(frame, combinations=[["a", "b"]]) as found:
        table = found.table()
    assert list(table[CROSSED]) == list(frame[CROSSED])
    assert list(table[f"{CROSSED} 2"]) == list(frame.a + TIMES + frame.b)


def test_a_part_that_the_models_do_not_use_is_refused():
    frame = crossing(["p", "q"], ["r"])
    with pytest.raises(InputError, match="'b' is in a"), featured(frame, combinations=[["a", "b"]]):
        pass
