import pytest

from stratafit.spec.errors import InputError


@pytest.mark.parametrize(
    ("cells", "classes", "outcomes"),
    [
        (["Yes", "Yes", " YES", "No", "", "NA"], ["No", "Yes"], [1, 1, 1, 0, None, None]),
        (["True", "True", "False"], ["False", "True"], [1, 1, 0]),
        ([1, 1, 2], ["2", "1"], [1, 1, 0]),
        (["1.0", "1.0", "1", "0.0", "n/a"], ["0.0", "1.0"], [1, 1, 1, 0, None]),
        (["stay", "stay", "go", "N/A"], ["stay", "go"], [0, 0, 1, None]),
        (["NA", "EU", "EU", "None"], ["EU", "NA", "None"], [1, 0, 0, 2]),
        ([0, 1, 2, 2, ""], [], [0, 1, 2, 2, None]),
        (["$1,200", "$5", "$7.50"], [], [1200, 5, 7.5]),
        (["a", "a"], ["a"], [0, 0]),
        (["", ""], [], [None, None]),
    ],
)
def test_classes_and_outcomes(read, cells, classes, outcomes):
    found = read.target(cells)
    assert (found.dataset.target.classes, found["_sf_outcome"]) == (classes, outcomes)
    assert found.dataset.rows_used == len(outcomes) - outcomes.count(None)
    assert (None in outcomes) == any(alert.kind == "missing" for alert in found.dataset.alerts)


def test_small_numbers_are_a_count_unless_told_otherwise(read):
    assert read.target([1, 2, 10]).dataset.target.task == "regression"
    assert read.target([1, 2, 10], task="multiclass").dataset.target.classes == ["1", "2", "10"]
    assert read.text("class\n1\n2\n3\n", target="class").dataset.target.task == "multiclass"
    assert read.target([0, 1], task="regression").kinds["y"] == "number"


def test_the_positive_class(read):
    first = read.target(["go", "stay", "stay"])
    assert read.target(["go", "go", "stay"], stored=first).dataset.target.classes[1] == "go"
    assert read.target(["Yes", "No"], positive="no").dataset.target.classes == ["Yes", "No"]


def test_open_outcomes_are_read_but_not_used(read):
    found = read.target(["Won", "Open", "Lost"], outcomes=["won", "lost"], positive="Won")
    assert found["_sf_outcome"] == [1, None, 0]
    assert "1 row with 'Open'" in found.messages
    assert read.target(["Won", "Open"], outcomes=["Won", "Lost"]).dataset.target.classes == ["Won"]


@pytest.mark.parametrize(
    ("cells", "settings", "problem"),
    [
        ([f"c{i}" for i in range(101)], {}, "limit is 100"),
        ([i / 7 for i in range(2000)], {"task": "multiclass"}, "limit is 100"),
        (["a", "b"], {"task": "regression"}, "not numbers"),
        (["a", "b", "c"], {"task": "binary"}, "`outcomes`"),
        (["Won", "Lost"], {"positive": "Wonn"}, "Did you mean 'Won'"),
        (["Won", "Lost"], {"outcomes": ["Won", "Lots"]}, "Did you mean 'Lost'"),
    ],
)
def test_refusals(read, cells, settings, problem):
    with pytest.raises(InputError, match=problem):
        read.target(cells, **settings)
