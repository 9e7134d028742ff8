"""Settles each column's decimal mark and date order.

A column's own cells come first. Where they allow two readings, a stored format decides, unless the
other columns show that the file follows another convention. With nothing to go by, reading stops.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from ...spec.errors import InputError
from ...spec.table import Alert, ColumnFormat
from ...sql.engine import ident
from ..sources.cells import noted
from .casts import is_number_type
from .dates import ORDERS, Reading, likeliest, order_of
from .survey import Survey

Mark = Literal[".", ","]
Choice = TypeVar("Choice")
Choices = dict[str, Choice | None]  # by column

_TYPO_SHARE = 0.02


@dataclass
class Conventions:
    cells: Survey
    stored: dict[str, ColumnFormat]
    section: str | None  # where the configuration can settle a doubt; None when scoring
    ignored: Collection[str] = ()
    alerts: list[Alert] = field(default_factory=list)

    def decimals(self, names: list[str], may_use_comma: bool) -> dict[str, Mark | None]:
        own = {name: self._own_decimal(name) for name in names}
        stored = {name: self.stored[name].decimal for name in names if name in self.stored}
        shared, is_new = _shared(own, stored)
        known = {} if is_new else stored
        return {n: own[n] or known.get(n) or shared or self._assumed(n, may_use_comma) for n in own}

    def date_readings(self, tried: dict[str, list[Reading]]) -> dict[str, Reading]:
        tied = {name: [r for r in each if r.read == each[0].read] for name, each in tried.items()}
        own = {n: None if rivals else order_of(one.patterns) for n, (one, *rivals) in tied.items()}
        stored = {n: order_of(self.stored[n].date_patterns) for n in tied if n in self.stored}
        shared, is_new = _shared(own, stored)
        chosen = {}
        for name, best in tied.items():
            self._refuse_mixed(name, best[0])
            orders = [None if is_new else stored.get(name), shared, stored.get(name)]
            known = (reading for order in orders for reading in best if reading.order == order)
            chosen[name] = next(known, None) or self._guessed(name, best)
        return chosen

    def _own_decimal(self, name: str) -> Mark | None:
        found, settings = self.cells.columns[name], self.cells.settings_of(name)
        if settings.decimal:
            return settings.decimal
        if is_number_type(self.cells.types[name]) or found.points == found.commas:
            return None
        return "." if found.points > found.commas else ","

    def _assumed(self, name: str, may_use_comma: bool) -> Mark | None:
        found = self.cells.columns[name]
        if not found.ambiguous or is_number_type(self.cells.types[name]):
            return None
        # Commas between the cells speak for a decimal point, but 987 beside 1.234 does not.
        is_beside_whole = "." in found.ambiguous_example and found.ambiguous < found.numbers
        if (may_use_comma or is_beside_whole) and self.section and name not in self.ignored:
            raise InputError(
                f"In {name!r}, the mark in {found.ambiguous_example!r} may be a decimal mark or "
                f'separate thousands. Set decimal = "." or decimal = "," under '
                f"[{self.section}.{ident(name)}] in the config file."
            )
        return "."

    def _guessed(self, name: str, tied: list[Reading]) -> Reading:
        if len({reading.digest for reading in tied}) == 1 or name in self.ignored:
            return tied[0]
        if not (reading := likeliest(tied)):
            ways = " or ".join(ORDERS[reading.order] for reading in tied)
            example = tied[0].example or tied[1].example
            raise InputError(
                f"In {name!r}, dates such as {example!r} may be {ways}. {self._fix(name, tied)}"
            )
        message = (
            f"No cell of {name!r} settles the order of its dates. They were read "
            f"{ORDERS[reading.order]}, as such dates usually are. "
            "If that is wrong, set the column's `date_format`."
        )
        self.alerts.append(noted(message, name))
        return reading

    def _refuse_mixed(self, name: str, chosen: Reading) -> None:
        """Where some cells are day first and some month first, 3/4 could be either."""
        is_mixed = chosen.readable - chosen.read > max(_TYPO_SHARE * chosen.readable, 1)
        if is_mixed and self.section and name not in self.ignored:
            example = f", such as {chosen.in_other_order!r}" if chosen.in_other_order else ""
            raise InputError(
                f"{name!r} mixes dates that are {ORDERS[chosen.order]} with dates that are "
                f"not{example}. {self._fix(name, [chosen])}"
            )

    def _fix(self, name: str, options: list[Reading]) -> str:
        if not self.section:
            return "The training data does not settle it: write the dates as 2024-12-31."
        patterns = " or ".join(f'"{one.patterns[0]}"' for one in options if one.patterns)
        return (
            f"Set date_format = {patterns} under [{self.section}.{ident(name)}] in the config "
            'file (type = "category" if they are no dates), or write them as 2024-12-31.'
        )


def _shared(own: Choices[Choice], stored: Choices[Choice]) -> tuple[Choice | None, bool]:
    """What all columns that show a convention agree on, and whether one used to have another."""
    shown = {name: choice for name, choice in own.items() if choice}
    if len(set(shown.values())) != 1:
        return None, False
    is_new = any(stored.get(name) not in (None, choice) for name, choice in shown.items())
    return next(iter(shown.values())), is_new
