import numpy as np
import pytest

from stratafit.models import folds
from stratafit.models.family import NUMBER_FAMILIES, default_family
from stratafit.models.glassbox.fit import split
from stratafit.models.glassbox.splines import Glassbox
from stratafit.models.groups import Groups
from stratafit.models.learner import UNLIMITED
from stratafit.models.metrics import classification
from stratafit.models.metrics.figures import measure_groups
from stratafit.models.metrics.grouped import Grouped
from stratafit.models.metrics.paired import Contrast, Paired
from stratafit.models.parts import Parts, gathered
from stratafit.models.predictor import Predictions
from stratafit.models.rows import Problem, Rows
from stratafit.models.segments.final_fits import Wanted, fit_in_parts
from stratafit.models.segments.pooling import correction_specs
from stratafit.models.segments.refit import refit
from stratafit.models.segments.routing import choose_segments
from stratafit.models.selection.leaderboard import run_leaderboard
from stratafit.spec.config import Config
from stratafit.spec.features import Feature

SIZE = 600
RANDOM = np.random.default_rng(0)
KEY = RANDOM.integers(200, size=SIZE).astype(np.uint64)
SEGMENT, WEIGHT = RANDOM.integers(-1, 4, SIZE, dtype=np.int32), RANDOM.uniform(1, 3, SIZE)
PLACES = [np.flatnonzero(part == KEY % 3) for part in range(4)]  # the last is empty


@pytest.mark.parametrize(
    "family",
    [*NUMBER_FAMILIES.values(), default_family("binary", 2), default_family("multiclass", 3)],
)
def test_figures_of_parts_are_those_of_the_whole(family, tmp_path, monkeypatch):
    random = np.random.default_rng(1)
    scores = random.normal(size=(SIZE, family.n_scores)).round(1)  # with ties
    y = random.integers(max(family.n_scores, 2), size=SIZE) + (family.task == "regression") + 0.0

    def grouped(at):
        groups = Groups.of(SEGMENT[at], 5, WEIGHT[at])
        return Grouped(Predictions.of(scores[at], family), y[at], groups)

    whole = measure_groups(Parts.whole(grouped(slice(None))), family, np.ones(5))
    monkeypatch.setattr(classification, "SORTED_ROWS", 100)
    parted = measure_groups(Parts.written(map(grouped, PLACES), tmp_path), family, np.ones(5))
    for found, expected in zip(parted, whole, strict=True):
        assert found.metrics == pytest.approx(expected.metrics)
        assert found.confusion == expected.confusion


def test_a_contrast_of_parts_is_that_of_the_whole_and_of_each_segment(tmp_path):
    rows = Rows(np.zeros((SIZE, 0)), weight=WEIGHT, segment=SEGMENT, key=KEY)
    paired = Paired("rmse", *np.random.default_rng(2).normal(size=(2, SIZE)) ** 2, rows)
    found = Contrast.of(Parts.written(map(paired.take, PLACES), tmp_path))

    assert dict(found.compare()) == pytest.approx(dict(paired.compare()))
    assert list(found.segments) == [0, 1, 2, 3]
    for code, own in found.segments.items():
        assert dict(own.compare()) == pytest.approx(dict(paired.take(code == SEGMENT).compare()))


def test_small_parts_are_joined_up_to_the_limit():
    parts = [Rows(np.full((size, 2), size), np.zeros(size)) for size in (3, 0, 4, 5, 9)]
    joined = [part.x[:, 1].tolist() for part in gathered(parts, 8)]
    assert joined == [[3] * 3 + [4] * 4, [5] * 5, [9] * 9]


def served(algorithm, family, segment_models, folder, monkeypatch):
    """The distance from the truth of a model of the first part, of all parts, and of one matrix."""
    random, size = np.random.default_rng(3), 8000
    x, segment = random.normal(size=(size, 2)), random.integers(8, size=size, dtype=np.int32)
    truth = 1 + np.sin(x[:, 0]) / 2 + (segment - 4) * (1 + x[:, 1] / 2) / 8
    y = truth + random.normal(size=size) if family == "normal" else random.poisson(np.exp(truth))
    rows = Rows(np.asfortranarray(x), y + 0.0, segment=segment)
    features = [Feature(name=name, kind="number", edges=[-1, 0, 1]) for name in "ab"]
    problem = Problem(features, "regression", distribution=NUMBER_FAMILIES[family])
    options = {"algorithm": [algorithm], "segment_by": "s", "segment_models": segment_models}
    config = Config(data="t.csv", target="y", **options)
    first = rows.take(slice(2000))
    selection = choose_segments(run_leaderboard(first, problem, config), first, problem, config)
    alone, whole = (refit(selection, one, problem) for one in (first, rows))
    monkeypatch.setattr(folds, "MOST_CELLS", 0)
    monkeypatch.setattr(folds, "FEWEST_ROWS", 1000)
    parts = Parts.written((rows.take(slice(at, at + 2000)) for at in range(0, size, 2000)), folder)
    models = alone, refit(selection, first, problem, parts=parts), whole
    return rows, models, [np.std(model.scores(rows)[:, 0] - truth) for model in models]


@pytest.mark.parametrize(
    ("algorithm", "family"), [("glm", "normal"), ("glassbox", "poisson"), ("boosting", "normal")]
)
def test_a_fit_in_parts_learns_from_all_of_them(algorithm, family, tmp_path, monkeypatch):
    rows, models, (alone, parted, whole) = served(algorithm, family, "best", tmp_path, monkeypatch)
    assert models[1].correction
    assert parted - whole < (alone - whole) / 2
    assert models[1].predict(rows).values.sum() == pytest.approx(rows.y.sum(), rel=0.02)


def test_an_own_model_is_fitted_on_its_whole_segment(tmp_path, monkeypatch):
    rows, (_, parted, whole), _ = served("glm", "normal", "own", tmp_path, monkeypatch)
    assert len(parted.own) == 8
    assert parted.scores(rows) == pytest.approx(whole.scores(rows))


@pytest.mark.parametrize("algorithm", [None, "glassbox"])
def test_small_groups_keep_their_effects_through_many_parts(algorithm):
    """The pooled correction learns them after an average, and the glass box as a column."""
    random, size, groups = np.random.default_rng(4), 50_000, 100
    group = random.integers(groups, size=size, dtype=np.int32)
    truth = random.normal(0, 0.1, groups)[group]
    rows = Rows(group[:, None] + 0.0, random.normal(truth), segment=group)
    levels = list(map(str, range(groups)))
    problem = Problem([Feature(name="group", kind="category", levels=levels)], "regression")
    specs, params = correction_specs(rows, problem, groups)[:1], None
    if algorithm:
        specs, params = [], Glassbox().search(*split(rows, 0), problem, UNLIMITED).params

    def error(count):
        def read():
            return ({"model": rows.take(slice(at, None, count))} for at in range(count))

        wanted = {"model": Wanted(algorithm, params, size)}
        fit, correction = fit_in_parts(wanted, read, problem, specs, map)["model"]
        scores = fit.model.scores(rows.x) + (correction.scores(rows) if correction else 0)
        return np.std(scores[:, 0] - truth)

    assert error(25) == pytest.approx(error(1), rel=0.1)
