"""What drives the holdout model's predictions, studied on rows that it has not seen."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...bundle.bundle import Bundle
from ...sql.engine import Connection
from .dependence import Dependence, dependences
from .groups import GroupStudy, study_groups
from .importance import Importance, permutation_effects
from .labels import free_texts
from .probe import Probe

TOP_DRIVERS = 6
MOST_LEVERS = 10


@dataclass(frozen=True)
class Drivers:
    rows: int  # on which the effects were measured
    effects: list[Importance]  # largest first
    unmeasured: list[str]  # the columns of a wide table that move the predictions least
    dependences: list[Dependence]
    groups: GroupStudy

    @property
    def importance(self) -> dict[str, float]:
        """Each input column's share of the total, largest first."""
        shares = {effect.column: effect.share for effect in self.effects}
        return shares | dict.fromkeys(self.unmeasured, 0.0)

    @property
    def without_effect(self) -> list[str]:
        return [effect.column for effect in self.effects if not effect.matters]


def study_drivers(db: Connection, bundle: Bundle, holdout: pa.Table) -> Drivers:
    """`holdout` has the recipe's typed input columns and the outcome."""
    config, probe = bundle.manifest.config, Probe(db, bundle)
    holdout = shuffled(holdout, config.seed)
    effects, rows = permutation_effects(probe, holdout)
    measured = [effect.column for effect in effects]
    top = [effect.column for effect in effects[:TOP_DRIVERS] if effect.matters]
    levers = [column for column in measured if column in config.levers and column not in top]
    swept = [c for c in top + levers[:MOST_LEVERS] if c not in free_texts(bundle.recipe)]
    return Drivers(
        rows=rows,
        effects=effects,
        unmeasured=[column for column in bundle.recipe.inputs if column not in measured],
        dependences=dependences(probe, holdout, swept),
        groups=study_groups(probe, holdout, top),
    )


def shuffled(table: pa.Table, seed: int) -> pa.Table:
    """So that the first rows are a fair sample, however the file was sorted."""
    return table.take(np.random.default_rng(seed).permutation(len(table)))
