"""What the screening hands on to the features, the contract and `improve`."""

from dataclasses import dataclass, field

from ...spec.table import Target
from ..checks import Check
from ..profile.pairs import Pair
from ..profile.shapes import Outliers


@dataclass
class ColumnProfile:
    """Of all labelled rows."""

    filled: int
    checksum: int | None
    low: float | None  # dates count in days, and text by its hash
    high: float | None
    levels: int = 0  # of a text feature

    @property
    def has_one_value(self) -> bool:
        return self.filled > 0 and self.low == self.high


@dataclass
class Screening:
    target: Target
    rows: int
    columns: dict[str, ColumnProfile]  # the target too
    excluded: dict[str, str] = field(default_factory=dict)
    strengths: dict[str, float] = field(default_factory=dict)
    disguised: dict[str, list[float]] = field(default_factory=dict)  # codes for a blank
    outliers: dict[str, Outliers] = field(default_factory=dict)
    duplicates: dict[str, str] = field(default_factory=dict)  # from a copy to its original
    collinear: list[Pair] = field(default_factory=list)
    determines: list[Pair] = field(default_factory=list)  # [child, parent]
    leaking_pairs: list[list[str]] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)

    @property
    def features(self) -> list[str]:
        return [n for n in self.columns if n != self.target.column and n not in self.excluded]
