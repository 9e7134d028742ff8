"""What `train` would predict under a configuration, always for the same validation rows."""

from dataclasses import dataclass, replace

import numpy as np

from ...models.folds import Fold, first_folds, make_folds
from ...models.metrics.paired import Paired, guess_losses
from ...models.rows import Floats, Indexes, Problem, Rows
from ...models.segments.routing import choose_segments
from ...models.selection.cross_validation import (
    CrossValidation,
)
from ...models.selection.leaderboard import run_leaderboard
from ...spec.config import Config, Loss
from .rows import TrialRows

VALIDATION_ROWS = 6_000  # no more folds are fitted than it takes to validate on so many
FEWEST_PERIODS = 10


@dataclass(frozen=True)
class Experiment:
    rows: Rows  # the validation rows
    problem: Problem
    scores: Floats  # out of fold
    leader: CrossValidation  # the learner with the most say in them

    def losses(self, loss: Loss) -> Floats:
        return self.problem.family.losses(self.scores, self.rows.outcome, loss)

    def against(self, before: "Experiment", loss: Loss) -> Paired:
        return Paired(loss, before.losses(loss), self.losses(loss), self.rows)


class Experiments:
    """Holds the folds fixed, where the leaderboard fits as many as each candidate is worth."""

    def __init__(self, source: TrialRows):
        self.source = source
        rows, problem = source.under(source.config)
        self.folds = first_folds(make_folds(rows, problem.task), VALIDATION_ROWS)
        self.places = np.sort(np.concatenate(_places(self.folds)))
        self._rows = rows.without_matrix
        self.start = self.in_full(source.config)

    def in_full(self, config: Config) -> Experiment:
        """With all of the configuration's algorithms competing."""
        return self._measure(config, self.folds)

    def quickly(self, config: Config) -> Experiment:
        """With the leading learner alone."""
        alone = config.model_copy(update={"algorithm": [self.start.leader.algorithm]})
        # Searching on another fold keeps a lucky search from passing both measurements. But
        # settings that were found on an older window would not suit the newer ones.
        first = 0 if config.time else 1
        return self._measure(alone, self.folds[first:] + self.folds[:first])

    def against_guessing(self, measured: Experiment, loss: Loss) -> Paired:
        rows, guesses = self._rows, np.zeros(len(self._rows))
        for fold in self.folds:
            guesses[fold.validation] = guess_losses(
                loss,
                rows.take(fold.training),
                rows.take(fold.validation),
                measured.problem.n_classes,
            )
        return Paired(loss, guesses[self.places], measured.losses(loss), measured.rows)

    def _measure(self, config: Config, folds: list[Fold]) -> Experiment:
        rows, problem = self.source.under(config)
        board = run_leaderboard(rows, problem, config, folds=folds)
        scores = board.winner.scores
        if config.segment_by:
            scores = choose_segments(board, rows, problem, config).scores
        in_order = np.concatenate(_places(folds)).argsort()
        return Experiment(
            _by_period(rows.take(self.places)), problem, scores[in_order], board.winner.leader
        )


def _by_period(rows: Rows) -> Rows:
    """Rows of one moment share their luck, so an interval must count them as one."""
    if rows.time is None:
        return rows
    periods, period = np.unique(rows.time, return_inverse=True)
    return replace(rows, key=period.astype(np.uint64)) if len(periods) >= FEWEST_PERIODS else rows


def _places(folds: list[Fold]) -> list[Indexes]:
    return [np.flatnonzero(fold.validation) for fold in folds]
