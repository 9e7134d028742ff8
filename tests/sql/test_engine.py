import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stratafit.spec.environment import machine_memory
from stratafit.sql.engine import ENUM_SIZE, allowance, connect, position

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


@pytest.mark.parametrize(
    ("gigabytes", "cores", "limit", "threads"),
    [(1, 8, 0.5, 2), (8, 2, 1.2, 2), (32, 4, 2, 4), (64, 32, 8, 32), (512, 64, 32, 64)],
)
def test_memory_and_threads_follow_the_machine(gigabytes, cores, limit, threads):
    assert allowance(gigabytes * 10**9, cores) == (limit * 10**9, threads)


def test_the_machines_memory_is_within_what_is_installed():
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert 10**8 < machine_memory() < 1.01 * installed
