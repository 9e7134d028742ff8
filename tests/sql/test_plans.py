import pyarrow as pa

from stratafit.sql import plans as planning
from stratafit.sql.plans import Plans


def doubled(plans, values, key, planned):
    def plan(rows):
        planned.append(key)
        return plans.prepared(f"select _sf_row, 2 * x from {rows}")

    with plans.over(pa.table({"x": values}), key, plan) as statement:
        return plans.db.execute(statement).fetchall()


def test_a_plan_is_made_once_for_each_key_and_schema_and_sees_each_table():
    plans, planned = Plans(), []
    for values in ([1], [5, 7], [0.5], [None, 3], list(range(5000))):
        expected = [(row, value and 2 * value) for row, value in enumerate(values)]
        assert doubled(plans, values, "a", planned) == expected
    assert doubled(plans, pa.array([], pa.int64()), "b", planned) == []
    assert planned == ["a", "a", "b"]


def test_many_plans_are_forgotten(monkeypatch):
    monkeypatch.setattr(planning, "MOST_OBJECTS", 4)
    plans, planned = Plans(), []
    assert [doubled(plans, [n], key, planned) for n, key in enumerate("abaca")] == [
        [(0, 2 * n)] for n in range(5)
    ]
    assert planned == [*"abca"]
