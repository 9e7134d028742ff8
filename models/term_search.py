"""Choosing the terms: single features first, then round by round what the residuals ask for."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from .additive import Slope
from .design import Block
from .evidence import first_penalty
from .ridge import Ridge
from .sides import Side, Singles

ITERATIONS = 8
MOST_CELLS = 12_000  # in one table
MOST_ENTRIES = 600_000  # in all tables, for all scores
NEEDED_EVIDENCE = 3.0
PARENTS = 12


@dataclass(frozen=True)
class Menu:
    """The sides that terms may be made of."""

    singles: Sequence[Side]
    for_pairs: Sequence[Side]
    for_triples: Sequence[Side] = ()
    rounds: int = 1
    terms_a_round: int = 20


class Residuals:
    """What a fit leaves unexplained, against which new blocks are tried one at a time."""

    def __init__(self, ridge: Ridge) -> None:
        expected = ridge.likelihood.expected(ridge.scores)
        self.located = ridge.located
        # One row for each score, as bincount wants them.
        self.pull = np.array(ridge.likelihood.residuals(expected).T / ridge.noise, float, order="C")
        self.curvature = np.array(
            ridge.likelihood.curvatures(expected).T / ridge.noise, float, order="C"
        )
        self.spread = (self.curvature + self.pull**2) / 2

    def weigh(self, block: Block) -> tuple[float, Block]:
        return first_penalty(block, *self._sums(block, self.spread))

    def absorb(self, block: Block) -> None:
        """Take out what the block explains, so that its near copies lose their evidence."""
        pull, precision = self._sums(block, self.curvature)
        penalty = 1 / block.variances[:, None]
        coefficients = pull / (precision + penalty)
        change = block.table(coefficients).T[:, self.located.cells(block.axes)]
        if block.slope:
            change = change * self.located.values(block.slope)
        curve = (self.curvature * change**2).sum() + (penalty * coefficients**2).sum()
        self.pull -= (pull * coefficients).sum() / curve * self.curvature * change

    def _sums(self, block: Block, curvature: np.ndarray) -> tuple[Singles, Singles]:
        cells, pull = self.located.cells(block.axes), self.pull
        if block.slope:
            values = self.located.values(block.slope)
            pull, curvature = pull * values, curvature * values**2

        def by_cell(by_row: np.ndarray) -> Singles:
            return np.array([np.bincount(cells, v, block.n_cells) for v in by_row], np.float32).T

        return block.project(by_cell(pull)), block.project_squared(by_cell(curvature))


def settle(ridge: Ridge, required: Sequence[Block] = (), times: int = 2) -> None:
    for _ in range(times):
        ridge.step(ITERATIONS)
        ridge.retune(required)
    ridge.step(ITERATIONS)


def fit_singles(ridge: Ridge, sides: Iterable[Side]) -> None:
    residuals = Residuals(ridge)
    weighed = [residuals.weigh(Block((side,)))[1] for side in sides]
    ridge.include([Block(block.sides, max(block.size, 1e-3)) for block in weighed])
    settle(ridge)


def grow(ridge: Ridge, menu: Menu, required: Sequence[Block] = ()) -> Iterator[None]:
    """Add interactions to `ridge`, pausing after each round."""
    candidates = [*(Block((side,)) for side in menu.singles), *_pairs(menu.for_pairs)]
    tried: set[tuple[Side, ...]] = set()
    for _ in range(menu.rounds):
        residuals = Residuals(ridge)
        present = {block.sides for block in ridge.blocks}
        weighed = [residuals.weigh(b) for b in candidates if b.sides not in present]
        weighed.sort(key=lambda pair: -pair[0])
        promising = [b for evidence, b in weighed if evidence > NEEDED_EVIDENCE]
        parents = _parents(promising, PARENTS) + _parents(_by_strength(ridge), PARENTS)
        for triple in _triples(parents, menu.for_triples):
            if triple.sides not in tried:
                tried.add(triple.sides)
                weighed.append(residuals.weigh(triple))
        weighed.sort(key=lambda pair: -pair[0])
        chosen = _choose(weighed, residuals, ridge, menu.terms_a_round)
        if not chosen:
            return
        candidates = [b for evidence, b in weighed if evidence > 0.5 or len(b.sides) < 3]
        ridge.include(chosen)
        settle(ridge, required)
        yield


def _choose(
    weighed: list[tuple[float, Block]], residuals: Residuals, ridge: Ridge, most: int
) -> list[Block]:
    room = MOST_ENTRIES // len(residuals.pull) - sum(block.n_cells for block in ridge.blocks)
    queue = [pair for pair in weighed[: 6 * most] if pair[0] > NEEDED_EVIDENCE]
    chosen: list[Block] = []
    while queue and len(chosen) < most:
        evidence, block = residuals.weigh(queue.pop(0)[1])
        if evidence <= NEEDED_EVIDENCE or block.n_cells > room:
            continue
        if queue and evidence < 0.7 * queue[0][0]:  # it has fallen behind: let the others go first
            queue.append((evidence, block))
            queue.sort(key=lambda pair: -pair[0])
            continue
        residuals.absorb(block)
        chosen.append(block)
        room -= block.n_cells
    return chosen


def _by_strength(ridge: Ridge) -> list[Block]:
    return sorted(ridge.blocks, key=lambda block: -float((ridge.fitted[block] ** 2).sum()))


def _parents(blocks: Iterable[Block], most: int) -> list[Block]:
    return [block for block in blocks if len(block.sides) == 2][:most]


def _pairs(sides: Sequence[Side]) -> Iterator[Block]:
    return _allowed(combinations(sides, 2))


def _triples(pairs: Iterable[Block], sides: Sequence[Side]) -> Iterator[Block]:
    """Each pair with one more feature, all on the coarser `sides`."""
    coarser = {(side.feature, type(side.along)): side for side in sides}
    for pair in pairs:
        both = [coarser.get((side.feature, type(side.along))) for side in pair.sides]
        if both[0] and both[1]:
            yield from _allowed((both[0], both[1], third) for third in sides)


def _allowed(groups: Iterable[tuple[Side, ...]]) -> Iterator[Block]:
    for sides in groups:
        block = Block(tuple(sorted(sides, key=lambda side: side.feature)))
        slopes = sum(isinstance(side.along, Slope) for side in sides)
        if len(block.features) == len(sides) and slopes <= 1 and block.n_cells <= MOST_CELLS:
            yield block
