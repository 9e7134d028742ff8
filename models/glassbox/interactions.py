"""Proposing terms of two and three features for what a fit leaves unexplained."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, combinations, islice, product

from ..additive import Axis, Slope
from .bases import Basis
from .design import Block
from .residuals import Residuals
from .ridge import Ridge

MOST_CELLS = 16_000  # in one table
MOST_VALUES = 400_000  # in all tables, for all scores
TERMS_A_ROUND = 20
PARENTS = 10  # so many fitted pairs, and as many promising ones, are tried with a third feature
CARRIED_OVER = 200  # candidates that are weighed again in the next round
TRIPLE_HANDICAP = 1.5  # nats: there are more triples than pairs to be lucky
WEAK_FEATURES = 12
WEAK_SIZE = 0.08  # of all weak pairs together, as a share of the variance of the scores so far
WEAK_DECAY = 0.75

Weighed = list[tuple[float, Block]]


class Proposer:
    def __init__(
        self, singles: Sequence[Basis], for_pairs: Sequence[Basis], for_triples: Sequence[Basis]
    ) -> None:
        self._singles = [Block((basis,)) for basis in singles]
        self._candidates = list(allowed(combinations(for_pairs, 2)))
        self._for_triples = for_triples
        self._finer = _matching(for_triples, for_pairs) | _matching(for_pairs, singles)
        self._tried = {block.bases for block in self._candidates}
        self._weighed: Weighed = []

    def look_at(self, ridge: Ridge) -> None:
        """Weigh the candidates against what `ridge` now leaves."""
        self._residuals = residuals = Residuals(ridge)
        cells = sum(block.n_cells for block in ridge.blocks)
        self._room = MOST_VALUES // ridge.problem.n_scores - cells
        present = {block.bases for block in ridge.blocks}
        absent = (b for b in [*self._singles, *self._candidates] if b.bases not in present)
        weighed = _ranked(map(residuals.weigh, absent))
        promising = (block for evidence, block in weighed if evidence > 1)
        fitted = sorted(ridge.blocks, key=lambda block: -block.size)
        triples = self._new_triples([*_first_pairs(promising), *_first_pairs(fitted)])
        new = self._untried(chain(triples, self._refined(fitted)))
        self._weighed = _ranked([*weighed, *map(residuals.weigh, new)])
        self._candidates = [b for _, b in self._weighed if len(b.bases) > 1][:CARRIED_OVER]

    def propose(self, needed: float) -> list[Block]:
        """The best blocks with the `needed` evidence, each beyond what those before it explain."""

        def enough(evidence: float, block: Block) -> bool:
            return evidence > needed + TRIPLE_HANDICAP * (len(block.bases) == 3)

        queue = [pair for pair in self._weighed[: 6 * TERMS_A_ROUND] if enough(*pair)]
        chosen: list[Block] = []
        while queue and len(chosen) < TERMS_A_ROUND:
            evidence, block = self._residuals.weigh(queue.pop(0)[1])
            if not enough(evidence, block) or block.n_cells > self._room:
                continue
            if queue and evidence < 0.7 * queue[0][0]:  # it has fallen behind the others
                queue = _ranked([*queue, (evidence, block)])
                continue
            self._residuals.absorb(block)
            self._room -= block.n_cells
            chosen.append(block)
        return chosen

    def _new_triples(self, pairs: Iterable[Block]) -> Iterator[Block]:
        """Each pair with one more feature, all on the coarser bases that triples have."""
        coarser = {(basis.feature, type(basis.along)): basis for basis in self._for_triples}
        for pair in pairs:
            first, second = (coarser.get((s.feature, type(s.along))) for s in pair.bases)
            if first and second:
                yield from allowed((first, second, third) for third in self._for_triples)

    def _refined(self, fitted: Iterable[Block]) -> Iterator[Block]:
        """The largest interactions again, with some of their features on a finer grid."""
        for block in [block for block in fitted if len(block.bases) > 1][:PARENTS]:
            choices = (dict.fromkeys((b, self._finer.get(b, b))) for b in block.bases)
            yield from allowed(islice(product(*choices), 1, None))

    def _untried(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            if block.bases not in self._tried:
                self._tried.add(block.bases)
                yield block


def _matching(coarse: Sequence[Basis], fine: Sequence[Basis]) -> dict[Basis, Basis]:
    """For each coarse basis, a fine one of the same feature that has more shapes."""
    return {
        basis: other
        for basis, other in product(coarse, fine)
        if basis.feature == other.feature
        and isinstance(basis.along, Axis)
        and len(other.smoothness) > 1.2 * len(basis.smoothness)
    }


def weak_pairs(ridge: Ridge, bases: Sequence[Basis], ranking: Sequence[int]) -> list[Block]:
    """All pairs of the leading features, under one strong penalty.

    Where features are correlated, an interaction is spread over many pairs, none of which has
    evidence of its own.
    """
    tables = {basis.feature: basis for basis in reversed(bases) if isinstance(basis.along, Axis)}
    leading = [tables[feature] for feature in ranking if feature in tables][:WEAK_FEATURES]
    pairs = list(allowed((a, b) for rank, b in enumerate(leading) for a in leading[:rank]))
    room = MOST_VALUES / 2 / ridge.problem.n_scores
    count = sum(cells <= room for cells in accumulate(pair.n_cells for pair in pairs))
    size = WEAK_SIZE * float(ridge.scores.var(axis=0).mean())
    return [replace(pair, size=size / count, decay=WEAK_DECAY) for pair in pairs[:count] if size]


def allowed(groups: Iterable[tuple[Basis, ...]]) -> Iterator[Block]:
    """The blocks of those groups that make a table: distinct features, and one slope at most."""
    for bases in groups:
        block = Block(tuple(sorted(bases, key=lambda basis: basis.feature)))
        slopes = sum(isinstance(basis.along, Slope) for basis in bases)
        if len(block.features) == len(bases) and slopes <= 1 and block.n_cells <= MOST_CELLS:
            yield block


def _ranked(weighed: Iterable[tuple[float, Block]]) -> Weighed:
    return sorted(weighed, key=lambda pair: -pair[0])


def _first_pairs(blocks: Iterable[Block]) -> list[Block]:
    return [block for block in blocks if len(block.bases) == 2][:PARENTS]
