"""Every metric, for one set of rows or for many groups of rows at once.

Inside, an undefined figure is NaN. `Figures` gives it as None, with its reason.
"""

import numpy as np

from ...spec.config import NUMBER_METRICS, Loss, Metric, Task
from ...spec.errors import InputError
from ...spec.results import Figures
from ..family import Family, Numeric, log_losses, number_losses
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
    "bias": "the outcomes do not add up to more than zero",
    "aic": f"{NO_COUNT}, or it fits exactly",
    "residual_df": f"{NO_COUNT}, or it has more of them than there are rows",
    "precision": "no row was predicted to be positive",
    "recall": "no row is positive",
    "f1": "no row is positive or was predicted to be",
    "auc": ONE_CLASS,
    "gini": ONE_CLASS,
    "mcc": f"{ONE_CLASS}, or one class only was predicted",
}


def chosen_metric(metric: Metric | None, family: Family) -> Metric:
    task = family.task
    if metric is None:
        return "deviance" if task == "regression" and not family.linear else DEFAULT_METRICS[task]
    if (metric in NUMBER_METRICS) != (task == "regression") or (metric, task) == (
        "f1",
        "multiclass",
    ):
        raise InputError(
            f"The metric {metric!r} does not fit a {task} target. "
            f"Leave it out, or use one such as {DEFAULT_METRICS[task]!r}."
        )
    return metric


def row_losses(loss: Loss, y: Floats, predictions: Predictions) -> Floats:
    if loss == "log_loss":
        assert predictions.probabilities is not None
        return log_losses(predictions.probabilities, y)
    return number_losses(loss, y, predictions.values)


def measure(
    predictions: Predictions,
    y: Floats,
    family: Family,
    weight: Floats | None = None,
    degrees_of_freedom: float | None = None,
) -> Figures:
    dof = np.array([np.nan if degrees_of_freedom is None else degrees_of_freedom])
    groups = Groups.of(np.zeros(len(y), dtype=np.intp), 1, weight)
    return measure_groups(predictions, y, family, groups, dof)[0]


def measure_groups(
    predictions: Predictions,
    y: Floats,
    family: Family,
    groups: Groups,
    degrees_of_freedom: Floats,
    with_confusion: bool = True,
) -> list[Figures]:
    measured = figures_by_group(predictions, y, family, groups)
    measured |= _parameter_figures(measured, y, family, groups, degrees_of_freedom)
    figures = [_figures(metrics) for metrics in defined(measured)]
    if with_confusion and predictions.probabilities is not None:
        n_classes = predictions.probabilities.shape[1]
        matrices = confusions(predictions.values, y, n_classes, groups).tolist()
        for one, matrix in zip(figures, matrices, strict=True):
            one.confusion = matrix
    return figures


def figures_by_group(
    predictions: Predictions, y: Floats, family: Family, groups: Groups, with_auc: bool = True
) -> Measured:
    if isinstance(family, Numeric):
        measured = _number_figures(predictions, y, family, groups)
    else:
        measured = class_figures(predictions, y, family.task, groups, with_auc)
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


def _number_figures(
    predictions: Predictions, y: Floats, family: Numeric, groups: Groups
) -> Measured:
    predicted = predictions.values
    squares = groups.sum((y - predicted) ** 2)
    spread = groups.sum((y - np.nan_to_num(groups.mean(y))[groups.index]) ** 2)
    spread[spread <= 1e-24 * groups.sum(y**2)] = 0  # a constant's mean is a little off by rounding
    deviance, null = squares, spread
    if not family.linear:
        exposure = np.ones(len(y)) if predictions.exposure is None else predictions.exposure
        average = np.nan_to_num(ratio(groups.sum(y), groups.sum(exposure)))[groups.index] * exposure
        deviance, null = (
            groups.sum(family.losses(family.link(mean)[:, None], y))
            for mean in (predicted, average)
        )
    log_errors = number_losses("rmsle", y, predicted)
    negative = groups.sum((y < 0) | (predicted < 0)) > 0
    mse = ratio(squares, groups.total)
    measured = {
        "r2": 1 - ratio(squares, spread),
        "rmse": np.sqrt(mse),
        "mse": mse,
        "mae": groups.mean(np.abs(y - predicted)),
        "rmsle": np.where(negative, np.nan, np.sqrt(groups.mean(log_errors))),
        "deviance": ratio(deviance, groups.total),
        "bias": ratio(groups.sum(predicted), groups.sum(y)) - 1,
        "residual_deviance": deviance,
        "null_deviance": null,
    }
    if predictions.low is not None and predictions.high is not None:
        measured["coverage"] = groups.mean((predictions.low <= y) & (y <= predictions.high))
    return measured


def _parameter_figures(
    measured: Measured, y: Floats, family: Family, groups: Groups, dof: Floats
) -> Measured:
    rows, misfit = groups.rows, measured["residual_deviance"]
    if isinstance(family, Numeric):  # -2 log-likelihood, with a row's dispersion over its weight
        estimated = ratio(np.where(misfit > 0, misfit, np.nan), rows)
        dispersion = np.ones(groups.size) if family.known_dispersion else estimated
        counted = groups.weight > 0
        own = dispersion[groups.index] / np.where(counted, groups.weight, 1)
        saturated = np.where(counted, family.saturated_misfit(y, own), 0)
        misfit = misfit / dispersion + np.bincount(groups.index, saturated, groups.size)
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
