"""The ways in which a column's cells can be read as dates, and which of them the cells allow."""

import re
from dataclasses import dataclass

from ..sql.engine import records, render
from .survey import CELLS, Survey

_MONTHS = ["january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december"]  # fmt: skip
_WEEKDAY = r"(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)(?P<gap>,? +)"
_TIME = (
    r"(?P<joint>,? +|T|:| at )\d\d?:\d\d(?P<seconds>:\d\d)?(?P<fraction>\.\d+)?(?P<half> ?[ap]m)?"
    r"(?P<zone> ?(?:[-+]\d\d(?::?\d\d)?|z|[a-z]{3,4}|[a-z]+/\w+))?"
)
_CELL = re.compile(rf"(?:{_WEEKDAY})?(?P<day>.+?)(?:{_TIME})?", re.IGNORECASE)
_ORDERS = ("dmy", "mdy", "ymd")
ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass
class Reading:
    """One way to read a column. sql/reading/date_readings.sql defines the figures."""

    order: str
    patterns: list[str]
    read: int
    digest: int
    days: int
    months: int
    years: int
    last_day: int | None
    example: str | None
    unread: list[str] | None


def readings(cells: Survey, name: str, given: list[str] | None = None) -> list[Reading]:
    """A reading for each order of day, month and year, or by the `given` patterns; best first."""
    where = {"table": CELLS, "place": cells.columns[name].place}
    if given is not None:
        candidates = {order_of(given) or "dmy": given}
    else:
        examples = cells.db.execute(render("reading/date_shapes", **where)).fetchall()
        found = [patterns_of(example) for (example,) in examples]
        candidates = {
            order: list(dict.fromkeys(each[order] for each in found if order in each))
            for order in _ORDERS
        }
    rows = records(cells.db, render("reading/date_readings", readings=candidates, **where))
    tried = [Reading(patterns=candidates[row["order"]], **row) for row in rows]
    return sorted(tried, key=lambda reading: (-reading.read, _ORDERS.index(reading.order)))


def best_readings(tried: list[Reading]) -> list[Reading]:
    """Those that read the most cells."""
    return [reading for reading in tried if reading.read == tried[0].read]


def likeliest(tied: list[Reading]) -> Reading | None:
    """The reading that alone gives a calendar such as real data has, if one does."""
    if all("%d.%m." in pattern for pattern in tied[0].patterns) and tied[-1].order != "ymd":
        return tied[0]  # nobody writes the month first with points
    monthly = [r for r in tied if r.last_day == 1 and r.months >= 3 and r.years >= 2]
    if len(monthly) == 1:
        return monthly[0]
    first, second, *_ = sorted(tied, key=lambda reading: -reading.days)
    return first if first.days >= 25 and first.months > 1 and second.days <= 15 else None


def order_of(patterns: list[str]) -> str | None:
    """The order in the first pattern that could have been taken for another."""
    for pattern in patterns:
        order = "".join(re.findall(r"%-?([dmyY])", pattern))
        if order.lower() in _ORDERS and order != "Ymd":
            return order.lower()
    return None


def patterns_of(cell: str) -> dict[str, str]:
    """For each order that the cell's layout allows, the strptime pattern that reads it."""
    match = _CELL.fullmatch(cell)
    if not match:
        return {}
    day = re.sub(r"(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b", "", match["day"], flags=re.IGNORECASE)
    if re.fullmatch(r"\d{4}-\d\d?-\d\d?", day) and not (match["half"] or match["weekday"]):
        return {}  # ISO 8601 needs no pattern
    weekday = match["weekday"] and ("%a" if len(match["weekday"]) == 3 else "%A") + match["gap"]
    return {
        order: (weekday or "") + pattern + _time_pattern(match)
        for order, pattern in _day_patterns(day).items()
    }


def _day_patterns(day: str) -> dict[str, str]:
    pieces = re.split(r"(\d+|[^\W\d]+)", day)
    fields, joints = pieces[1::2], pieces[0::2]
    if joints[0] or joints[-1] or any(joint.strip("-/., ") for joint in joints):
        return {}
    orders = {3: _ORDERS, 2: ("my", "ym")}.get(len(fields), ())
    found = {}
    for order in orders:
        codes = [_code(field, role) for field, role in zip(fields, order, strict=True)]
        if all(codes):
            found[order] = "".join(f"{j}{code}" for j, code in zip(joints, codes, strict=False))
    is_named = not "".join(fields).isdigit()
    if len(fields) == 2:
        # Without a name or a whole year, 10-12 is more likely a range.
        months = [p for order, p in found.items() if "%Y" in p or (is_named and order == "my")]
        return dict.fromkeys(_ORDERS, months[0]) if months and joints[1] != "," else {}
    if found and (is_named or len(found) == 1):
        return dict.fromkeys(_ORDERS, next(iter(found.values())))
    return found


def _code(field: str, role: str) -> str | None:
    if field.isdigit():
        if role == "y":
            return {2: "%y", 4: "%Y"}.get(len(field))
        return f"%{role}" if len(field) <= 2 else None
    is_month = any(field.lower() in (month, month[:3]) for month in _MONTHS)
    return ("%b" if len(field) == 3 else "%B") if is_month and role == "m" else None


def _time_pattern(match: re.Match[str]) -> str:
    if not match["joint"]:
        return ""
    half, zone = match["half"] or "", match["zone"] or ""
    pattern = match["joint"] + ("%I:%M" if half else "%H:%M")
    pattern += ":%S" * bool(match["seconds"]) + ".%f" * bool(match["fraction"])
    pattern += half and half[:-2] + "%p"
    gap, name = " " * zone.startswith(" "), zone.strip()
    return pattern + (name and gap + ("Z" if name == "Z" else "%z" if name[0] in "+-" else "%Z"))
