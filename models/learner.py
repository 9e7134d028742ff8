"""What an algorithm implements. All fit a `Model`, which explains and stores itself."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from .model import Model
from .rows import Floats, Problem, Rows


@dataclass(frozen=True)
class Fit:
    model: Model
    params: Any  # what the search found. They hold no fitted effect, so they suit other rows too.
    summary: dict[str, Any]  # for the leaderboard
    degrees_of_freedom: float = math.nan  # trees have no such count
    effort: float = 1.0  # of a refit, against the algorithm's usual one
    # With the rows' offset, where fitting gave them for free.
    training_scores: Floats | None = None
    validation_scores: Floats | None = None


@dataclass(frozen=True)
class Allowance:
    """What a search may take."""

    seconds: float = math.inf
    alone: bool = False  # no other learner shares the time


UNLIMITED = Allowance()


class Learner(ABC):
    """Fits on all the `rows` that it is given, trainable or not, beside their offset."""

    @abstractmethod
    def search(self, rows: Rows, validation: Rows, problem: Problem, allowance: Allowance) -> Fit:
        """The fit with the params that do best on `validation`."""

    @abstractmethod
    def fit(self, rows: Rows, problem: Problem, params: Any, final: bool = False) -> Fit:
        """With the params of an earlier search. A `final` fit is one to be served."""
