"""What a sensible person would guess without a model: an average, a segment's, or a recent one."""

from dataclasses import dataclass

import numpy as np

from ..features.training_rows import TrainingRows
from ..models.family import log_losses, number_losses
from ..models.folds import sample
from ..models.groups import Groups
from ..models.metrics.paired import Paired, losses_on, usual_outcome
from ..models.predictor import Predictor
from ..models.rows import Floats, Problem, Rows
from ..models.timeline import Timeline, clock_of
from ..spec.config import Loss

RECENT_WINDOWS = 4  # of a long history's 40: its newest tenth
PRIOR_ROWS = 3  # of the wider guess, which a narrow one is mixed with
WORTH = 0.01  # the share of the loss that a narrower guess must save
SAMPLE = 200_000


@dataclass(frozen=True)
class Baseline:
    paired: Paired  # the guess against the holdout model, on the holdout
    name: str


def against_guessing(
    loss: Loss, model: Predictor, rows: TrainingRows, problem: Problem
) -> Baseline:
    # A holdout by time moves on, and a person would know its earlier rows, as a retrain does.
    known = rows.training if rows.holdout.time is None else rows.everything
    name, guess = best_guess(loss, rows.training, rows.holdout, problem, known)
    losses = losses_on(loss, rows.holdout, model.predict(rows.holdout))
    return Baseline(Paired(loss, guess, losses, rows.holdout), name)


def best_guess(
    loss: Loss, training: Rows, rows: Rows, problem: Problem, known: Rows | None = None
) -> tuple[str, Floats]:
    """Its name and its row losses. A recent guess draws on the `known` rows before each row."""
    guesser, usual = _Guesser(loss, problem), "median" if loss == "mae" else "average"
    guesses = {f"the {usual}": (overall := guesser.overall(training, len(rows)))}
    scopes = {f"the recent {usual}": (overall, False)}
    if rows.segment is not None and training.segment is not None:
        guesses[f"each segment's {usual}"] = own = guesser.within(training, rows, overall, True)
        scopes[f"each segment's recent {usual}"] = (own, True)
    if known is not None and clock_of(known, problem) is not None:
        known = sample(known, SAMPLE)
        guesses |= {name: guesser.recent(known, rows, *how) for name, how in scopes.items()}
    losses = {name: guesser.losses(rows, guess) for name, guess in guesses.items()}
    best, *others = losses
    for name in others:
        gain = -Paired(loss, losses[best], losses[name], rows).compare().change
        best = name if gain > WORTH else best
    return best, losses[best]


@dataclass(frozen=True)
class _Guesser:
    """A guess is (rows, classes) of shares, or (rows, 1) of numbers for each unit of exposure."""

    loss: Loss
    problem: Problem

    def overall(self, known: Rows, count: int) -> Floats:
        if not self.problem.n_classes:
            return np.full((count, 1), usual_outcome(self.loss, known))
        counts = np.bincount(known.outcome.astype(int), known.unit_weights, self.problem.n_classes)
        return np.tile((counts + 0.5) / (counts + 0.5).sum(), (count, 1))

    def within(self, known: Rows, rows: Rows, wider: Floats, by_segment: bool) -> Floats:
        theirs, ours = (
            np.asarray(one.segment) + 1 if by_segment else np.zeros(len(one), np.intp)
            for one in (known, rows)
        )
        groups = Groups.of(theirs, max(theirs.max(), ours.max()) + 1, known.unit_weights)
        if self.problem.n_classes:
            own = groups.tally(known.outcome, self.problem.n_classes)
            own /= np.maximum(groups.total, 1e-300)[:, None]
        elif self.loss == "mae":
            own = _medians(known.outcome / _exposure(known), groups)[:, None]
        else:
            own = groups.sum(known.outcome) / np.maximum(groups.sum(_exposure(known)), 1e-300)
            own = own[:, None]
        # A share or a rate may be zero by chance, which costs dearly. An amount needs no prior.
        prior = PRIOR_ROWS if self.loss not in ("rmse", "mae") else 1e-9
        trust = (groups.rows / (groups.rows + prior))[ours, None]
        return trust * own[ours] + (1 - trust) * wider

    def recent(self, known: Rows, rows: Rows, wider: Floats, by_segment: bool) -> Floats:
        guess = wider.copy()
        if timeline := Timeline.of(known, self.problem):
            theirs, ours = (timeline.windows(one, self.problem) for one in (known, rows))
            known, rows = known.without_matrix, rows.without_matrix
            for window in np.unique(ours[ours >= 0]):
                is_recent = np.append(timeline.ages[window] < RECENT_WINDOWS, False)[theirs]
                if is_recent.any():
                    at = ours == window
                    guess[at] = self.within(
                        known.take(is_recent), rows.take(at), wider[at], by_segment
                    )
        return guess

    def losses(self, rows: Rows, guess: Floats) -> Floats:
        if self.problem.n_classes:
            return log_losses(guess, rows.outcome)
        return number_losses(self.loss, rows.outcome, guess[:, 0] * _exposure(rows))


def _exposure(rows: Rows) -> Floats:
    return np.exp(rows.plus_offset(np.zeros(1)))[:, 0]


def _medians(values: Floats, groups: Groups) -> Floats:
    order = np.lexsort((values, groups.index))
    middles = groups.total.cumsum() - groups.total / 2
    return values[order][
        groups.weight[order].cumsum().searchsorted(middles).clip(max=len(order) - 1)
    ]
