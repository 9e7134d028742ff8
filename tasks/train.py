"""From the feature recipe to a bundle of fitted, measured models."""

import tempfile
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from pathlib import Path

import pyarrow as pa

from ..advice.explain.combinations import combination_gains
from ..advice.explain.drivers import Drivers, study_drivers
from ..advice.explain.probe import Probe
from ..advice.explain.segments import with_drivers
from ..advice.levers.support import keep_support_sample
from ..bundle.bundle import HOLDOUT_MODEL, SERVED, Bundle
from ..bundle.manifest import Manifest
from ..expectations.contract.retrain import learn_contract
from ..features.encoder import training_matrix
from ..features.matrix import problem_of
from ..features.recipe import Recipe
from ..features.sources.entities import naming_features, without_entity
from ..features.sources.text import without_words
from ..features.training_rows import Tested, TrainingRows, holdout_sample, load_parts
from ..gate.baseline import Baseline, against_guessing
from ..gate.quality import quality_alerts
from ..models.folds import part_limit
from ..models.metrics.evaluation import Sides, evaluate
from ..models.parts import Parts
from ..models.predictor import Predictor
from ..models.rows import Problem, Rows
from ..models.segments.newcomers import measure_newcomers, serve_newcomers
from ..models.segments.refit import Selection, refit
from ..models.segments.routing import choose_segments
from ..models.selection.leaderboard import Leaderboard, run_leaderboard
from ..models.selection.level import with_backtested_level
from ..runtime.cluster import Cluster
from ..spec.config import Config
from ..spec.results import Evaluation
from ..spec.table import Alert
from ..sql.engine import spill
from .features import Features
from .step import step


@dataclass(frozen=True)
class Matrix:
    rows: TrainingRows  # all, or else the sample on which the choices are made
    parts: Parts[TrainingRows]  # all
    problem: Problem
    config: Config

    def side(self, name: str) -> Parts[Rows]:
        return self.parts.map(attrgetter(name))


@dataclass(frozen=True)
class Challenger:
    features: Features
    rows: Parts[Tested]
    bundle: Bundle
    evaluation: Evaluation
    baseline: Baseline
    holdout: pa.Table  # a sample of its typed rows
    drivers: Drivers

    @property
    def alerts(self) -> list[Alert]:
        return quality_alerts(self.baseline, self.evaluation, self.bundle.manifest.importance)


def train(features: Features, folder: Path) -> Challenger:
    cluster = Cluster(features.labelled.config.dask_address)
    matrix = load_matrix(features)
    selection = train_segments(matrix, train_candidates(matrix, cluster), cluster)
    served = refit_on_all_rows(matrix, selection, cluster)
    if features.recipe.entity:
        if found := train_for_newcomers(features.recipe, matrix, selection, served, cluster):
            selection, served = found
        else:
            features = replace(features, recipe=without_entity(features.recipe))
    return build_bundle(features, matrix, selection, served, folder)


@step("Building the model matrix")
def load_matrix(features: Features) -> Matrix:
    labelled, recipe, config = features.labelled, features.recipe, features.labelled.config
    problem = problem_of(recipe, labelled.dataset.target, config.seed)
    matrix, size = training_matrix(recipe, labelled.rows), labelled.rows.count()
    rows, parts = load_parts(matrix, recipe, config, size, part_limit(problem))
    spill(labelled.rows.db)
    return Matrix(rows, parts, problem, config)


@step("Training and comparing the algorithms")
def train_candidates(matrix: Matrix, cluster: Cluster) -> Leaderboard:
    with cluster.connected() as spread:
        return run_leaderboard(matrix.rows.training, matrix.problem, matrix.config, spread)


@step("Choosing a model for each segment")
def train_segments(matrix: Matrix, board: Leaderboard, cluster: Cluster) -> Selection:
    rows, parts = matrix.rows.training, matrix.side("training")
    with cluster.connected() as spread:
        return choose_segments(board, rows, matrix.problem, matrix.config, spread, parts)


@step("Refitting on all rows")
def refit_on_all_rows(matrix: Matrix, selection: Selection, cluster: Cluster) -> Predictor:
    rows, parts = matrix.rows.everything, matrix.side("everything")
    with cluster.connected() as spread:
        return refit(selection, rows, matrix.problem, spread, parts)


@step("Training for newcomers")
def train_for_newcomers(
    recipe: Recipe, matrix: Matrix, selection: Selection, served: Predictor, cluster: Cluster
) -> tuple[Selection, Predictor] | None:
    rows = (matrix.rows.training, matrix.rows.holdout, matrix.rows.everything)
    naming = naming_features(recipe)
    with cluster.connected() as spread:
        return serve_newcomers(
            selection, served, rows, naming, matrix.problem, matrix.config, spread
        )


@step("Measuring on the holdout, and packing the model")
def build_bundle(
    features: Features, matrix: Matrix, selection: Selection, served: Predictor, folder: Path
) -> Challenger:
    labelled, recipe, rows = features.labelled, features.recipe, matrix.rows
    problem, holdout_model = matrix.problem, selection.holdout_model
    holdout_model = with_backtested_level(
        holdout_model, rows.training, rows.holdout, rows.everything, problem
    )
    selection = replace(selection, holdout_model=holdout_model)
    tested = matrix.parts.kept(partial(Tested.of, holdout_model))
    scored = tested.map(attrgetter("rows", "predictions"))
    sides = Sides(rows.training, rows.holdout, matrix.side("training"), scored)
    evaluation = evaluate(selection, sides, problem, recipe.segment_labels)
    if entity := labelled.split.entity:
        evaluation.newcomers = measure_newcomers(entity, selection, rows.training, rows.holdout)
    loss = problem.family.loss_for(labelled.config.metric)
    baseline = against_guessing(loss, rows, matrix.parts, tested, problem)
    manifest = Manifest(
        config=labelled.config.model_dump(mode="json"),
        dataset=labelled.dataset,
        recipe=recipe,
        split=labelled.split,
        excluded=labelled.excluded,
        algorithm=evaluation.algorithm,
        record=baseline.record,
        best=features.review.best,
        decaying=features.review.decaying,
    )
    folder = Path(tempfile.mkdtemp(dir=folder), "bundle")
    folder.mkdir()
    bundle = Bundle(folder, manifest, models={HOLDOUT_MODEL: holdout_model, SERVED: served})
    holdout = holdout_sample(labelled.rows, recipe)
    drivers = study_drivers(labelled.rows.db, bundle, holdout)
    manifest.importance = drivers.importance
    probe = Probe(labelled.rows.db, bundle)
    evaluation.segments = with_drivers(evaluation.segments, probe, labelled.rows, rows)
    evaluation.combination_gains = combination_gains(probe, rows.holdout)
    manifest.contract = learn_contract(
        labelled, recipe, drivers.importance, features.screening, folder
    )
    keep_support_sample(without_words(labelled.rows, recipe), bundle)
    bundle.save(labelled.rows, labelled.revisions)
    return Challenger(features, tested, bundle, evaluation, baseline, holdout, drivers)
