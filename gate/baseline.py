"""What a sensible person would guess without a model: an average, a segment's, or a recent one."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from operator import attrgetter, itemgetter
from typing import NamedTuple

import numpy as np

from ..features.training_rows import Tested, TrainingRows
from ..models.family import log_losses, number_losses
from ..models.folds import sample
from ..models.groups import Groups, Measured
from ..models.metrics.paired import Contrast, Paired, as_figure, losses_on, record_of, usual_outcome
from ..models.parts import Parts, totals
from ..models.rows import Floats, Problem, Rows
from ..models.segments.pooling import count_segments
from ..models.timeline import Timeline, clock_of
from ..spec.config import Loss
from ..spec.results import Record

RECENT_WINDOWS = 4  # of a long history's 40: its newest tenth
PRIOR_ROWS = 3  # of the wider guess, which a narrow one is mixed with
WORTH = 0.01  # the share of the loss that a narrower guess must save
SAMPLE = 200_000


@dataclass(frozen=True)
class Baseline:
    contrast: Contrast  # the guess against the holdout model, on the holdout
    name: str
    record: Record  # the holdout model's


def against_guessing(
    loss: Loss,
    some: TrainingRows,
    parts: Parts[TrainingRows],
    tested: Parts[Tested],
    problem: Problem,
) -> Baseline:
    """`some` are a sample of the `parts`, or all of them."""
    # A holdout by time moves on, and a person would know its earlier rows, as a retrain does.
    known = some.training if some.holdout.time is None else some.everything
    training, holdout = (parts.map(attrgetter(side)) for side in ("training", "holdout"))
    name, guesses = _best_guess(loss, training, holdout, problem, known)

    def pair(part: Tested, guess: Floats) -> Paired:
        return Paired(loss, guess, losses_on(loss, part.rows, part.predictions), part.rows)

    paired = tested.kept(pair, guesses)
    contrast = Contrast.of(paired)
    # The same share of every part tells how the losses scatter.
    drawn = [part.take(np.arange(0, len(part.rows), len(paired))) for part in paired]
    before, after = (
        np.concatenate([getattr(p, side) for p in drawn]) for side in ("before", "after")
    )
    record = record_of(Paired(loss, before, after, Rows.joined([part.rows for part in drawn])))
    means = {"rows": contrast.rows, "mean": contrast.after, "baseline": contrast.before}
    return Baseline(contrast, name, record.model_copy(update=means))


def best_guess(
    loss: Loss, training: Rows, rows: Rows, problem: Problem, known: Rows | None = None
) -> tuple[str, Floats]:
    """Its name and its row losses. A recent guess draws on the `known` rows before each row."""
    name, (losses,) = _best_guess(loss, Parts.whole(training), Parts.whole(rows), problem, known)
    return name, losses


def _best_guess(
    loss: Loss, training: Parts[Rows], parts: Parts[Rows], problem: Problem, known: Rows | None
) -> tuple[str, Parts[Floats]]:
    guesser, usual = _Guesser(loss, problem), "median" if loss == "mae" else "average"
    overall, first = guesser.overall(training), next(iter(parts))
    segments = None
    if first.segment is not None and next(iter(training)).segment is not None:
        segments = guesser.averages(training, 1 + max(map(count_segments, chain(training, parts))))
    known = None if known is None or clock_of(known, problem) is None else sample(known, SAMPLE)

    def row_losses(rows: Rows) -> dict[str, Floats]:
        guesses = {f"the {usual}": (wide := np.tile(overall, (len(rows), 1)))}
        scopes = {f"the recent {usual}": (wide, False)}
        if segments:
            guesses[f"each segment's {usual}"] = own = guesser.within(segments, rows, wide)
            scopes[f"each segment's recent {usual}"] = (own, True)
        if known is not None:
            guesses |= {name: guesser.recent(known, rows, *how) for name, how in scopes.items()}
        return {name: guesser.losses(rows, guess) for name, guess in guesses.items()}

    losses = parts.kept(row_losses)
    sums = totals(
        {name: np.sum(values * rows.weights) for name, values in own.items()}
        for rows, own in zip(parts, losses, strict=True)
    )
    figures = {name: as_figure(loss, float(total)) for name, total in sums.items()}
    best, *others = figures
    for name in others:
        best = name if figures[name] < (1 - WORTH) * figures[best] else best
    return best, losses.map(itemgetter(best))


class _Averages(NamedTuple):
    """For the rows without a segment, and then for each segment."""

    guesses: Floats
    rows: Floats


@dataclass(frozen=True)
class _Guesser:
    """A guess is (rows, classes) of shares, or (rows, 1) of numbers for each unit of exposure.

    The median of several parts is the mean of their medians.
    """

    loss: Loss
    problem: Problem

    def overall(self, known: Parts[Rows]) -> Floats:
        if n_classes := self.problem.n_classes:
            each = [np.bincount(p.outcome.astype(int), p.unit_weights, n_classes) for p in known]
            counts = np.sum(each, axis=0) + 0.5
            return counts / counts.sum()
        found = [(usual_outcome(self.loss, p), p.weights @ p.exposure) for p in known if len(p)]
        usual, sizes = np.array(found).T
        return np.array([usual @ (sizes / sizes.sum())])

    def averages(self, known: Iterable[Rows], size: int) -> _Averages:
        def summed(rows: Rows) -> Measured:
            groups, y = Groups.of(_groups(rows), size, rows.weight), rows.outcome
            sizes = groups.sum(rows.exposure) if not self.problem.n_classes else groups.total
            if self.problem.n_classes:
                own = groups.tally(y, self.problem.n_classes)
            elif self.loss == "mae":
                own = (sizes * _medians(y / rows.exposure, groups))[:, None]
            else:
                own = groups.sum(y)[:, None]
            return {"own": own, "sizes": sizes, "rows": groups.rows}

        sums = totals(map(summed, filter(len, known)))
        return _Averages(sums["own"] / np.maximum(sums["sizes"], 1e-300)[:, None], sums["rows"])

    def within(self, averages: _Averages, rows: Rows, wider: Floats) -> Floats:
        # A share or a rate may be zero by chance, which costs dearly. An amount needs no prior.
        prior, ours = PRIOR_ROWS if self.loss not in ("rmse", "mae") else 1e-9, _groups(rows)
        trust = (averages.rows / (averages.rows + prior))[ours, None]
        return trust * averages.guesses[ours] + (1 - trust) * wider

    def recent(self, known: Rows, rows: Rows, wider: Floats, by_segment: bool) -> Floats:
        guess = wider.copy()
        if timeline := Timeline.of(known, self.problem):
            theirs, ours = (timeline.windows(one, self.problem) for one in (known, rows))
            known, rows = known.without_matrix, rows.without_matrix
            if not by_segment:
                known, rows = replace(known, segment=None), replace(rows, segment=None)
            size = 1 + max(count_segments(known), count_segments(rows))
            for window in np.unique(ours[ours >= 0]):
                is_recent = np.append(timeline.ages[window] < RECENT_WINDOWS, False)[theirs]
                if is_recent.any():
                    at = ours == window
                    averages = self.averages([known.take(is_recent)], size)
                    guess[at] = self.within(averages, rows.take(at), wider[at])
        return guess

    def losses(self, rows: Rows, guess: Floats) -> Floats:
        if self.problem.n_classes:
            return log_losses(guess, rows.outcome)
        return number_losses(self.loss, rows.outcome, guess[:, 0] * rows.exposure)


def _groups(rows: Rows) -> np.ndarray:
    return np.zeros(len(rows), np.intp) if rows.segment is None else rows.segment + 1


def _medians(values: Floats, groups: Groups) -> Floats:
    order = np.lexsort((values, groups.index))
    middles = groups.total.cumsum() - groups.total / 2
    return values[order][
        groups.weight[order].cumsum().searchsorted(middles).clip(max=len(order) - 1)
    ]
