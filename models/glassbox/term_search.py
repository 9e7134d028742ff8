"""Choosing the terms: single features first, then round by round what the residuals ask for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..additive import Axis
from ..rows import Floats, Problem, Rows
from .bases import Basis, separate
from .design import Block
from .interactions import Proposer, weak_pairs
from .residuals import FEW_ROWS, Residuals
from .ridge import Ridge

MOST_WEAK_SINGLES = 64
LEAST_VALIDATION = 10
MOST_RESCALINGS = 3


@dataclass(frozen=True)
class SearchSpace:
    """The bases that terms may be made of, and the evidence that a term needs in each round."""

    singles: Sequence[Basis]
    for_pairs: Sequence[Basis]
    for_triples: Sequence[Basis] = ()
    rounds: Sequence[float] = (5.0,)
    most_crossed: int = 16  # features: those with the largest effects of their own
    also_crossed: frozenset[int] = frozenset()
    for_steps: Sequence[Axis] = ()
    careful: bool = False  # on few rows, also try all pairs at once, and other penalties


class EarlyStopping:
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
        return weighted_losses(scores, self._validation, self._ridge.problem)


def weighted_losses(scores: Floats, rows: Rows, problem: Problem) -> Floats:
    return problem.family.losses(rows.plus_offset(scores), rows.outcome) * rows.unit_weights


def clear_gain(gains: Floats, margin: float) -> bool:
    return bool(gains.mean() > margin * gains.std() / np.sqrt(len(gains)))


def search_terms(rows: Rows, validation: Rows, problem: Problem, space: SearchSpace) -> Ridge:
    ridge = Ridge(rows, problem)
    singles = [basis for basis in space.singles if len(basis.smoothness)]
    _fit_singles(ridge, singles)
    _fit_combinations(ridge, problem)
    if len(validation) < LEAST_VALIDATION:
        return ridge
    crossed = crossed_features(ridge, space)
    for_pairs, for_triples = (
        [basis for basis in bases if basis.feature in crossed and len(basis.smoothness)]
        for bases in (space.for_pairs, space.for_triples)
    )
    careful = space.careful and len(rows) < FEW_ROWS
    if careful:
        ridge.converge()  # or the pairs would get the credit for one more step
    stopping = EarlyStopping(ridge, validation)
    if careful:
        _add_weak_pairs(ridge, for_pairs, stopping)
    _add_interactions(ridge, Proposer(singles, for_pairs, for_triples), space.rounds, stopping)
    if careful:
        _correct_penalties(ridge, stopping)
    return ridge


def by_importance(ridge: Ridge) -> list[int]:
    """All features, from the largest effect to the least."""
    variances = np.zeros(ridge.located.x.shape[1])
    for features, effect in ridge.model().effects(ridge.located.x[:5_000]):
        variances[list(features)] += effect.var(axis=0).sum()
    return np.argsort(-variances, kind="stable").tolist()


def _fit_singles(ridge: Ridge, bases: Sequence[Basis]) -> None:
    residuals = Residuals(ridge)
    weighed = sorted((residuals.weigh(Block((basis,))) for basis in bases), key=lambda p: -p[0])
    if len(ridge.scores) < FEW_ROWS:
        ridge.required |= {block.bases for _, block in weighed[:MOST_WEAK_SINGLES]}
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
        ridge.required |= {block.bases for block in blocks}
        ridge.include(blocks)
        ridge.settle()


def crossed_features(ridge: Ridge, space: SearchSpace) -> set[int]:
    problem = ridge.problem
    most = space.most_crossed if problem.n_scores <= 8 else space.most_crossed // 2
    wanted = {*by_importance(ridge)[:most], *space.also_crossed}
    return {index for index in wanted if not problem.features[index].monotone}


def _add_weak_pairs(ridge: Ridge, bases: Sequence[Basis], stopping: EarlyStopping) -> None:
    if pairs := weak_pairs(ridge, bases, by_importance(ridge)):
        ridge.include(pairs)
        ridge.converge()
        stopping.accepts(margin=1)


def _add_interactions(
    ridge: Ridge, proposer: Proposer, rounds: Sequence[float], stopping: EarlyStopping
) -> None:
    chosen, trust = None, min(len(ridge.scores) / FEW_ROWS, 1)
    for needed in rounds:
        if chosen != []:
            proposer.look_at(ridge)
        if chosen := proposer.propose(needed):
            ridge.include(chosen)
            ridge.settle()
            # The stronger the evidence on the training rows, the less the validation must add.
            if not stopping.accepts(margin=0.25 - trust * needed / 5):
                return


def _correct_penalties(ridge: Ridge, stopping: EarlyStopping) -> None:
    """Let the validation rows overrule the evidence, which few rows make unreliable."""
    if not _rescale(ridge, stopping, {2, 3}, factor=1 / 3, margin=1.25):
        _rescale(ridge, stopping, {2, 3}, factor=3, margin=1.25)
    # The evidence understates a single feature's effect only where classes are nearly separable.
    classes = ridge.problem.task != "regression"
    if not _rescale(ridge, stopping, {1}, factor=1 / 3, margin=0) and classes:
        _rescale(ridge, stopping, {1}, factor=3, margin=0.5)


def _rescale(
    ridge: Ridge, stopping: EarlyStopping, orders: set[int], factor: float, margin: float
) -> bool:
    """Scale the size of the terms of these many features while that helps. Says whether it did."""
    if not any(len(block.bases) in orders for block in ridge.blocks):
        return False
    for done in range(MOST_RESCALINGS):
        ridge.restore(
            {
                replace(block, size=block.size * factor) if len(block.bases) in orders else block: c
                for block, c in ridge.fitted.items()
            }
        )
        ridge.converge()
        if not stopping.accepts(margin):
            return done > 0
    return True
