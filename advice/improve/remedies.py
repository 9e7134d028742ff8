"""Which remedies to recommend.

Each is tried alone, with the learner that leads now. Those that help are then added one by one,
with all of the algorithms competing as in `train`, and stay only if they still add something.
"""

import logging
from collections.abc import Callable

import numpy as np

from ...models.folds import fittable
from ...spec.config import Config, Loss
from ...spec.config_edit import amended
from ...spec.errors import StratafitError
from ...spec.results import Comparison, Remedy
from .experiments import Experiment, Experiments
from .proposals import Proposal

RISK = 0.025  # that any useless remedy passes its experiment; they share it
CONFIRMING_RISK = 0.05
SMALLEST_GAIN = 0.01
MOST_CONFIRMED = 3

log = logging.getLogger("stratafit")


def try_each(experiments: Experiments, proposals: list[Proposal]) -> list[Remedy]:
    """The largest gain first. `recommended` is so far only by the remedy's own experiment."""
    config = experiments.source.config
    before, tried = experiments.quickly(config), []
    for proposal in proposals:
        log.info("Trying: %s", proposal.description)
        # A change of metric moves the MAE too, and must not pass for the remedy's doing.
        changed = amended(config, proposal.settings).model_copy(update={"metric": config.metric})
        if after := _if_allowed(experiments.quickly, changed, experiments):
            tried.append(_remedy(proposal, before, after, config, RISK / len(proposals)))
    if any(remedy.recommended and remedy.columns == [config.target] for remedy in tried):
        for remedy in tried:
            if not remedy.recommended and remedy.columns != [config.target]:
                remedy.note = "Wrong outcomes may hide its effect."
    return sorted(tried, key=lambda remedy: -remedy.gain)


def confirm(experiments: Experiments, tried: list[Remedy]) -> Comparison | None:
    """Withdraws the recommendations that add nothing, and gives the joint gain of the rest."""
    config = experiments.source.config
    start = current = experiments.start
    # Wrong outcomes go first: until they are out, they drown every other gain.
    hopeful = [remedy for remedy in tried if remedy.recommended]
    hopeful.sort(key=lambda remedy: remedy.columns != [config.target])
    loss = start.problem.family.loss_for(config.metric)
    for rank, remedy in enumerate(hopeful):
        remedy.recommended = False
        if rank >= MOST_CONFIRMED:
            remedy.note = "Helps alone. Run `improve` again once the others are applied."
            continue
        log.info("Confirming: %s", remedy.description)
        changed = amended(config, remedy.settings)
        judged_by: Loss = "mae" if remedy.kind == "outliers" else loss
        after = _if_allowed(experiments.in_full, changed, experiments)
        if not after or not _helps(current, after, judged_by, CONFIRMING_RISK):
            others = "all the algorithms compete" if current is start else "others are applied"
            remedy.note = f"Helps alone, but adds nothing once {others}."
        elif experiments.against_guessing(after, judged_by).compare().high >= 0:
            remedy.note = "Even with it, the model is no better than guessing."
        else:
            remedy.recommended, config, current, loss = True, changed, after, judged_by
    return None if current is start else current.against(start, loss).compare()


def advice_on(remedy: Remedy) -> tuple[str, str]:
    """What became of it, and whether that is "good", "bad" or neither."""
    if remedy.applied or remedy.recommended:
        return "Applied" if remedy.applied else "Recommended", "good"
    if remedy.high < 0:
        return ("Harmful", "bad") if remedy.low <= -SMALLEST_GAIN else ("Slightly worse", "")
    return "Not recommended" if remedy.low > 0 else "No clear gain", ""


def _if_allowed(
    measure: Callable[[Config], Experiment], config: Config, experiments: Experiments
) -> Experiment | None:
    """None for settings that `train` would refuse, such as a combination with a dropped column."""
    try:
        return measure(config.resolved(experiments.source.dataset.formats))
    except StratafitError as error:
        log.info("Passed over: %s", error)
        return None


def _remedy(
    proposal: Proposal, before: Experiment, after: Experiment, config: Config, risk: float
) -> Remedy:
    loss = "mae" if proposal.kind == "outliers" else before.problem.family.loss_for(config.metric)
    found = after.against(before, loss).compare(risk)
    remedy = Remedy(
        **vars(proposal),
        loss=loss,
        gain=-found.change,
        low=-found.high,
        high=-found.low,
        recommended=_helps(before, after, loss, risk),
    )
    if proposal.kind == "outliers":
        remedy.shift = float((before.scores - after.scores)[_ordinary(after)].mean())
        way = "up" if remedy.shift > 0 else "down"
        remedy.note = f"The outliers pushed ordinary predictions {way} by {abs(remedy.shift):.3g}."
    elif proposal.kind == "drop" and not remedy.recommended and found.high < SMALLEST_GAIN:
        remedy.note = "Harmless: the model is as good without."
    return remedy


def _helps(before: Experiment, after: Experiment, loss: Loss, risk: float) -> bool:
    """Beyond chance, and by enough to matter beside the error on an ordinary row."""
    paired = after.against(before, loss)
    found = paired.compare(risk)
    usual = paired.take(_ordinary(after)).compare().champion
    return found.high < 0 and found.champion - found.challenger >= SMALLEST_GAIN * usual


def _ordinary(measured: Experiment) -> np.ndarray:
    """The validation rows that pass the filters; all of them, if none does."""
    passing = fittable(measured.rows)
    return passing if passing.any() else ~passing
