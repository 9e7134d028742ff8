"""Actions that the data does not hold, such as a first campaign, with effects that are assumed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...bundle.bundle import Bundle
from ...bundle.naming import chance_of, label_of
from ...models.predictor import Predictions
from ...models.rows import Floats
from ...spec.errors import InputError, nearest
from ...spec.table import RESERVED
from .change import Change


@dataclass(frozen=True)
class Assumption:
    change: Change
    outcome: int | None = None  # the class whose probability it changes

    def of(self, predictions: Predictions, bundle: Bundle) -> Predictions:
        """What is expected with the action. The other classes keep their proportions."""
        if predictions.probabilities is None:
            assert predictions.low is not None and predictions.high is not None
            numbers = np.array([predictions.values, predictions.low, predictions.high])
            moved = self.change.of(numbers)
            values, low, high = np.where(numbers >= 0, moved.clip(0), moved)
            return replace(predictions, values=values, low=low, high=high)
        chances = self._chances(predictions.probabilities)
        threshold = bundle.served.threshold
        chosen = chances.argmax(axis=1) if threshold is None else chances[:, 1] >= threshold
        return replace(predictions, values=chosen.astype(float), probabilities=chances)

    def in_words(self, name: str, bundle: Bundle) -> str:
        target = bundle.target
        moved = label_of(bundle, target.column)
        if self.outcome is not None:
            moved = chance_of(bundle, target.classes[self.outcome])
        if self.change.is_percent:
            # Of a chance, a percentage alone is taken for percentage points.
            factor = 1 + self.change.amount / 100
            return f"{name} multiplies {moved} by {factor:.12g} ({self.change})"
        return f"{name} changes {moved} by {self.change}"

    def _chances(self, before: Floats) -> Floats:
        is_own = np.arange(before.shape[1]) == self.outcome
        own = self.change.of(before[:, is_own]).clip(0, 1)
        others = np.where(is_own, 0, before + 1e-300)
        return np.where(is_own, own, others / others.sum(axis=1, keepdims=True) * (1 - own))


def read_assumptions(
    bundle: Bundle, flags: Sequence[str], header: Sequence[str]
) -> dict[str, Assumption]:
    """From `NAME=-30%` or `NAME=+5`, and `NAME=-30%:CLASS`. `header` names the data's columns."""
    found: dict[str, Assumption] = {}
    columns = {name.casefold() for name in (*header, *bundle.manifest.dataset.formats)}
    for flag in flags:
        name, _, text = (part.strip() for part in flag.partition("="))
        amount, _, outcome = text.partition(":")
        if not name or not (change := Change.read(amount)):
            raise InputError(
                f"--assume takes a name and a signed effect, such as call=-30%, not {flag!r}."
            )
        if name.casefold() in columns:
            raise InputError(
                f"{name!r} is a column, and --assume is for an action that the data does not "
                "hold. Choose another name, or use --lever."
            )
        if re.match(f"(?i)prediction($|_)|probability_|{RESERVED}", name):
            raise InputError(f"The name {name!r} is kept for Stratafit's columns. Choose another.")
        if name.casefold() in map(str.casefold, found):
            raise InputError(f"{name!r} is named twice. Name it once.")
        if bundle.target.classes and not change.is_percent and abs(change.amount) > 1:
            raise InputError(f"A probability cannot change by {change}. Write {name}={change}%.")
        found[name] = Assumption(change, _outcome(bundle, flag, outcome.strip()))
    return found


def _outcome(bundle: Bundle, flag: str, named: str) -> int | None:
    target = bundle.target
    if named in target.classes:
        return target.classes.index(named)
    if named:
        raise InputError(
            f"{named!r} is no class of {target.column!r}. {nearest(named, target.classes)}"
        )
    if target.task == "multiclass":
        raise InputError(
            f"{target.column!r} has several classes. Name the one whose probability changes: "
            f"--assume {flag}:{target.classes[0]}"
        )
    return 1 if target.classes else None
