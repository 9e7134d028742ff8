"""Choosing the terms: single features first, then round by round what the residuals ask for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..additive import Axis, Located
from ..rows import Floats, Problem, Rows
from .bases import Side, separate
from .design import Block
from .interactions import Proposer, weak_pairs
from .likelihood import Likelihood
from .residuals import FEW_ROWS, Residuals
from .ridge import Ridge

MOST_WEAK_SINGLES = 64
LEAST_VALIDATION = 10
MOST_RESCALINGS = 3


@dataclass(frozen=True)
class Menu:
    """The sides that terms may be made of, and the evidence that a term needs in each round."""

    singles: Sequence[Side]
    for_pairs: Sequence[Side]
    for_triples: Sequence[Side] = ()
    rounds: Sequence[float] = (5.0,)
    most_crossed: int = 16  # features: those with the largest effects of their own
    also_crossed: frozenset[int] = frozenset()
    careful: bool = False  # on few rows, also try all pairs at once, and other penalties


class Judge:
    """Remembers the state of a fit that did best on the validation rows."""

    def __init__(self, ridge: Ridge, validation: Rows) -> None:
        self._ridge, self._validation = ridge, validation
        self._best = (self._losses(), ridge.fitted, ridge.noise)

    def accepts(self, margin: float) -> bool:
        """Keep the present state if it gains `margin` standard errors; else put the best back."""
        losses = self._losses()
        if clear_gain(self._best[0] - losses, margin):
            self._best = (losses, self._ridge.fitted, self._ridge.noise)
            return True
        _, fitted, self._ridge.noise = self._best
        self._ridge.restore(fitted)
        return False

    def _losses(self) -> Floats:
        scores = self._ridge.model().scores(self._validation.x)
        return weighted_losses(scores, self._validation, self._ridge.likelihood.problem)


def weighted_losses(scores: Floats, rows: Rows, problem: Problem) -> Floats:
    return problem.family.losses(rows.plus_offset(scores), rows.outcome) * rows.unit_weights


def clear_gain(gains: Floats, margin: float) -> bool:
    return bool(gains.mean() > margin * gains.std() / np.sqrt(len(gains)))


def search(rows: Rows, validation: Rows, problem: Problem, menu: Menu) -> Ridge:
    ridge = Ridge(Located(rows.x), Likelihood(rows, problem))
    singles = [side for side in menu.singles if len(side.smoothness)]
    _fit_singles(ridge, singles)
    _fit_combinations(ridge, problem)
    if len(validation) < LEAST_VALIDATION:
        return ridge
    crossed = _crossed(ridge, menu)
    for_pairs, for_triples = (
        [side for side in sides if side.feature in crossed and len(side.smoothness)]
        for sides in (menu.for_pairs, menu.for_triples)
    )
    careful = menu.careful and len(rows) < FEW_ROWS
    if careful:
        ridge.converge()  # or the pairs would get the credit for one more step
    judge = Judge(ridge, validation)
    if careful:
        _add_weak_pairs(ridge, for_pairs, judge)
    _add_interactions(ridge, Proposer(singles, for_pairs, for_triples), menu.rounds, judge)
    if careful:
        _correct_penalties(ridge, judge)
    return ridge


def by_importance(ridge: Ridge) -> list[int]:
    """All features, from the largest effect to the least."""
    variances = np.zeros(ridge.located.x.shape[1])
    for features, effect in ridge.model().effects(ridge.located.x[:5_000]):
        variances[list(features)] += effect.var(axis=0).sum()
    return np.argsort(-variances, kind="stable").tolist()


def _fit_singles(ridge: Ridge, sides: Sequence[Side]) -> None:
    residuals = Residuals(ridge)
    weighed = sorted((residuals.weigh(Block((side,))) for side in sides), key=lambda p: -p[0])
    if len(ridge.scores) < FEW_ROWS:
        ridge.required |= {block.sides for _, block in weighed[:MOST_WEAK_SINGLES]}
    ridge.include(
        [
            replace(block, size=max(block.size, 1e-3))
            for rank, (evidence, block) in enumerate(weighed)
            if rank < MOST_WEAK_SINGLES or evidence > 2
        ]
    )
    ridge.settle()


def _fit_combinations(ridge: Ridge, problem: Problem) -> None:
    monotone = {feature.name for feature in problem.features if feature.monotone}
    blocks = [
        Block((separate(Axis(index, cap=len(feature.levels)), len(feature.levels)),))
        for index, feature in enumerate(problem.features)
        if feature.kind == "combination" and feature.levels and monotone.isdisjoint(feature.parts)
    ]
    if blocks:
        ridge.required |= {block.sides for block in blocks}
        ridge.include(blocks)
        ridge.settle()


def _crossed(ridge: Ridge, menu: Menu) -> set[int]:
    problem = ridge.likelihood.problem
    most = menu.most_crossed if problem.n_scores <= 8 else menu.most_crossed // 2
    wanted = {*by_importance(ridge)[:most], *menu.also_crossed}
    return {index for index in wanted if not problem.features[index].monotone}


def _add_weak_pairs(ridge: Ridge, sides: Sequence[Side], judge: Judge) -> None:
    if pairs := weak_pairs(ridge, sides, by_importance(ridge)):
        ridge.include(pairs)
        ridge.converge()
        judge.accepts(margin=1)


def _add_interactions(
    ridge: Ridge, proposer: Proposer, rounds: Sequence[float], judge: Judge
) -> None:
    chosen, trust = None, min(len(ridge.scores) / FEW_ROWS, 1)
    for needed in rounds:
        if chosen != []:
            proposer.look_at(ridge)
        if chosen := proposer.propose(needed):
            ridge.include(chosen)
            ridge.settle()
            # The stronger the evidence on the training rows, the less the validation must add.
            if not judge.accepts(margin=0.25 - trust * needed / 5):
                return


def _correct_penalties(ridge: Ridge, judge: Judge) -> None:
    """Let the validation rows overrule the evidence, which few rows make unreliable."""
    if not _rescale(ridge, judge, {2, 3}, factor=1 / 3, margin=1.25):
        _rescale(ridge, judge, {2, 3}, factor=3, margin=1.25)
    # The evidence understates a single feature's effect only where classes are nearly separable.
    classes = ridge.likelihood.problem.task != "regression"
    if not _rescale(ridge, judge, {1}, factor=1 / 3, margin=0) and classes:
        _rescale(ridge, judge, {1}, factor=3, margin=0.5)


def _rescale(ridge: Ridge, judge: Judge, orders: set[int], factor: float, margin: float) -> bool:
    """Scale the size of the terms of these many features while that helps. Says whether it did."""
    if not any(len(block.sides) in orders for block in ridge.blocks):
        return False
    for done in range(MOST_RESCALINGS):
        ridge.restore(
            {
                replace(block, size=block.size * factor) if len(block.sides) in orders else block: c
                for block, c in ridge.fitted.items()
            }
        )
        ridge.converge()
        if not judge.accepts(margin):
            return done > 0
    return True
