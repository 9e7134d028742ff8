"""Which of many candidate features help on validation rows, judged by quick boosters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...spec.features import LEVEL_CAP
from ..additive import Additive
from ..folds import first_folds, make_folds
from ..groups import Groups
from ..model import Model
from ..rows import Floats, Problem, Rows
from ..trees.boosting import quick_fit

SIZES = (0, 3, 6, 12, 24)
VALIDATION_ROWS = 3_000
DOUBT = 0.5  # standard errors by which more features must be better
EVIDENCE = 1.5  # and by which any must be better than none


def helpful_features(rows: Rows, problem: Problem, candidates: Sequence[int]) -> list[int]:
    """The fewest of the `candidates` that do about as well as any more, beside the others."""
    # The levels of an id would be learnt by heart, and hide what the candidates say.
    others = [
        index
        for index, feature in enumerate(problem.features)
        if index not in candidates and len(feature.levels) <= LEVEL_CAP
    ]
    trial = _Trial(rows, problem, others)
    gains = trial.gains([*candidates])
    ranked = [candidates[place] for place in np.argsort(-gains, kind="stable") if gains[place] > 0]
    sets = [ranked[:size] for size in sorted({min(size, len(ranked)) for size in SIZES})]
    fits = [trial.fit(chosen) for chosen in sets]
    losses = [trial.losses(chosen, models) for chosen, models in zip(sets, fits, strict=True)]
    best = min(losses, key=lambda own: np.average(own, weights=trial.weights))
    if not trial.is_worse(losses[0], best, EVIDENCE):
        return []
    chosen, models, own = next(
        found
        for found in zip(sets, fits, losses, strict=True)
        if not trial.is_worse(found[2], best, DOUBT)
    )
    return sorted(
        index for index in chosen if trial.is_worse(trial.losses(chosen, models, index), own, 0)
    )


class _Trial:
    def __init__(self, rows: Rows, problem: Problem, others: list[int]) -> None:
        folds = first_folds(make_folds(rows, problem.task), VALIDATION_ROWS)
        self._sides = [(rows.take(fold.training), rows.take(fold.validation)) for fold in folds]
        self._problem, self._others = problem, others
        self.weights = np.concatenate([rows.unit_weights[fold.validation] for fold in folds])

    def gains(self, chosen: list[int]) -> Floats:
        return self._fit(chosen, *self._sides[0])[1][len(self._others) :]

    def fit(self, chosen: list[int]) -> list[Model]:
        return [self._fit(chosen, *sides)[0] for sides in self._sides]

    def losses(self, chosen: list[int], models: list[Model], shuffled: int | None = None) -> Floats:
        found, random = [], np.random.default_rng(self._problem.seed)
        for model, (_, validation) in zip(models, self._sides, strict=True):
            x = self._with(chosen, validation).x
            if shuffled is not None:
                random.shuffle(x[:, len(self._others) + chosen.index(shuffled)])
            scores = validation.plus_offset(model.scores(x))
            found.append(self._problem.family.losses(scores, validation.outcome))
        return np.concatenate(found)

    def is_worse(self, losses: Floats, rival: Floats, errors: float) -> bool:
        whole = Groups.of(np.zeros(len(losses), np.intp), 1, self.weights)
        (rise,), (error,) = whole.mean_and_error(losses - rival)
        return bool(rise > errors * error)

    def _fit(self, chosen: list[int], training: Rows, validation: Rows) -> tuple[Model, Floats]:
        features = [self._problem.features[index] for index in (*self._others, *chosen)]
        problem = replace(self._problem, features=features, arrival=None)
        if not features:
            return Model(Additive(problem.family.best_constant(training), ())), np.zeros(0)
        return quick_fit(self._with(chosen, training), self._with(chosen, validation), problem)

    def _with(self, chosen: list[int], rows: Rows) -> Rows:
        return replace(rows, x=np.asfortranarray(rows.x[:, [*self._others, *chosen]]))
