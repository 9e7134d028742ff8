"""Fitting all blocks together, by Newton steps that conjugate gradients solve."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from ..additive import Additive, Located
from ..rows import Problem, Rows
from .bases import Basis, Singles
from .design import Block, Design
from .evidence import better_penalty
from .likelihood import Likelihood

INTERCEPT = Block((), size=1.0)
ITERATIONS = 12
LEAST_NOISE = 1e-6  # of the outcome's variance


class Ridge:
    """A fit in progress. `noise` is the dispersion, or 1 where the family has none."""

    def __init__(self, rows: Rows, problem: Problem, noise: float = 1.0) -> None:
        self.located, self.likelihood, self.noise = (
            Located(rows.x),
            Likelihood(rows, problem),
            noise,
        )
        self.problem = problem
        self.fitted: dict[Block, Singles] = {}
        self.required: set[tuple[Basis, ...]] = {()}  # kept whatever their evidence
        self.degrees_of_freedom = 0.0
        self.include([INTERCEPT])

    @property
    def blocks(self) -> list[Block]:
        return [block for block in self.fitted if block.bases]

    def include(self, blocks: Sequence[Block]) -> None:
        n_scores = self.problem.n_scores
        zeros = {b: np.zeros((len(b.smoothness), n_scores), np.float32) for b in blocks}
        self.restore(self.fitted | zeros)

    def restore(self, fitted: dict[Block, Singles]) -> None:
        self.fitted = fitted
        self._design = Design(list(fitted), self.located)
        self.scores = self._design.scores(self._coefficients())

    def settle(self) -> None:
        """Bring the coefficients and the penalties into line with each other."""
        for _ in range(2):
            self.step()
            self._retune()
        self.step()

    def converge(self) -> None:
        for _ in range(10):
            if self.step() < 1 + len(self.scores) * 5e-4:
                return

    def step(self) -> float:
        """One Newton step. Gives the fall in the penalised loss, in nats."""
        design, likelihood, start = self._design, self.likelihood, self._coefficients()
        family, expected = likelihood.family, likelihood.expected(self.scores)
        variances = np.concatenate([block.variances for block in self.fitted])[:, None]
        penalty = self.noise / np.maximum(variances, 1e-20)
        restraint = likelihood.restraint(expected)
        precision = design.project_squared(likelihood.curvature(expected) + restraint)
        self.degrees_of_freedom = min(
            float((precision / (precision + penalty)).sum()), expected.size
        )
        scale = 1 / np.sqrt(precision + penalty)

        def curve(flat: Singles) -> Singles:
            change = flat.reshape(start.shape) * scale
            moved = design.scores(change)
            fall = family.hessian_times(moved, expected, likelihood.weight) + restraint * moved
            return ((design.project(fall) + penalty * change) * scale).ravel()

        gradient = (design.project(likelihood.gradient(expected)) - penalty * start) * scale
        hessian = LinearOperator((start.size, start.size), curve, dtype=np.float32)
        close_enough = 0.1 * np.sqrt(self.noise)  # a tenth of one standard error
        solution, _ = cg(hessian, gradient.ravel(), atol=close_enough, maxiter=ITERATIONS)
        return self._descend(start, solution.reshape(start.shape) * scale, penalty)

    def _descend(self, start: Singles, change: Singles, penalty: Singles) -> float:
        moved = self._design.scores(change)

        def loss(length: float) -> float:
            misfit = self.likelihood.losses(self.scores + length * moved).sum()
            return misfit + float((penalty * (start + length * change) ** 2).sum()) / 2

        before = loss(0)
        for length in (1, 1 / 2, 1 / 4, 1 / 16):
            if (fall := before - loss(length)) > 0:
                self.scores = self.scores + length * moved
                parts = zip(self.fitted, self._design.spans, strict=True)
                self.fitted = {b: start[span] + length * change[span] for b, span in parts}
                return fall / self.noise
        return 0.0

    def _retune(self) -> None:
        """Estimate the noise and each block's penalty again, and drop blocks without evidence."""
        likelihood = self.likelihood
        if likelihood.family.has_dispersion:
            # Terms that overlap count their degrees of freedom many times over.
            count = float(likelihood.weight.sum())
            spare = max(count - self.degrees_of_freedom, count / 2)
            self.noise = max(likelihood.dispersion(self.scores) / spare, LEAST_NOISE)
        expected = likelihood.expected(self.scores)
        curvature = likelihood.curvature(expected) + likelihood.restraint(expected)
        precision = self._design.project_squared(curvature) / self.noise
        gradient = self._design.project(likelihood.gradient(expected)) / self.noise
        gradient += precision * self._coefficients()
        tuned = {}
        for (block, coefficients), span in zip(
            self.fitted.items(), self._design.spans, strict=True
        ):
            evidence, better = better_penalty(block, gradient[span], precision[span])
            if evidence > 0 or block.bases in self.required:
                tuned[better if block.bases else block] = coefficients
        if len(tuned) < len(self.fitted):
            self.restore(tuned)
        self.fitted = tuned

    def model(self) -> Additive:
        intercept, *terms = (block.term(values) for block, values in self.fitted.items())
        standard = Additive(intercept.table, tuple(terms))
        return standard.scaled(self.likelihood.unit, self.likelihood.baseline)

    def _coefficients(self) -> Singles:
        return np.concatenate(list(self.fitted.values()))
