"""Every metric, for one set of rows or for many groups of rows at once.

Inside, an undefined figure is NaN. `Figures` gives it as None, with its reason.
"""

import numpy as np

from ...spec.config import NUMBER_METRICS, Metric, Task
from ...spec.errors import InputError
from ...spec.results import Figures
from ..family import log_losses
from ..groups import Groups, Measured, ratio
from ..predictor import Predictions
from ..rows import Floats
from .classification import class_figures, confusions

DEFAULT_METRICS: dict[Task, Metric] = {"regression": "r2", "binary": "f1", "multiclass": "f1_macro"}
NO_COUNT = "the model has no count of parameters"
ONE_CLASS = "the rows hold one class only"
REASONS = {
    "r2": "the outcome has one value only",
    "rmsle": "an outcome or a prediction is negative",
    "aic": f"{NO_COUNT}, or it fits exactly",
    "residual_df": f"{NO_COUNT}, or it has more of them than there are rows",
    "precision": "no row was predicted to be positive",
    "recall": "no row is positive",
    "f1": "no row is positive or was predicted to be",
    "auc": ONE_CLASS,
    "gini": ONE_CLASS,
    "mcc": f"{ONE_CLASS}, or one class only was predicted",
}


def chosen_metric(metric: Metric | None, task: Task) -> Metric:
    if metric is None:
        return DEFAULT_METRICS[task]
    if (metric in NUMBER_METRICS) != (task == "regression") or (metric, task) == (
        "f1",
        "multiclass",
    ):
        raise InputError(
            f"The metric {metric!r} does not fit a {task} target. "
            f"Leave it out, or use one such as {DEFAULT_METRICS[task]!r}."
        )
    return metric


def row_losses(loss: str, y: Floats, predictions: Predictions) -> Floats:
    """Each row's squared error (`rmse`), absolute error (`mae`) or `log_loss`."""
    if loss == "log_loss":
        assert predictions.probabilities is not None
        return log_losses(predictions.probabilities, y)
    return np.abs(y - predictions.values) ** (1 if loss == "mae" else 2)


def measure(
    predictions: Predictions,
    y: Floats,
    task: Task,
    weight: Floats | None = None,
    degrees_of_freedom: float | None = None,
) -> Figures:
    dof = np.array([np.nan if degrees_of_freedom is None else degrees_of_freedom])
    groups = Groups.of(np.zeros(len(y), dtype=np.intp), 1, weight)
    return measure_groups(predictions, y, task, groups, dof)[0]


def measure_groups(
    predictions: Predictions,
    y: Floats,
    task: Task,
    groups: Groups,
    degrees_of_freedom: Floats,
    with_confusion: bool = True,
) -> list[Figures]:
    measured = figures_by_group(predictions, y, task, groups)
    measured |= _parameter_figures(measured, task, groups, degrees_of_freedom)
    figures = [_figures(metrics) for metrics in defined(measured)]
    if with_confusion and predictions.probabilities is not None:
        n_classes = predictions.probabilities.shape[1]
        matrices = confusions(predictions.values, y, n_classes, groups).tolist()
        for one, matrix in zip(figures, matrices, strict=True):
            one.confusion = matrix
    return figures


def figures_by_group(
    predictions: Predictions, y: Floats, task: Task, groups: Groups, with_auc: bool = True
) -> Measured:
    if task == "regression":
        measured = _number_figures(predictions, y, groups)
    else:
        measured = class_figures(predictions, y, task, groups, with_auc)
    return measured | {
        "mean_residual_deviance": ratio(measured["residual_deviance"], groups.total),
        "observations": groups.rows,
    }


def defined(measured: Measured) -> list[dict[str, float | None]]:
    """Each group's figures, with None for those that are undefined."""
    table = np.array(list(measured.values())).T
    cells = table.astype(object)
    cells[~np.isfinite(table)] = None
    return [dict(zip(measured, row, strict=True)) for row in cells.tolist()]


def _number_figures(predictions: Predictions, y: Floats, groups: Groups) -> Measured:
    predicted = predictions.values
    deviance = groups.sum((y - predicted) ** 2)
    null = groups.sum((y - np.nan_to_num(groups.mean(y))[groups.index]) ** 2)
    null[null <= 1e-24 * groups.sum(y**2)] = 0  # a constant's mean is a little off by rounding
    log_errors = (np.log1p(y.clip(0)) - np.log1p(predicted.clip(0))) ** 2
    negative = groups.sum((y < 0) | (predicted < 0)) > 0
    mse = ratio(deviance, groups.total)
    measured = {
        "r2": 1 - ratio(deviance, null),
        "rmse": np.sqrt(mse),
        "mse": mse,
        "mae": groups.mean(np.abs(y - predicted)),
        "rmsle": np.where(negative, np.nan, np.sqrt(groups.mean(log_errors))),
        "residual_deviance": deviance,
        "null_deviance": null,
    }
    if predictions.low is not None and predictions.high is not None:
        measured["coverage"] = groups.mean((predictions.low <= y) & (y <= predictions.high))
    return measured


def _parameter_figures(measured: Measured, task: Task, groups: Groups, dof: Floats) -> Measured:
    rows, misfit = groups.rows, measured["residual_deviance"]
    if task == "regression":  # -2 log-likelihood of a normal error whose variance is 1 / weight
        variance = ratio(misfit, rows)
        misfit = rows * (np.log(2 * np.pi * np.where(variance > 0, variance, np.nan)) + 1)
        log_weight = np.log(np.where(groups.weight > 0, groups.weight, 1))
        misfit -= np.bincount(groups.index, log_weight, groups.size)
    return {
        "aic": misfit + 2 * dof,
        "null_df": rows - 1,
        "residual_df": np.where(rows >= dof, rows - dof, np.nan),
    }


def _figures(metrics: dict[str, float | None]) -> Figures:
    if not metrics["observations"]:
        undefined = {name: "there are no rows" for name in metrics if name != "observations"}
        metrics |= dict.fromkeys(undefined)
    else:
        missing = [name for name, value in metrics.items() if value is None]
        undefined = {name: REASONS.get(name, "the numbers are too large") for name in missing}
    return Figures(metrics=metrics, undefined=undefined)
