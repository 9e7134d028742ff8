"""A model's standing on its holdout: what is suspicious about it."""

from ..models.metrics.paired import describe
from ..spec.results import Evaluation
from ..spec.table import Alert
from .baseline import Baseline
from .verdict import has_skill

TOO_GOOD = 0.999
NOTABLE_BIAS = 0.01
NAMED = 5  # segments in one alert


def quality_alerts(
    baseline: Baseline, evaluation: Evaluation, importance: dict[str, float]
) -> list[Alert]:
    found = [*_skill_alerts(baseline, evaluation, importance), *_missed_segments(evaluation)]
    bias = evaluation.metrics.get("bias")
    if evaluation.metric == "mae" and bias is not None and abs(bias) >= NOTABLE_BIAS:
        message = (
            "By MAE, the model predicts the typical row, not the average: its holdout predictions "
            f"add up to {1 + bias:.0%} of the true total. For totals, leave out `metric`."
        )
        found.append(Alert(kind="quality", columns=[], message=message))
    return found


def _missed_segments(evaluation: Evaluation) -> list[Alert]:
    missed = [
        f"{segment.value!r} ({sum(segment.confusion[1]):,} missed)"
        for segment in evaluation.segments
        if evaluation.threshold is not None and segment.confusion
        if segment.metrics.get("recall") == 0
    ]
    named = ", ".join(missed[:NAMED]) + f" and {len(missed) - NAMED:,} more" * (len(missed) > NAMED)
    message = (
        f"Recall is 0 in {named}: no positive holdout row there reaches the threshold. Rank those "
        "rows by their probability, or lower the threshold with `costs`."
    )
    return [Alert(kind="quality", columns=[], message=message)] * bool(missed)


def _skill_alerts(
    baseline: Baseline, evaluation: Evaluation, importance: dict[str, float]
) -> list[Alert]:
    skill = baseline.contrast.compare()
    if not has_skill(skill, evaluation):
        message = (
            f"The model is no better than the baseline, {baseline.name} "
            f"({describe(skill)}). Add rows, or columns that bear on the target."
        )
        return [Alert(kind="quality", columns=[], message=message)]
    name, key = ("R²", "r2") if "r2" in evaluation.metrics else ("AUC", "auc")
    if (figure := evaluation.metrics.get(key) or 0) < TOO_GOOD:
        return []
    drivers = list(importance)[:3]
    message = (
        f"The model is too good to be true ({name} {figure:.4f} on the holdout). Check that "
        f"{', '.join(map(repr, drivers))} are known before the outcome, and `ignore` what is not."
    )
    return [Alert(kind="leakage", columns=drivers, message=message)]
