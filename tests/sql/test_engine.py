from hypothesis import given, settings
from hypothesis import strategies as st

from stratafit.sql.engine import ENUM_SIZE, connect, position

TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=4)


@settings(max_examples=25)
@given(st.lists(TEXTS, unique=True), st.lists(TEXTS), st.sampled_from([0, 3 * ENUM_SIZE]))
def test_a_position_is_the_place_in_the_list(tmp_path_factory, known, others, more):
    levels = [*(f"level {number}" for number in range(more)), *known]
    values = [*levels, *others, None]
    with connect(tmp_path_factory.getbasetemp()) as db:
        query = f"select {position('cell', levels)} from unnest(?::varchar[]) as cells (cell)"
        found = [place for (place,) in db.execute(query, [values]).fetchall()]
    assert found == [levels.index(value) if value in levels else None for value in values]
