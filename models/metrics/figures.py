"""Every metric, for one set of rows or for many groups of rows at once.

Inside, an undefined figure is NaN. `Figures` gives it as None, with its reason.
"""

import numpy as np

from ...spec.config import NUMBER_METRICS, Loss, Metric, Task
from ...spec.errors import InputError
from ...spec.results import Figures
from ..family import Family, Numeric, log_losses, number_losses
from ..groups import Groups, Measured, ratio
from ..parts import Parts, totals
from ..predictor import Predictions
from ..rows import Floats
from .classification import class_figures, confusions
from .grouped import Grouped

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
    return measure_groups(Parts.whole(Grouped(predictions, y, groups)), family, dof)[0]


def measure_groups(
    parts: Parts[Grouped], family: Family, degrees_of_freedom: Floats, with_confusion: bool = True
) -> list[Figures]:
    measured = figures_by_group(parts, family)
    measured |= _parameter_figures(measured, parts, family, degrees_of_freedom)
    figures = [_figures(metrics) for metrics in defined(measured)]
    if with_confusion and not isinstance(family, Numeric):
        n_classes = max(family.n_scores, 2)
        matrices = sum(confusions(p.values, y, n_classes, groups) for p, y, groups in parts)
        for one, matrix in zip(figures, np.asarray(matrices).tolist(), strict=True):
            one.confusion = matrix
    return figures


def figures_by_group(parts: Parts[Grouped], family: Family, with_auc: bool = True) -> Measured:
    sizes = totals({"total": part.groups.total, "rows": part.groups.rows} for part in parts)
    if isinstance(family, Numeric):
        measured = _number_figures(parts, family, sizes["total"])
    else:
        measured = class_figures(parts, family.task, with_auc)
    return measured | {
        "mean_residual_deviance": ratio(measured["residual_deviance"], sizes["total"]),
        "observations": sizes["rows"],
    }


def defined(measured: Measured) -> list[dict[str, float | None]]:
    """Each group's figures, with None for those that are undefined."""
    table = np.array(list(measured.values())).T
    cells = table.astype(object)
    cells[~np.isfinite(table)] = None
    return [dict(zip(measured, row, strict=True)) for row in cells.tolist()]


def _number_figures(parts: Parts[Grouped], family: Numeric, total: Floats) -> Measured:
    sums = totals(_number_sums(*part) for part in parts)
    mean, rate = (np.nan_to_num(ratio(sums["y"], of)) for of in (total, sums["exposure"]))
    sums |= totals(_deviations(part, family, mean, rate) for part in parts)
    squares, spread = sums["squares"], sums["spread"]
    # A constant's mean is a little off by rounding.
    spread = np.where(spread <= 1e-24 * sums["y_squared"], 0, spread)
    deviance, null = (squares, spread) if family.linear else (sums["deviance"], sums["null"])
    mse = ratio(squares, total)
    measured = {
        "r2": 1 - ratio(squares, spread),
        "rmse": np.sqrt(mse),
        "mse": mse,
        "mae": ratio(sums["misses"], total),
        "rmsle": np.where(sums["negative"] > 0, np.nan, np.sqrt(ratio(sums["log_errors"], total))),
        "deviance": ratio(deviance, total),
        "bias": ratio(sums["predicted"], sums["y"]) - 1,
        "residual_deviance": deviance,
        "null_deviance": null,
    }
    if "covered" in sums:
        measured["coverage"] = ratio(sums["covered"], total)
    return measured


def _number_sums(predictions: Predictions, y: Floats, groups: Groups) -> Measured:
    predicted = predictions.values
    by_row = {
        "y": y,
        "y_squared": y**2,
        "predicted": predicted,
        "exposure": _exposure(predictions),
        "squares": (y - predicted) ** 2,
        "misses": np.abs(y - predicted),
        "log_errors": number_losses("rmsle", y, predicted),
        "negative": (y < 0) | (predicted < 0),
    }
    if predictions.low is not None and predictions.high is not None:
        by_row["covered"] = (predictions.low <= y) & (y <= predictions.high)
    return {name: groups.sum(values) for name, values in by_row.items()}


def _deviations(part: Grouped, family: Numeric, mean: Floats, rate: Floats) -> Measured:
    """From each group's `mean`, and its `rate` for each unit of exposure."""
    predictions, y, groups = part
    sums = {"spread": groups.sum((y - mean[groups.index]) ** 2)}
    if not family.linear:
        means = {
            "deviance": predictions.values,
            "null": rate[groups.index] * _exposure(predictions),
        }
        for name, values in means.items():
            sums[name] = groups.sum(family.losses(family.link(values)[:, None], y))
    return sums


def _exposure(predictions: Predictions) -> Floats:
    exposure = predictions.exposure
    return np.ones(len(predictions.values)) if exposure is None else exposure


def _parameter_figures(
    measured: Measured, parts: Parts[Grouped], family: Family, dof: Floats
) -> Measured:
    rows, misfit = measured["observations"], measured["residual_deviance"]
    if isinstance(family, Numeric):  # -2 log-likelihood, with a row's dispersion over its weight
        estimated = ratio(np.where(misfit > 0, misfit, np.nan), rows)
        dispersion = np.ones(len(rows)) if family.known_dispersion else estimated
        misfit = misfit / dispersion
        for _, y, groups in parts:
            counted = groups.weight > 0
            own = dispersion[groups.index] / np.where(counted, groups.weight, 1)
            saturated = np.where(counted, family.saturated_misfit(y, own), 0)
            misfit += np.bincount(groups.index, saturated, groups.size)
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
