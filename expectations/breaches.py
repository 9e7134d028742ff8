"""Jumps in blanks, changes of unit and overwritten columns, told from noise in each scope."""

import math
from collections.abc import Iterator
from typing import Any

from ..features.recipe import SEGMENT_SEPARATOR
from .validation import Measurement, Rule

Scope = dict[str, Any]

REMEDY = "Check the data, or pass --accept-data if the change is real."
MIN_ROWS = 5  # fewer blanks or numbers than this show nothing
# In orders of magnitude. A season can move the new rows or a segment further than the whole table.
TABLE_SHIFT, PART_SHIFT = 0.85, 1.5
NOISE_MARGIN = 0.4  # a shift must be this much more than chance gives
OVERWRITTEN_ROWS, OVERWRITTEN_SHARE = 30, 0.95
FALSE_STOPS = 0.001  # the chance of one, shared among all the scopes


def breach(statistic: str, low: float | None = None, high: float | None = None) -> Rule:
    return Rule(statistic, "drift", REMEDY, low, high, stops=True)


BLANKS = breach("blank_jump_over_allowed", high=1)
UNIT = breach("magnitude_shift_over_allowed", high=1)
OVERWRITTEN = breach("one_value_share_over_allowed", high=1)


def blank_jumps(scopes: list[Scope]) -> list[Measurement]:
    return _worst(_blank_jump(scope) for scope in scopes)


def unit_changes(scopes: list[Scope], moving: list[str]) -> list[Measurement]:
    return _worst(_unit_change(scope, scope["name"] in moving) for scope in scopes)


def overwritten(scopes: list[Scope]) -> list[Measurement]:
    """A blank may be written as 0 or as UNKNOWN."""
    return _worst(_overwritten(scope) for scope in scopes if scope["old_share"] <= 0.6)


def _overwritten(scope: Scope) -> Measurement:
    holds = "values that the champion has never seen" if scope["bin"] == -2 else "about one value"
    evidence = (
        f"{scope['name']!r} seems overwritten: it holds {holds} in {scope['share']:.0%} of "
        f"{_rows(scope)}, against {scope['old_share']:.0%} before"
    )
    return Measurement(OVERWRITTEN, [scope["name"]], scope["share"] / OVERWRITTEN_SHARE, evidence)


def _worst(measurements: Iterator[Measurement | None]) -> list[Measurement]:
    """For each column its widest scope in breach, else the one nearest to it."""
    worst: dict[str, Measurement] = {}
    for found in filter(None, measurements):
        so_far = worst.setdefault(found.columns[0], found)
        if so_far.value <= 1 and found.value > so_far.value:
            worst[found.columns[0]] = found
    return list(worst.values())


def _blank_jump(scope: Scope) -> Measurement | None:
    old, new, rows, old_rows = (
        scope[k] for k in ("old_blank_share", "blank_share", "size", "old_size")
    )
    if new * rows < MIN_ROWS or new <= old:
        return None
    # The emptier a column was, the more of what is left must go.
    allowed = (1 - old) * (0.2 + 0.7 * old)
    joint = (old * old_rows + new * rows) / (old_rows + rows)
    surprise = rows * _divergence(new, joint) + old_rows * _divergence(old, joint)
    value = min((new - old) / allowed, surprise / math.log(scope["scopes"] / FALSE_STOPS))
    evidence = (
        f"{scope['name']!r} is blank in {new:.0%} of {_rows(scope)}, against {old:.0%} before"
    )
    return Measurement(BLANKS, [scope["name"]], value, evidence)


def _divergence(share: float, expected: float) -> float:
    """Kullback-Leibler. Times the rows, it bounds the log of the chance of such a share."""
    sides = ((share, expected), (1 - share, 1 - expected))
    return sum(p * math.log(p / q) for p, q in sides if p > 0 and q > 0)


def _unit_change(scope: Scope, is_moving: bool) -> Measurement | None:
    shift, deviation = scope["shift"], scope["deviation"]
    if shift is None or min(scope["numbers"], scope["old_numbers"]) < MIN_ROWS:
        return None
    is_part = scope["only_new"] or scope["segment"] is not None
    allowed = PART_SHIFT if is_part else TABLE_SHIFT
    if is_moving and shift > 0:
        allowed = PART_SHIFT + math.log10(max(scope["growth"], 1))
    # Rows that share one value, such as a day's temperature, are a single draw.
    draws = 1 if scope["is_one_value"] else scope["numbers"]
    error = deviation * math.sqrt(1 / draws + 1 / scope["old_numbers"])
    noise = error * math.sqrt(2 * math.log(scope["scopes"] / FALSE_STOPS))
    value = abs(shift) / max(allowed, noise + NOISE_MARGIN, 1.5 * deviation * scope["only_new"])
    direction = "larger" if shift > 0 else "smaller"
    evidence = (
        f"{scope['name']!r} seems to have changed its unit: in {_rows(scope)} its values are "
        f"about {10 ** min(abs(shift), 300):,.0f} times {direction} than before"
    )
    return Measurement(UNIT, [scope["name"]], value, evidence)


def _rows(scope: Scope) -> str:
    rows = f"the {scope['size']:,} {'new ' * scope['only_new']}rows"
    if scope["segment"] is None:
        return rows
    return f"{rows} of the segment {scope['segment'].replace(SEGMENT_SEPARATOR, ' / ')!r}"
