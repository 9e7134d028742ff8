import pytest

from stratafit.models.algorithms import ALGORITHMS, BLEND, learners_for
from stratafit.models.learner import Learner
from stratafit.spec import config


def test_the_table_and_the_configuration_name_the_same_algorithms_in_the_same_order():
    assert tuple(ALGORITHMS) == config.ALGORITHMS


def test_every_algorithm_but_the_blend_has_a_learner():
    for name in ALGORITHMS.keys() - {BLEND}:
        assert isinstance(ALGORITHMS[name].learner, Learner)


def test_an_unknown_algorithm_is_an_error():
    with pytest.raises(KeyError, match="xgboost"):
        learners_for(["xgboost"])


def test_a_blend_gets_two_members_at_least():
    assert learners_for([BLEND]) == ["boosting", "glassbox"]
    assert learners_for(["glm", "forest", BLEND]) == ["forest", "glm"]
