"""From the feature recipe to a bundle of fitted, measured models."""

from dataclasses import dataclass

import pyarrow as pa

from ..advice.explain.drivers import Drivers, study_drivers
from ..advice.levers.support import keep_support_sample
from ..bundle.bundle import Bundle, Manifest
from ..expectations.contract import learn_contract
from ..features.matrix import problem_of
from ..features.training_rows import TrainingRows, holdout_sample, load_rows
from ..gate.quality import against_guessing, quality_alerts
from ..models.metrics import evaluation as measuring
from ..models.metrics.paired import Paired, loss_for, record_of
from ..models.predictor import Predictor
from ..models.rows import Problem
from ..models.segments import refit as refitting
from ..models.segments import routing
from ..models.selection import leaderboard
from ..runtime.cluster import spread_over
from ..spec.results import Evaluation
from .features import Prepared
from .step import Run, step


@dataclass(frozen=True)
class Matrix:
    rows: TrainingRows
    problem: Problem


@dataclass(frozen=True)
class Challenger:
    bundle: Bundle
    evaluation: Evaluation
    baseline: Paired  # the holdout model against always guessing, on the holdout
    holdout: pa.Table  # a sample of its typed rows
    drivers: Drivers


@step("Building the model matrix")
def load_matrix(run: Run, prepared: Prepared) -> Matrix:
    problem = problem_of(prepared.recipe, prepared.table.dataset.target, run.config)
    rows = load_rows(run.db, prepared.recipe, run.config)
    run.spill_tables()
    return Matrix(rows, problem)


@step("Training and comparing the algorithms", retry=True)
def train_candidates(run: Run, matrix: Matrix) -> leaderboard.Leaderboard:
    with spread_over(run.config.dask_address) as spread:
        return leaderboard.run_leaderboard(matrix.rows.training, matrix.problem, run.config, spread)


@step("Choosing a model for each segment", retry=True)
def train_segments(run: Run, matrix: Matrix, board: leaderboard.Leaderboard) -> refitting.Selection:
    with spread_over(run.config.dask_address) as spread:
        return routing.choose_segments(
            board, matrix.rows.training, matrix.problem, run.config, spread
        )


@step("Measuring on the holdout")
def evaluate(
    run: Run, prepared: Prepared, matrix: Matrix, selection: refitting.Selection
) -> Evaluation:
    rows, labels = matrix.rows, prepared.recipe.segment_labels
    return measuring.evaluate(selection, rows.training, rows.holdout, matrix.problem, labels)


@step("Refitting on all rows", retry=True)
def refit(run: Run, matrix: Matrix, selection: refitting.Selection) -> Predictor:
    with spread_over(run.config.dask_address) as spread:
        return refitting.refit(selection, matrix.rows.everything, matrix.problem, spread)


@step("Finding the drivers, and packing the model")
def build_bundle(
    run: Run,
    prepared: Prepared,
    matrix: Matrix,
    evaluation: Evaluation,
    models: dict[str, Predictor],
) -> Challenger:
    dataset, recipe = prepared.table.dataset, prepared.recipe
    loss = loss_for(dataset.target.task, run.config)
    baseline = against_guessing(loss, models["twin"], matrix.rows, matrix.problem.n_classes)
    manifest = Manifest(
        config=run.config,
        dataset=dataset,
        recipe=recipe,
        split=prepared.table.split,
        excluded=prepared.screening.excluded,
        algorithm=evaluation.algorithm,
        record=record_of(baseline),
    )
    bundle = Bundle(run.folder / "bundle", manifest, models=models)
    bundle.folder.mkdir()
    bundle.histories = prepared.histories
    holdout = holdout_sample(run.db, recipe)
    drivers = study_drivers(run.db, bundle, holdout)
    manifest.importance = drivers.importance
    manifest.contract = learn_contract(
        run.db, run.config, dataset, recipe, drivers.importance, prepared.screening, bundle.folder
    )
    keep_support_sample(run.db, bundle)
    bundle.save(run.db)
    run.alerts += quality_alerts(baseline, evaluation, drivers.importance)
    return Challenger(bundle, evaluation, baseline, holdout, drivers)
