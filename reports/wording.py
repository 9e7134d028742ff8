"""Figures as text, and what each metric means in one line."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from ..models import algorithms

UNDEFINED = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"
LOWER_IS_BETTER = ("rmse", "mae", "mse", "rmsle", "rmsse", "wape", "deviance", "log_loss")


class Wording(NamedTuple):
    label: str
    meaning: str
    ranks: bool = True  # whether it tells a better model from a worse one


METRICS = {
    "r2": Wording("R²", "The share of the outcome's variation that is explained. 1 is perfect."),
    "rmse": Wording("RMSE", "The typical miss, with large misses counting extra. Lower is better."),
    "mae": Wording("MAE", "The average miss, in the outcome's units. Lower is better."),
    "mse": Wording("MSE", "The average squared miss. Lower is better."),
    "rmsle": Wording("RMSLE", "The typical miss relative to the outcome's size. Lower is better."),
    "deviance": Wording("Deviance", "The average misfit, on the family's scale. Lower is better."),
    "wape": Wording("WAPE", "All misses together, as a share of all outcomes. Lower is better."),
    "rmsse": Wording("RMSSE", "Each series' typical miss, over its usual step. Lower is better."),
    "bias": Wording("Bias", "How far the predicted total is above the true one. 0 is best.", False),
    "coverage": Wording("Coverage", "The share of outcomes inside the 90% interval.", False),
    "auc": Wording("AUC", "How well rows are ranked. 0.5 is a coin toss, and 1 is perfect."),
    "f1": Wording("F1", "Precision and recall in one figure. 1 is perfect."),
    "accuracy": Wording("Accuracy", "The share of rows that are given the right class."),
    "precision": Wording("Precision", "Of the rows flagged as a class, the share that really are."),
    "recall": Wording("Recall", "Of the rows that really are a class, the share that is found."),
    "log_loss": Wording("Log loss", "How far the chances are from what happened. Lower is better."),
    "f1_macro": Wording("Macro F1", "Precision and recall in one figure; classes count equally."),
    "f1_weighted": Wording("Weighted F1", "F1 averaged over the classes; large ones count more."),
    "f1_micro": Wording("Micro F1", "F1 over all rows at once, which equals accuracy.", False),
    "mcc": Wording("MCC", "How well predicted and actual classes agree. 0 is chance, 1 perfect."),
    "gini": Wording("Gini", "AUC rescaled, so that 0 is a coin toss and 1 is perfect."),
    "mean_residual_deviance": Wording("Mean deviance", "The misfit that is left, per row.", False),
    "residual_deviance": Wording("Residual deviance", "The misfit that is left, in all.", False),
    "null_deviance": Wording("Null deviance", "The misfit of always guessing the average.", False),
    "aic": Wording("AIC", "Misfit plus a charge for each parameter. Lower is better.", False),
    "null_df": Wording("Null DF", "Degrees of freedom: the rows, less one.", False),
    "residual_df": Wording("Residual DF", "Degrees of freedom: rows less parameters.", False),
    "observations": Wording("Rows", "The rows on which these figures were measured.", False),
}

ALGORITHMS = {name: traits.label for name, traits in algorithms.ALGORITHMS.items()}
ALGORITHMS |= {
    "baseline": "Guessing",
    "last_value": "The last value",
    "recent_mean": "The recent mean",
    "same_season": "The same season before",
    "long_season": "The same time a longer season before",
}


def metrics_in(figures: Mapping[str, float | None], first: str) -> list[str]:
    return sorted((name for name in METRICS if name in figures), key=lambda name: name != first)


def number(value: float | None) -> str:
    """Three or four significant digits, but the whole of the whole part."""
    if value is None or not math.isfinite(value):
        return UNDEFINED
    size = abs(value)
    if 1000 <= size < 1e15 or size == round(size) < 1000:
        return f"{round(value):,}".replace("-", MINUS)
    return f"{value:#.{3 if size < 1 else 4}g}".rstrip(".").replace("-", MINUS)


def metric_text(metric: str, value: float | None) -> str:
    if metric == "wape":
        return percent(value)
    return percent(value, "+") if metric == "bias" else number(value)


def cell_value(value: float) -> str:
    """A number from the user's table, such as a year or a price, as it might be written there."""
    return f"{round(value) if abs(value) >= 1e3 else float(f'{value:.4g}'):.15g}"


def rough(share: float | None) -> str:
    """In whole percent, unless that would read as none or all."""
    return f"{share:.0%}" if share is not None and 0.02 <= share <= 0.98 else percent(share)


def percent(share: float | None, sign: str = "") -> str:
    if share is None or not math.isfinite(share):
        return UNDEFINED
    return f"{share:{sign}z,.1%}".replace("-", MINUS)


def listed(names: list[str], most: int = 3) -> str:
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
