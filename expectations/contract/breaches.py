"""Jumps in blanks, changes of unit and overwritten columns, told from noise in each scope."""

import math
from collections.abc import Iterator
from typing import Any

from ...features.recipe import SEGMENT_SEPARATOR
from ..checks import Check, Rule, or_none_found

Scope = dict[str, Any]
Rated = tuple[float, Check]  # by how near it is to a breach, which is over 1

REMEDY = "Check the data, or pass --accept-data if the change is real."
MIN_ROWS = 5  # fewer blanks or numbers than this show nothing
# In orders of magnitude. A season can move the new rows or a segment further than the whole table.
TABLE_SHIFT, PART_SHIFT = 0.85, 1.5
NOISE_MARGIN = 0.4  # a shift must be this much more than chance gives
OVERWRITTEN_ROWS, OVERWRITTEN_SHARE = 30, 0.95
FALSE_STOPS = 0.001  # the chance of one, shared among all the scopes


BLANKS = Rule("Contract: rise in blanks", "drift", REMEDY, stops=True)
UNIT = Rule("Contract: change of unit", "drift", REMEDY, stops=True)
OVERWRITTEN = Rule("Contract: overwritten column", "drift", REMEDY, stops=True)


def in_scopes(scopes: list[Scope], fullest_bins: list[Scope], moving: list[str]) -> list[Check]:
    checks = [
        *_worst(_blank_jump(scope) for scope in scopes),
        *_worst(_unit_change(scope, scope["name"] in moving) for scope in scopes),
        *_worst(_overwritten(scope) for scope in fullest_bins if scope["old_share"] <= 0.6),
    ]
    return or_none_found(checks, BLANKS, UNIT, OVERWRITTEN)


def _worst(rated: Iterator[Rated | None]) -> list[Check]:
    """For each column its widest scope in breach, else the one nearest to it."""
    worst: dict[str, Rated] = {}
    for nearness, check in filter(None, rated):
        so_far, _ = worst.setdefault(check.columns[0], (nearness, check))
        if so_far <= 1 and nearness > so_far:
            worst[check.columns[0]] = nearness, check
    return [check for _, check in worst.values()]


def _overwritten(scope: Scope) -> Rated:
    """A blank may be written as 0 or as UNKNOWN."""
    holds = "values that the champion has never seen" if scope["bin"] == -2 else "about one value"
    name, nearness = scope["name"], scope["share"] / OVERWRITTEN_SHARE
    measured = (
        f"{holds} in {scope['share']:.0%} of {_rows(scope)}, "
        f"against {scope['old_share']:.0%} before"
    )
    limit = f"at most {OVERWRITTEN_SHARE:.0%}"
    evidence = f"{name!r} seems overwritten: it holds {measured}"
    return nearness, Check(OVERWRITTEN, [name], measured, limit, nearness > 1, evidence)


def _blank_jump(scope: Scope) -> Rated | None:
    name, old, new = scope["name"], scope["old_blank_share"], scope["blank_share"]
    rows, old_rows = scope["size"], scope["old_size"]
    if new * rows < MIN_ROWS or new <= old:
        return None
    # The emptier a column was, the more of what is left must go.
    allowed = (1 - old) * (0.2 + 0.7 * old)
    joint = (old * old_rows + new * rows) / (old_rows + rows)
    surprise = rows * divergence(new, joint) + old_rows * divergence(old, joint)
    nearness = min((new - old) / allowed, surprise / math.log(scope["scopes"] / FALSE_STOPS))
    measured = f"blank in {new:.0%} of {_rows(scope)}, against {old:.0%} before"
    limit = f"at most {old + allowed:.0%}, or within chance"
    return nearness, Check(BLANKS, [name], measured, limit, nearness > 1, f"{name!r} is {measured}")


def divergence(share: float, expected: float) -> float:
    """Kullback-Leibler. Times the rows, it bounds the log of the chance of such a share."""
    sides = ((share, expected), (1 - share, 1 - expected))
    return sum(p * math.log(p / q) for p, q in sides if p > 0 and q > 0)


def _unit_change(scope: Scope, is_moving: bool) -> Rated | None:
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
    allowed = max(allowed, noise + NOISE_MARGIN, 1.5 * deviation * scope["only_new"])
    times, most = (10 ** min(orders, 300) for orders in (abs(shift), allowed))
    name, direction = scope["name"], "larger" if shift > 0 else "smaller"
    evidence = (
        f"{name!r} seems to have changed its unit: in {_rows(scope)} its values are "
        f"about {times:,.0f} times {direction} than before"
    )
    measured = f"{times:,.2f} times {direction if shift else 'as large'} in {_rows(scope)}"
    limit, nearness = f"at most {most:,.1f} times", abs(shift) / allowed
    return nearness, Check(UNIT, [name], measured, limit, nearness > 1, evidence)


def _rows(scope: Scope) -> str:
    rows = f"the {scope['size']:,} {'new ' * scope['only_new']}rows"
    if scope["segment"] is None:
        return rows
    return f"{rows} of the segment {scope['segment'].replace(SEGMENT_SEPARATOR, ' / ')!r}"
