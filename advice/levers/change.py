"""A signed amount or percentage, by which each row's own number moves."""

import math
import re
from dataclasses import dataclass
from typing import Self

from ...models.rows import Floats
from ...spec.errors import InputError


@dataclass(frozen=True)
class Change:
    amount: float
    is_percent: bool

    @classmethod
    def read(cls, text: str) -> Self | None:
        """From `-10%` or `+5`."""
        written = re.fullmatch(r"\s*([-+](?:\d+\.?\d*|\.\d+))\s*(%?)\s*", text)
        if not written or not math.isfinite(amount := float(written[1])):
            return None
        if written[2] and amount < -100:
            raise InputError(f"Nothing falls by more than 100%, and {text.strip()} would.")
        return cls(amount, bool(written[2]))

    def __str__(self) -> str:
        return f"{self.amount:+.12g}{'%' * self.is_percent}"

    def of(self, values: Floats) -> Floats:
        return values * (1 + self.amount / 100) if self.is_percent else values + self.amount
