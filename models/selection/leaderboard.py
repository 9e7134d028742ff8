"""The contest of the algorithms.

1. On large data, all learners race on a sample, and the clear losers leave.
2. The rest search for their settings on the first fold. Unless the data is small, the clear
   losers leave.
3. The rest are refitted on as many more folds as the size of the data calls for.
4. They are calibrated and blended, and one is chosen on the out-of-fold scores.
"""

import math
import time
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...spec.config import Config
from ...spec.errors import InputError
from ..algorithms import ALGORITHMS, BLEND, learners_for
from ..folds import Fold, fittable, make_folds, row_limit, sample, sample_places
from ..jobs import Spread, run_jobs
from ..learner import Allowance
from ..metrics.figures import chosen_metric
from ..rows import Problem, Rows
from ..segments.averages import on_own_scale
from ..segments.pooling import count_segments
from .candidates import Candidate, ValidationRows, blend_candidate, single_candidate
from .choice import choose_winner, has_higher_loss
from .cross_validation import CrossValidation, FoldRows, fit_fold, sharing_cores
from .preprocessing import (
    PILOT_ROWS,
    Preprocessing,
    with_outliers_pulled_in,
    with_time_effect,
    without_idle_level,
)

RACE_ROWS = 20_000
CLEAR_LOSS = (3.0, 0.02)  # standard errors, and share of the loss
# The work that the further folds may take, in rows of 20 features under 200 rounds of boosting.
FOLD_WORK = 45_000


@dataclass(frozen=True)
class Leaderboard:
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
    if problem.task == "regression" and count_segments(training) > 1 and len(finalists) > 1:
        choice += " Each segment counted on its own scale."
    return Leaderboard(candidates, winner, choice, contest.preprocessing, contest.deadline)


def _explainability(of: Candidate | CrossValidation) -> int:
    return list(ALGORITHMS).index(of.algorithm)


class _Contest:
    def __init__(self, rows: Rows, problem: Problem, config: Config, spread: Spread):
        self.rows, self.problem, self.config, self.spread = rows, problem, config, spread
        self.metric = chosen_metric(config.metric, problem.family)
        self.weight = on_own_scale(rows, problem.family, problem.family.loss_for(self.metric))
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
        self.validate([first], limit)
        self.validate(others, limit)

    def prepare(self, fold: Fold) -> None:
        problem, scaled = self.problem, replace(self.rows, weight=self.weight)
        usable = sample(scaled, PILOT_ROWS, fittable(self.rows))
        timed = with_time_effect(Preprocessing(), usable, problem, self.metric)
        training = sample(self.rows, PILOT_ROWS, fold.training)
        validation = sample(scaled, PILOT_ROWS, fold.validation)
        timed = without_idle_level(timed, usable, problem)
        self.preprocessing = with_outliers_pulled_in(
            timed, training, validation, problem, self.metric
        )

    def search(self, fold: Fold, limit: int) -> None:
        """Each learner searches on the fold, and forgets any earlier fits."""
        if time.monotonic() >= self.deadline and self.running[0].fits:
            return
        for cv in self.running:
            cv.splits, cv.fits = [], []
        self.validate([fold], limit)
        for cv in self.running:
            used = len(cv.splits[0].training)
            cv.note = f"Validated with a sample of {used:,} rows." * int(used < fold.training.sum())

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
        work = sum(cv.traits.refit_cost * cv.fits[0].fitted.effort for cv in self.running)
        by_work = FOLD_WORK / (size * work * math.sqrt(problem.n_scores))
        seconds = sum(cv.fits[0].seconds for cv in self.running) / problem.n_jobs
        by_time = (self.deadline - time.monotonic()) / max(seconds, 1e-3)
        return int(max(0, min(by_work, by_time)))

    def validate(self, folds: list[Fold], limit: int) -> None:
        allowance = Allowance((self.deadline - time.monotonic()) / 3, alone=len(self.running) == 1)
        splits = [self._split(fold, limit) for fold in folds]
        pairs = [(cv, split) for cv in self.running for split in splits]
        each = sharing_cores(self.problem, len(pairs))
        jobs = [
            partial(fit_fold, cv.traits.learner, s, each, cv.params, allowance) for cv, s in pairs
        ]
        fits = run_jobs(jobs, self.problem.n_jobs, self.spread)
        for (cv, split), fit in zip(pairs, fits, strict=True):
            cv.splits.append(split)
            cv.fits.append(fit)
            cv.seconds += fit.seconds

    def candidates(self) -> list[Candidate]:
        """The running learners from the most explainable on, then their blend."""
        places = [split.places for split in self.running[0].splits]
        rows = self.rows.without_matrix.take(validated := np.concatenate(places))
        fold = np.repeat(np.arange(len(places)), [len(part) for part in places])
        weight = self.weight[validated] / self.weight[validated].mean()
        validation = ValidationRows(
            rows, fold, self.problem, self.metric, self.config.costs, weight
        )
        cvs = sorted(self.running, key=_explainability)
        candidates = [single_candidate(cv, validation) for cv in cvs]
        if BLEND in self.config.algorithm:
            candidates.append(blend_candidate(candidates))
        return candidates

    def _split(self, fold: Fold, limit: int) -> FoldRows:
        training = sample(self.rows, limit, fold.training)
        places = sample_places(self.rows, limit // 2, fold.validation)
        fitted = self.preprocessing.fit(training, self.problem)
        sides = fitted.for_training(training), fitted.for_validation(self.rows.take(places))
        return FoldRows(*sides, places, fitted.trend, count_segments(self.rows))
