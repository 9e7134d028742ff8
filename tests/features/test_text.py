import numpy as np
import pandas as pd
import pytest
from feature_tables import featured
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import Ridge

from stratafit.models.phrases import _ridge

RUSSIAN = ["заказ", "клиент", "звонок", "завтра", "склад", "счёт", "отдел", "неделя"]


def notes(words, sign, joint=" ", rows=500, seed=0):
    """`sign` lowers the outcome by 3."""
    rng = np.random.default_rng(seed)
    has_sign, size = rng.random(rows) < 0.3, rng.normal(size=rows)
    texts = [
        joint.join([*rng.choice(words, 3), *[sign] * int(has), *rng.choice(words, 3)])
        for has in has_sign
    ]
    y = size - 3 * has_sign + rng.normal(size=rows)
    return pd.DataFrame({"notes": texts, "size": size, "y": y})


@pytest.mark.parametrize(
    ("words", "sign", "joint"),
    [(RUSSIAN, "Бюджет заморожен", " "), (list("我们明天客户电话订单仓库"), "冻结", "")],
)
def test_the_telling_phrase_is_found_in_any_script(words, sign, joint):
    frame = notes(words, sign, joint)
    with featured(frame, keep="notes") as table:
        (text,) = table.recipe.texts
        scored = table.scored(frame)
    lowering = next(phrase for phrase in text.phrases if not phrase.raises)
    has_sign = frame["notes"].str.contains(sign)
    assert (lowering.text, lowering.rows) == (sign.lower(), has_sign.sum())
    assert lowering.outcome == pytest.approx(frame["y"][has_sign].mean())
    assert (scored[text.mention_column][has_sign] == sign.lower()).mean() > 0.95


def test_a_training_score_has_not_seen_its_own_outcome():
    frame = notes(RUSSIAN, "бюджет")
    with featured(frame) as table:
        before = table.labelled()
    changed = before.index[before["_sf_split"] == "holdout"]
    with featured(frame.assign(y=frame["y"].mask(frame.index.isin(changed), 50))) as table:
        np.testing.assert_array_equal(table.labelled()["_sf_words0_0"], before["_sf_words0_0"])

    noise = frame.assign(y=np.random.default_rng(1).normal(size=len(frame)))
    with featured(noise, keep="notes") as table:
        assert table.labelled()[["_sf_words0_0", "y"]].corr().iloc[0, 1] < 0.1
    with featured(noise) as table:
        assert table.features.labelled.excluded == {"notes": "free text whose words do not help"}


def test_an_unseen_job_title_is_known_by_its_words():
    rng = np.random.default_rng(0)
    ranks, trades = ["Senior", "SENIOR", "Junior", "Lead", ""], ["engineer", "buyer", "clerk"]
    parts = [rng.choice(one, 800) for one in (ranks, trades, [f"unit {n}" for n in range(25)])]
    titles = pd.Series(map(" ".join, zip(*parts, strict=True))).str.strip()
    y = 5 * titles.str.contains("senior", case=False) + 3 * titles.str.contains("engineer")
    new = pd.DataFrame({"title": ["senior engineering chief", "senior, sales", "chief", None]})
    with featured(pd.DataFrame({"title": titles, "y": y + rng.normal(size=800)})) as table:
        scores = table.scored(new)["_sf_words0_0"]
    assert scores[0] > scores[1] > scores[2]
    assert np.isnan(scores[3])


@settings(max_examples=5)
@given(seed=st.integers(0, 99), penalty=st.sampled_from([0.5, 4]))
def test_the_solver_agrees_with_scikit_learn(seed, penalty):
    rng = np.random.default_rng(seed)
    x, y = sparse.random_array((200, 60), density=0.1, rng=rng).tocsr(), rng.normal(size=(200, 2))
    expected = Ridge(penalty, fit_intercept=False).fit(x.toarray(), y).coef_.T
    assert np.linalg.norm(_ridge(x, y, penalty) - expected) < 0.03 * np.linalg.norm(expected)


def test_the_words_of_customers_names_are_not_read():
    rng = np.random.default_rng(0)
    names = np.array([f"given{rng.integers(40)}x family{n % 60}x" for n in range(150)])
    who = rng.integers(150, size=1200)
    y = 3 * rng.normal(size=150)[who] + rng.normal(size=1200)
    with featured(pd.DataFrame({"customer": names[who], "y": y})) as table:
        assert not table.recipe.texts and table.recipe.entity
