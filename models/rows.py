"""What every model is given: the matrix, the outcome and what is being asked."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..spec.config import Task
from ..spec.features import Feature
from .family import Family, default_family

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]


@dataclass(frozen=True)
class Problem:
    features: Sequence[Feature]
    task: Task
    n_classes: int = 0
    seed: int = 0
    n_jobs: int = 1
    distribution: Family | None = None  # where it is not the task's default
    design_effect: float = 1  # so many rows tell as much as one would, where rows are alike
    arrival: int | None = None  # without a time: the feature along which new rows arrive

    @property
    def family(self) -> Family:
        return self.distribution or default_family(self.task, self.n_classes)

    @property
    def n_scores(self) -> int:
        return self.family.n_scores


@dataclass(frozen=True)
class Rows:
    x: Floats  # (rows, features), column-major; `Feature` says how each column is coded
    y: Floats | None = None  # the number, or the class's index
    weight: Floats | None = None
    segment: NDArray[np.int32] | None = None  # from 0; -1 is blank or unseen
    time: Floats | None = None  # days for a date, else the number; NaN is blank
    known: Floats | None = None  # when the outcome became known, where that is after `time`
    # A uniform hash of the row's key. Rows that share it stay together in every split.
    key: NDArray[np.uint64] | None = None
    entity: NDArray[np.uint64] | None = None  # a like hash of the row's customer, or the like
    newcomer: NDArray[np.bool_] | None = None  # the model was fitted on no row of that entity
    # False where a filter keeps the row out of fitting. It is still validated on.
    trainable: NDArray[np.bool_] | None = None
    offset: Floats | None = None  # (rows, scores): a known part of the scores, which is not fitted
    mentions: NDArray[np.object_] | None = None  # (rows, texts): the phrase to name, or None

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        names = [field.name for field in fields(cls) if getattr(parts[0], field.name) is not None]
        columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return cls(**columns | {"x": np.asfortranarray(columns["x"])})

    def __len__(self) -> int:
        return len(self.x)

    @property
    def outcome(self) -> Floats:
        assert self.y is not None, "these rows have no outcome"
        return self.y

    @property
    def weights(self) -> Floats:
        return np.ones(len(self)) if self.weight is None else self.weight

    @property
    def unit_weights(self) -> Floats:
        """The weights with a mean of 1, so that their unit changes no penalty."""
        if self.weight is None or not self.weight.any():
            return np.ones(len(self))
        return self.weight / self.weight.mean()

    @property
    def exposure(self) -> Floats:
        """The factor that the offset stands for, where effects multiply. Without one it is 1."""
        return np.exp(self.plus_offset(np.zeros(1)))[:, 0]

    @property
    def without_matrix(self) -> Self:
        """Taking some of these copies no features."""
        return replace(self, x=self.x[:, :0])

    def plus_offset(self, scores: Floats) -> Floats:
        """(rows, scores), from a model's scores or from one constant for each score."""
        scores = scores if scores.ndim == 2 else np.tile(scores, (len(self), 1))
        return scores if self.offset is None else scores + self.offset

    def take(self, chosen: Indexes | NDArray[np.bool_] | slice) -> Self:
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        x = columns.pop("x")
        if isinstance(chosen, slice):
            x = x[chosen]
        else:  # by column: numpy's own `take` would first copy the whole of a sliced matrix
            places = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
            whole, x = x, np.empty((len(places), x.shape[1]), x.dtype, order="F")
            for index, column in enumerate(whole.T):
                x[:, index] = column[places]
        return replace(self, x=x, **{k: v[chosen] for k, v in columns.items() if v is not None})
