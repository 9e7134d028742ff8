"""What an algorithm implements. All fit a `Model`, which explains and stores itself."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

from .model import Model, weighted_sum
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


@dataclass(frozen=True)
class Progress:
    """Of a final fit on rows that come in like parts."""

    total: int  # rows
    done: int = 0
    fit: Fit | None = None  # on those that are done


class Learner(ABC):
    """Fits on all the `rows` that it is given, trainable or not, beside their offset."""

    @abstractmethod
    def search(self, rows: Rows, validation: Rows, problem: Problem, allowance: Allowance) -> Fit:
        """The fit with the params that do best on `validation`."""

    @abstractmethod
    def fit(self, rows: Rows, problem: Problem, params: Any, final: bool = False) -> Fit:
        """With the params of an earlier search. A `final` fit is one to be served."""

    def fit_part(self, rows: Rows, problem: Problem, params: Any, progress: Progress) -> Fit:
        """The final fit on the earlier parts and these rows: by default, the parts' average."""
        fit = self.fit(rows, problem, params, final=True)
        if not progress.fit:
            return fit
        share = len(rows) / (progress.done + len(rows))
        both = [(1 - share, progress.fit.model), (share, fit.model)]
        return replace(progress.fit, model=weighted_sum(both, 0 * fit.model.additive.intercept))
