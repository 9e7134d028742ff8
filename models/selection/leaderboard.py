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

from ...spec.config import Config, Metric
from ...spec.errors import InputError
from ..algorithms import ALGORITHMS, BLEND, learners_for
from ..folds import Fold, fittable, make_folds, row_limit, sample
from ..jobs import Spread
from ..metrics.figures import chosen_metric
from ..rows import Problem, Rows
from .candidates import Candidate, ValidationRows, blend_candidate, single_candidate
from .choice import choose_winner, has_higher_loss
from .cross_validation import CrossValidation, FoldRows, fit_further_folds, search_first_fold
from .preprocessing import PILOT_ROWS, Preprocessing, choose_preprocessing

RACE_ROWS = 20_000
CLEAR_LOSS = (3.0, 0.02)  # standard errors, and share of the loss
# The work that the further folds may take, in rows of 20 features under 200 rounds of boosting.
FOLD_WORK = 45_000


@dataclass(frozen=True)
class Leaderboard:
    metric: Metric
    candidates: list[Candidate]  # from the most explainable to the least
    winner: Candidate
    choice: str  # why it won
    preprocessing: Preprocessing
    deadline: float  # on the monotonic clock


def run_leaderboard(
    training: Rows,
    problem: Problem,
    config: Config,
    spread: Spread = map,
    folds: list[Fold] | None = None,
) -> Leaderboard:
    """With `folds`, every learner is validated on all of their rows, whatever that costs."""
    contest = _Contest(training, problem, config, spread)
    if folds:
        contest.run_in_full(folds)
    else:
        contest.race(make_folds(training, problem.task))
    finalists = contest.candidates()
    winner, choice = choose_winner([e for e in finalists if e.algorithm in config.algorithm])
    candidates = [e for e in finalists + contest.dropped if e.algorithm in config.algorithm]
    candidates.sort(key=_explainability)
    return Leaderboard(
        contest.metric, candidates, winner, choice, contest.preprocessing, contest.deadline
    )


def _explainability(of: Candidate | CrossValidation) -> int:
    return list(ALGORITHMS).index(of.algorithm)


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
        self.running = [CrossValidation(name) for name in learners_for([*config.algorithm])]
        self.dropped: list[Candidate] = []
        self.preprocessing = Preprocessing()

    def race(self, folds: list[Fold]) -> None:
        (first, *others), limit = folds, row_limit(self.problem)
        self.prepare(first)
        if first.training.sum() > 2.5 * RACE_ROWS and len(self.running) > 1:
            self.search(first, RACE_ROWS)
            self.drop_losers(f"Dropped after a race on a sample of {RACE_ROWS:,} rows.")
        self.search(first, limit)
        if self.affordable_folds() < len(others):
            self.drop_losers("Dropped after the first fold.")
        self.validate(others[: self.affordable_folds()], limit)

    def run_in_full(self, folds: list[Fold]) -> None:
        first, *others = (Fold(f.training & fittable(self.rows), f.validation) for f in folds)
        self.deadline, limit = math.inf, 2 * len(self.rows)
        self.prepare(first)
        self.search(first, limit)
        self.validate(others, limit)

    def prepare(self, fold: Fold) -> None:
        training = sample(self.rows, PILOT_ROWS, fold.training)
        validation = sample(self.rows, PILOT_ROWS, fold.validation)
        self.preprocessing = choose_preprocessing(training, validation, self.problem, self.metric)

    def search(self, fold: Fold, limit: int) -> None:
        seconds = self.deadline - time.monotonic()
        if seconds <= 0 and self.running[0].fits:
            return
        split = self._split(fold, limit)
        search_first_fold(self.running, split, self.problem, self.spread, seconds / 3)
        sampled = len(split.training) < fold.training.sum()
        for cv in self.running:
            cv.note = f"Validated with a sample of {len(split.training):,} rows." * int(sampled)

    def drop_losers(self, note: str) -> None:
        """A learner stays if it might yet win, or if a blend that might win gives it weight."""
        candidates = self.candidates()
        best = min(candidates, key=lambda candidate: candidate.loss)
        leader = min(candidates[: len(self.running)], key=lambda candidate: candidate.loss)
        hopeful = [
            candidate
            for candidate in candidates
            if not has_higher_loss(candidate, best, *CLEAR_LOSS) or candidate is leader
        ]
        if self.config.algorithm == [BLEND] or leader.algorithm not in self.config.algorithm:
            hopeful.append(candidates[-1])
        needed = {cv.algorithm for candidate in hopeful for _, cv in candidate.members}
        for candidate in candidates[: len(self.running)]:
            if candidate.algorithm not in needed:
                candidate.members[0][1].note = note
                self.dropped.append(candidate)
        self.running = [cv for cv in self.running if cv.algorithm in needed]

    def affordable_folds(self) -> int:
        """How many more folds fit in the fixed allowance of work, and in the user's budget."""
        problem = self.problem
        size = len(self.running[0].splits[0].training) * (1 + len(problem.features) / 20) / 2
        work = sum(
            ALGORITHMS[t.algorithm].refit_cost * t.fits[0].fitted.effort for t in self.running
        )
        by_work = FOLD_WORK / (size * work * math.sqrt(problem.n_scores))
        seconds = sum(cv.fits[0].seconds for cv in self.running) / problem.n_jobs
        by_time = (self.deadline - time.monotonic()) / max(seconds, 1e-3)
        return int(max(0, min(by_work, by_time)))

    def validate(self, folds: list[Fold], limit: int) -> None:
        splits = [self._split(fold, limit) for fold in folds]
        fit_further_folds(self.running, splits, self.problem, self.spread)

    def candidates(self) -> list[Candidate]:
        """The running learners from the most explainable on, then their blend."""
        places = [split.places for split in self.running[0].splits]
        validation = ValidationRows.of(
            self.rows, places, self.problem, self.metric, self.config.costs
        )
        cvs = sorted(self.running, key=_explainability)
        candidates = [single_candidate(cv, validation) for cv in cvs]
        return (
            [*candidates, blend_candidate(candidates)]
            if BLEND in self.config.algorithm
            else candidates
        )

    def _split(self, fold: Fold, limit: int) -> FoldRows:
        return FoldRows.of(self.rows, fold, self.problem, self.preprocessing, limit)
