"""The ways in which a column's cells can be read as dates, and which of them the cells allow."""

import re
from dataclasses import dataclass

from .month_names import MONTHS, date_words
from .survey import Survey

_TIME = (
    r"(?P<joint>,? +|T|:| at )\d\d?:\d\d(?P<seconds>:\d\d)?(?P<fraction>\.\d+)?(?P<half> ?[ap]m)?"
    r"(?P<zone> ?(?:[-+]\d\d(?::?\d\d)?|z|[a-z]{3,4}|[a-z]+/\w+))?"
)
_CELL = re.compile(rf"(?P<day>.+?)(?:{_TIME})?", re.IGNORECASE)
_ISO_WEEK = re.compile(r"\d{4}[-/ ]?[ck]?w ?\d\d?|[ck]?w ?\d\d?[-/ ]\d{4}", re.IGNORECASE)
_Q = r"(?:(?:[qtk]|qtr|quarter|quartal) ?[1-4](?!\d)|(?<!\d)[1-4]\.? ?(?:[qt]|quartal|trimestre))"
_YEAR = r"(?:fy ?)?(?:\d\d){1,2}"
_QUARTER = re.compile(rf"(?i)(?=.*(q|\d{{4}}))(?:{_YEAR}[-/ .]?{_Q}|{_Q}[-/ ',]*{_YEAR})")
_RARE = re.compile(r"%m\.%d\.|%y[./]%m")
ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass
class Reading:
    """One way to read a column. sql/reading/date_readings.sql defines the figures."""

    order: str
    patterns: list[str]
    words: dict[str, str]
    read: int
    digest: int
    days: int
    months: int
    years: int
    may_be_codes: bool
    last_day: int | None
    example: str | None
    unread: list[str] | None
    readable: int  # in this order or another
    in_other_order: str | None = None  # a cell that only another order reads


def readings(cells: Survey, name: str) -> list[Reading]:
    """A reading for each order of day, month and year that the column's cells allow; best first."""
    found = cells.examined(name)
    if found.numbers and found.numbers + found.markers == found.filled:
        return [reading_by(cells, name, ["excel" if found.high < 100_000 else "%Y%m%d"], {})]
    words = date_words(cells, name)
    examples = cells.of(name).run("reading/date_shapes", words=words).fetchall()
    layouts = [patterns_of(example) for (example,) in examples]
    candidates = {
        order: list(dict.fromkeys(layout[order] for layout in layouts if order in layout))
        for order in ORDERS
    }
    every = list(dict.fromkeys(pattern for layout in layouts for pattern in layout.values()))
    if all(patterns == every for patterns in candidates.values()):
        return [reading_by(cells, name, every, words)]
    tried = _tried(cells, name, candidates | {"any": every}, words)
    for reading in tried.values():
        reading.readable = tried["any"].read
        others = set(reading.unread or []) - set(tried["any"].unread or [])
        reading.in_other_order = min(others, default=None)
    return sorted((tried[order] for order in ORDERS), key=lambda reading: -reading.read)


def reading_by(cells: Survey, name: str, patterns: list[str], words: dict[str, str]) -> Reading:
    (reading,) = _tried(cells, name, {order_of(patterns) or "ymd": patterns}, words).values()
    return reading


def _tried(
    cells: Survey, name: str, candidates: dict[str, list[str]], words: dict[str, str]
) -> dict[str, Reading]:
    rows = cells.of(name).records("reading/date_readings", readings=candidates, words=words)
    return {r["order"]: Reading(patterns=candidates[r["order"]], words=words, **r) for r in rows}


def likeliest(tied: list[Reading]) -> Reading | None:
    """The reading that alone gives a calendar such as real data has, or that alone is customary."""
    monthly = [r for r in tied if r.last_day == 1 and r.months >= 3 and r.years >= 2]
    if len(monthly) == 1:
        return monthly[0]
    first, second, *_ = sorted(tied, key=lambda reading: -reading.days)
    if first.days >= 25 and first.months > 1 and second.days <= 15:
        return first
    customary = [reading for reading in tied if not _RARE.search(" ".join(reading.patterns))]
    return customary[0] if len(customary) == 1 else None


def order_of(patterns: list[str]) -> str | None:
    """The order in the first pattern that could have been taken for another."""
    for pattern in patterns:
        order = "".join(re.findall(r"%-?([dmyY])", pattern))
        if order.lower() in ORDERS and order != "Ymd":
            return order.lower()
    return None


def patterns_of(cell: str) -> dict[str, str]:
    """For each order that the cell's layout allows, the strptime pattern that reads it."""
    match = _CELL.fullmatch(cell)
    if not match or (re.fullmatch(r"\d{4}-\d\d?-\d\d?", match["day"]) and not match["half"]):
        return {}  # ISO 8601 needs no pattern
    return {order: day + _time_pattern(match) for order, day in _day_patterns(match["day"]).items()}


def _day_patterns(day: str) -> dict[str, str]:
    if _ISO_WEEK.fullmatch(day):
        return dict.fromkeys(ORDERS, re.sub(r"\d\d?", "%V", re.sub(r"\d{4}", "%G", day)))
    if _QUARTER.fullmatch(day):
        by_length = {1: "%q", 2: "%y", 4: "%Y"}
        return dict.fromkeys(ORDERS, re.sub(r"\d+", lambda digits: by_length[len(digits[0])], day))
    pieces = re.split(r"(\d+|[^\W\d]+)", day)
    fields, joints = pieces[1::2], pieces[0::2]
    if joints[0] or joints[-1] or any(joint.strip("-/., ") for joint in joints):
        return {}
    orders = {3: ORDERS, 2: ("my", "ym")}.get(len(fields), ())
    found = {}
    for order in orders:
        if all(codes := list(map(_code, fields, order))):
            found[order] = "".join(f"{j}{code}" for j, code in zip(joints, codes, strict=False))
    is_named = not "".join(fields).isdigit()
    if len(fields) == 2:
        # Without a name or a whole year, 10-12 is more likely a range.
        months = [p for order, p in found.items() if "%Y" in p or (is_named and order == "my")]
        return dict.fromkeys(ORDERS, months[0]) if months and joints[1] != "," else {}
    if found and (is_named or len(found) == 1):
        return dict.fromkeys(ORDERS, next(iter(found.values())))
    return found


def _code(field: str, role: str) -> str | None:
    if not field.isdigit():
        return "%b" if role == "m" and field.lower() in MONTHS else None
    return ({2: "%y", 4: "%Y"} if role == "y" else {1: f"%{role}", 2: f"%{role}"}).get(len(field))


def _time_pattern(match: re.Match[str]) -> str:
    if not match["joint"]:
        return ""
    half, zone = match["half"] or "", match["zone"] or ""
    pattern = match["joint"] + ("%I:%M" if half else "%H:%M")
    pattern += ":%S" * bool(match["seconds"]) + ".%f" * bool(match["fraction"])
    pattern += half and half[:-2] + "%p"
    gap, name = " " * zone.startswith(" "), zone.strip()
    return pattern + (name and gap + ("Z" if name == "Z" else "%z" if name[0] in "+-" else "%Z"))
