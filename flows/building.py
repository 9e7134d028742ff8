"""From validated features to a challenger: the modelling half of a retrain."""

from ..tasks import training
from ..tasks.features import Prepared
from ..tasks.step import Run


def build_challenger(run: Run, prepared: Prepared) -> tuple[training.Matrix, training.Challenger]:
    matrix = training.load_matrix(run, prepared)
    leaderboard = training.train_candidates(run, matrix)
    selection = training.train_segments(run, matrix, leaderboard)
    evaluation = training.evaluate(run, prepared, matrix, selection)
    models = {"twin": selection.holdout_model, "served": training.refit(run, matrix, selection)}
    return matrix, training.build_bundle(run, prepared, matrix, evaluation, models)
