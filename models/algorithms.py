"""The table of the algorithms. Other code asks for their traits, and knows none by name."""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .learner import Learner

BLEND = "blend"  # the weighted sum of the others; it has no learner


@dataclass(frozen=True)
class Traits:
    label: str
    learner_path: str = ""  # imported on first use: scoring needs no learner
    search_cost: int = 0  # a rank: the slowest searches start first
    refit_cost: float = 0  # against 200 rounds of boosting
    additive: bool = False  # a sum of tables, which can be drawn and written as SQL
    has_spread: bool = False  # predictions say how much its trees disagree
    fills_blend: bool = False  # joins a blend that would have fewer than two members
    shares_params: bool = False  # its search is slow, and the global params suit most segments

    @property
    def learner(self) -> "Learner":
        return pkgutil.resolve_name(f"{__package__}.{self.learner_path}")()


# From the most explainable to the least: a tie goes to the earlier one.
ALGORITHMS = {
    "glassbox": Traits(
        "Glass box",
        "glassbox.splines:Glassbox",
        3,
        0.3,
        additive=True,
        fills_blend=True,
        shares_params=True,
    ),
    "glm": Traits("GLM", "glassbox.glm:Glm", 1, 0.2, additive=True),
    "forest": Traits("Random forest", "trees.bagging:RandomForest", 2, 1.0, has_spread=True),
    "boosting": Traits("Boosting", "trees.boosting:Boosting", 4, 1.0, fills_blend=True),
    BLEND: Traits("Blend"),
}


def learners_for(asked: list[str]) -> list[str]:
    """Those asked for, and those that a blend needs; the slowest first."""
    names = set(asked) - {BLEND}
    if BLEND in asked and len(names) < 2:
        names |= {name for name, traits in ALGORITHMS.items() if traits.fills_blend}
    return sorted(names, key=lambda name: (-ALGORITHMS[name].search_cost, name))
