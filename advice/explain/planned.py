"""Which way each planned column moves a forecast, tried on the newest known periods."""

from dataclasses import dataclass, replace

import numpy as np

from ...bundle.bundle import Bundle
from ...features.recipe import Derived
from ...models.rows import Floats
from ...spec.features import BLANK
from ...sql.engine import Connection
from .labels import value_label

ROWS = 500
MOST_COLUMNS, MOST_SETTINGS = 8, 8
RISE = 0.1  # of each row's own amount, since series differ in theirs


@dataclass(frozen=True)
class PlannedEffect:
    column: str
    change: float  # a share of the total
    ends: tuple[str, str] | None  # from the usual setting to the most unlike; None: for a `RISE`


def planned_effects(db: Connection, bundle: Bundle) -> list[PlannedEffect]:
    """The largest first."""
    served, forecast = bundle.forecast, bundle.recipe.series
    if not served.follows_plan:
        return []
    past = bundle.encode(db, bundle.past)
    assert past.time is not None
    is_new = forecast.calendar.periods(past.time) >= served.panel.periods - forecast.ahead
    rows = past.take(np.flatnonzero(is_new)[:ROWS])

    def total(index: int, values: Floats | float) -> float:
        x = rows.x.copy(order="F")
        x[:, index] = values
        return float(np.nansum(served.predict(replace(rows, x=x)).values))

    found = []
    for index, column in enumerate(forecast.planned[:MOST_COLUMNS]):
        own, feature = rows.x[:, index], bundle.recipe.features[index]
        if settings := _settings(feature, past.x[:, index], index not in forecast.needed):
            totals = {label: total(index, code) for label, code in settings.items()}
            usual = max(settings, key=lambda label: _count(past.x[:, index], settings[label]))
            other = max(totals, key=lambda label: abs(totals[label] - totals[usual]))
            before, after, ends = totals[usual], totals[other], (usual, other)
        else:
            before, after, ends = total(index, own), total(index, own + RISE * abs(own)), None
        if before > 0:
            found.append(PlannedEffect(column, after / before - 1, ends))
    return sorted(found, key=lambda effect: -abs(effect.change))


def _count(values: Floats, code: float) -> int:
    return int(np.isclose(values, code, equal_nan=True).sum())


def _settings(feature: Derived, values: Floats, takes_blank: bool) -> dict[str, float]:
    """The commonest levels, or the two values of a flag. An amount has none."""
    known = np.unique(values[~np.isnan(values)])
    if feature.levels:
        found = {level: float(code) for code, level in enumerate(feature.levels[:MOST_SETTINGS])}
    else:
        found = {value_label(feature, value): value for value in known[: 2 * (len(known) <= 2)]}
    if found and takes_blank:
        found[BLANK] = np.nan
    return found if len(found) > 1 else {}
