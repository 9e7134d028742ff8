"""The report's first screen: the verdict and the main figures, in plain words."""

from ..advice.explain.drivers import Drivers
from ..spec.results import TrainResult
from .findings import multiplies
from .wording import listed, number, percent

MAIN_METRICS = {
    "regression": ("r2", "rmse", "mae", "coverage"),
    "binary": ("auc", "f1", "precision", "recall"),
    "multiclass": ("f1_macro", "accuracy", "auc", "log_loss"),
}
MULTIPLIED_METRICS = ("deviance", "bias", "mae", "coverage")


def main_metrics(result: TrainResult) -> list[str]:
    """Four, of which the first chose the winner."""
    usual = MULTIPLIED_METRICS if multiplies(result) else MAIN_METRICS[result.task]
    names = dict.fromkeys([result.metric, *["bias"] * (result.metric == "mae"), *usual])
    return [name for name in names if name in result.metrics][:4]


def story(result: TrainResult, drivers: Drivers) -> str:
    clear = [effect.column for effect in drivers.effects if effect.is_clear][:3]
    leaning = f" It leans most on {listed(clear)}." if clear else ""
    return _skill(result) + leaning


def standing(result: TrainResult) -> tuple[str, str, str]:
    """Its status, that status's colour, and the headline."""
    version, champion = f"Version {result.version}", result.verdict.champion
    if result.promoted:
        replaced = f", in place of version {champion}" if champion else ""
        return "Promoted", "good", f"{version} passed its checks and went live{replaced}."
    live = f"Version {champion} stays live." if champion else "No version is live."
    if result.verdict.promote:
        return "Not live yet", "", f"{version} passed its checks, but has not gone live."
    return "Not promoted", "warm", f"{version} was held back. {live}"


def _skill(result: TrainResult) -> str:
    own, guess, target = result.metrics, result.baseline.metrics, result.target
    same = (
        f"the same rate for each unit of {result.exposure}"
        if result.exposure
        else "the same number"
    )
    deviance, guessed = own.get("deviance"), guess.get("deviance")
    # Where most outcomes are zero, even a perfect model's average miss is about that of guessing.
    if multiplies(result) and result.metric != "mae" and deviance is not None and guessed:
        change = deviance / guessed - 1
        return (
            f"On rows it had never seen, its misfit to {target} (the deviance) is "
            f"{percent(abs(change))} {'lower' if change < 0 else 'higher'} than that of always "
            f"guessing {same}."
        )
    if result.task == "regression":
        return (
            f"On rows it had never seen, it misses {target} by {number(own.get('mae'))} on "
            f"average. Always guessing {same} misses by {number(guess.get('mae'))}."
        )
    if result.task == "binary" and own.get("precision") and own.get("recall"):
        return (
            f"On rows it had never seen, it finds {percent(own['recall'])} of those where {target} "
            f"is {result.classes[1]}, and {percent(own['precision'])} of those it flags are right."
        )
    return (
        f"On rows it had never seen, it gets {target} right {percent(own.get('accuracy'))} of the "
        f"time. Always guessing the same class gets {percent(guess.get('accuracy'))}."
    )
