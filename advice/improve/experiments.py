"""What `train` would predict under a configuration, always for the same validation rows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...models.folds import Fold, fittable, make_folds
from ...models.metrics.figures import chosen_metric
from ...models.metrics.paired import Paired, guess_losses
from ...models.rows import Floats, Indexes, Problem, Rows
from ...models.segments.routing import choose_segments
from ...models.selection.candidates import ValidationRows, blend_entry, single_entry
from ...models.selection.choice import choose_winner
from ...models.selection.cross_validation import FoldRows, Trial, extend_trials, start_trials
from ...models.selection.leaderboard import Leaderboard, learners_of
from ...models.selection.preparation import choose_preparation
from ...spec.config import ALGORITHMS, Config, Loss
from .rows import TrialRows

VALIDATION_ROWS = 6_000  # no more folds are fitted than it takes to validate on so many
FEWEST_PERIODS = 10


@dataclass(frozen=True)
class Experiment:
    rows: Rows  # the validation rows
    problem: Problem
    scores: Floats  # out of fold
    leader: Trial  # the learner with the most say in them

    def losses(self, loss: Loss) -> Floats:
        return self.problem.family.losses(self.scores, self.rows.outcome, loss == "mae")

    def against(self, before: "Experiment", loss: Loss) -> Paired:
        return Paired(loss, before.losses(loss), self.losses(loss), self.rows)


class Experiments:
    """Holds the folds fixed, where the leaderboard fits as many as each candidate is worth."""

    def __init__(self, source: TrialRows):
        self.source = source
        rows, problem = source.under(source.config)
        folds = make_folds(rows, problem.task)
        validated = np.cumsum([fold.validation.sum() for fold in folds])
        self.folds = folds[: validated.searchsorted(VALIDATION_ROWS) + 1]
        self.places = np.sort(np.concatenate(_places(self.folds)))
        self._outcome = rows.outcome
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
        y, guesses = self._outcome, np.zeros(len(self._outcome))
        for fold in self.folds:
            guesses[fold.validation] = guess_losses(
                loss, y[fold.training], y[fold.validation], measured.problem.n_classes
            )
        return Paired(loss, guesses[self.places], measured.losses(loss), measured.rows)

    def _measure(self, config: Config, folds: list[Fold]) -> Experiment:
        rows, problem = self.source.under(config)
        board = _contest(rows, problem, config, folds)
        scores = board.winner.scores
        if config.segment_by:
            scores = choose_segments(board, rows, problem, config).scores
        in_order = np.concatenate(_places(folds)).argsort()
        _, leader = max(board.winner.members, key=lambda member: member[0])
        return Experiment(_by_period(rows.take(self.places)), problem, scores[in_order], leader)


def _contest(rows: Rows, problem: Problem, config: Config, folds: list[Fold]) -> Leaderboard:
    metric = chosen_metric(config.metric, problem.task)
    folds = [Fold(fold.training & fittable(rows), fold.validation) for fold in folds]
    training, validation = rows.take(folds[0].training), rows.take(folds[0].validation)
    preparation = choose_preparation(training, validation, problem, metric)
    first, *others = (
        FoldRows.of(rows, fold, problem, preparation, 2 * len(rows)) for fold in folds
    )
    trials = [Trial(name) for name in ALGORITHMS if name in learners_of(config)]
    start_trials(trials, first, problem, map, math.inf)
    extend_trials(trials, others, problem, map)
    judge = ValidationRows.of(rows, _places(folds), problem, metric, config.costs)
    entries = [single_entry(trial, judge) for trial in trials]
    if "blend" in config.algorithm:
        entries.append(blend_entry(entries))
    winner, why = choose_winner([e for e in entries if e.algorithm in config.algorithm])
    return Leaderboard(metric, entries, winner, why, preparation, math.inf)


def _by_period(rows: Rows) -> Rows:
    """Rows of one moment share their luck, so an interval must count them as one."""
    if rows.time is None:
        return rows
    periods, period = np.unique(rows.time, return_inverse=True)
    return replace(rows, key=period.astype(np.uint64)) if len(periods) >= FEWEST_PERIODS else rows


def _places(folds: list[Fold]) -> list[Indexes]:
    return [np.flatnonzero(fold.validation) for fold in folds]
