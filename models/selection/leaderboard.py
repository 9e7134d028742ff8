"""The contest of the algorithms.

1. On large data, all learners race on a sample, and the clear losers leave.
2. The rest search for their settings on the first fold. Unless the data is small, the clear
   losers leave.
3. The rest are refitted on as many more folds as the size of the data calls for.
4. They are calibrated and blended, and one is chosen on the out-of-fold scores.
"""

import math
import time
from dataclasses import dataclass

from ...spec.config import ALGORITHMS, Config, Metric
from ...spec.errors import InputError
from ..folds import Fold, make_folds, row_limit, sample
from ..jobs import Spread
from ..metrics.figures import chosen_metric
from ..rows import Problem, Rows
from .candidates import Entry, ValidationRows, blend_entry, single_entry
from .choice import choose_winner, has_higher_loss
from .cross_validation import FoldRows, Trial, extend_trials, start_trials
from .preparation import PILOT_ROWS, Preparation, choose_preparation

SLOWEST_FIRST = ("boosting", "glassbox", "forest", "glm")
RACE_ROWS = 20_000
CLEAR_LOSS = (3.0, 0.02)  # standard errors, and share of the loss
# The work that the further folds may take, in rows of 20 features under 200 rounds of boosting.
FOLD_WORK = 45_000
REFIT_WORK = {"glassbox": 0.3, "glm": 0.2, "forest": 1.0}


@dataclass(frozen=True)
class Leaderboard:
    metric: Metric
    entries: list[Entry]  # from the most explainable to the least
    winner: Entry
    choice: str  # why it won
    preparation: Preparation
    deadline: float  # on the monotonic clock


def run_leaderboard(
    training: Rows, problem: Problem, config: Config, spread: Spread = map
) -> Leaderboard:
    contest = _Contest(training, problem, config, spread)
    first, *others = make_folds(training, problem.task)
    contest.prepare(first)
    if first.training.sum() > 2.5 * RACE_ROWS and len(contest.running) > 1:
        contest.search(first, RACE_ROWS)
        contest.drop_losers(f"Dropped after a race on a sample of {RACE_ROWS:,} rows.")
    contest.search(first, row_limit(problem))
    if contest.affordable_folds() < len(others):
        contest.drop_losers("Dropped after the first fold.")
    contest.validate(others[: contest.affordable_folds()])
    finalists = contest.entries()
    winner, choice = choose_winner([e for e in finalists if e.algorithm in config.algorithm])
    entries = [e for e in finalists + contest.dropped if e.algorithm in config.algorithm]
    entries.sort(key=lambda entry: ALGORITHMS.index(entry.algorithm))
    return Leaderboard(
        contest.metric, entries, winner, choice, contest.preparation, contest.deadline
    )


def learners_of(config: Config) -> list[str]:
    """Those asked for, and those that a blend needs to have two members."""
    asked = {name for name in config.algorithm if name != "blend"}
    if "blend" in config.algorithm and len(asked) < 2:
        asked |= {"glassbox", "boosting"}
    return [name for name in SLOWEST_FIRST if name in asked]


class _Contest:
    def __init__(self, rows: Rows, problem: Problem, config: Config, spread: Spread):
        self.rows, self.problem, self.config, self.spread = rows, problem, config, spread
        self.metric = chosen_metric(config.metric, problem.task)
        if config.costs and problem.task != "binary":
            raise InputError(
                f"`costs` need a binary target, not a {problem.task} one. Remove them."
            )
        # The rest of the budget is for the segments and the refits.
        self.deadline = time.monotonic() + 0.6 * (config.time_budget or math.inf)
        self.running = [Trial(name) for name in learners_of(config)]
        self.dropped: list[Entry] = []
        self.preparation = Preparation()

    def prepare(self, fold: Fold) -> None:
        training = sample(self.rows, PILOT_ROWS, fold.training)
        validation = sample(self.rows, PILOT_ROWS, fold.validation)
        self.preparation = choose_preparation(training, validation, self.problem, self.metric)

    def search(self, fold: Fold, limit: int) -> None:
        seconds = self.deadline - time.monotonic()
        if seconds <= 0 and self.running[0].fits:
            return
        split = self._split(fold, limit)
        start_trials(self.running, split, self.problem, self.spread, seconds / 3)
        sampled = len(split.training) < fold.training.sum()
        for trial in self.running:
            trial.note = f"Validated with a sample of {len(split.training):,} rows." * int(sampled)

    def drop_losers(self, note: str) -> None:
        """A learner stays if it might yet win, or if a blend that might win gives it weight."""
        entries = self.entries()
        best = min(entries, key=lambda entry: entry.loss)
        leader = min(entries[: len(self.running)], key=lambda entry: entry.loss)
        hopeful = [
            entry
            for entry in entries
            if not has_higher_loss(entry, best, *CLEAR_LOSS) or entry is leader
        ]
        if self.config.algorithm == ["blend"] or leader.algorithm not in self.config.algorithm:
            hopeful.append(entries[-1])
        needed = {trial.algorithm for entry in hopeful for _, trial in entry.members}
        for entry in entries[: len(self.running)]:
            if entry.algorithm not in needed:
                entry.members[0][1].note = note
                self.dropped.append(entry)
        self.running = [trial for trial in self.running if trial.algorithm in needed]

    def affordable_folds(self) -> int:
        """How many more folds fit in the fixed allowance of work, and in the user's budget."""
        problem = self.problem
        size = len(self.running[0].splits[0].training) * (1 + len(problem.features) / 20) / 2
        work = sum(REFIT_WORK.get(t.algorithm) or t.plan.rounds / 200 for t in self.running)
        by_work = FOLD_WORK / (size * work * math.sqrt(problem.n_scores))
        seconds = sum(trial.fits[0].seconds for trial in self.running) / problem.n_jobs
        by_time = (self.deadline - time.monotonic()) / max(seconds, 1e-3)
        return int(max(0, min(by_work, by_time)))

    def validate(self, folds: list[Fold]) -> None:
        splits = [self._split(fold, row_limit(self.problem)) for fold in folds]
        extend_trials(self.running, splits, self.problem, self.spread)

    def entries(self) -> list[Entry]:
        """The running learners from the most explainable on, then their blend."""
        places = [split.places for split in self.running[0].splits]
        judge = ValidationRows.of(self.rows, places, self.problem, self.metric, self.config.costs)
        trials = sorted(self.running, key=lambda trial: ALGORITHMS.index(trial.algorithm))
        entries = [single_entry(trial, judge) for trial in trials]
        return [*entries, blend_entry(entries)] if "blend" in self.config.algorithm else entries

    def _split(self, fold: Fold, limit: int) -> FoldRows:
        return FoldRows.of(self.rows, fold, self.problem, self.preparation, limit)
