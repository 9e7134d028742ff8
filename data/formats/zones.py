"""On which clock a date column is read: whole days, one place's, or else UTC."""

from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones

from ...sql.engine import ident
from ...sql.table import Table
from .casts import is_date_type

USUAL = ("Europe/", "US/", "Australia/")


def is_days(raw: Table, name: str) -> bool:
    sql_type = raw.types[name]
    if sql_type != "VARCHAR" and not is_date_type(sql_type):
        return True
    found = raw.run("reading/times_of_day", column=ident(name), is_text=sql_type == "VARCHAR")
    return bool(found.fetchall()[0][0])


def zone_of(raw: Table, name: str) -> str:
    """A place that has these offsets at these times. Shops open by its clock, and not by UTC."""
    if raw.types[name] != "VARCHAR":
        return "UTC"
    try:
        found = raw.run("reading/offsets", column=ident(name)).fetchall()
        moments = [datetime.fromisoformat(text) for (text,) in found]
    except ValueError:
        return "UTC"
    offsets = {moment.utcoffset() for moment in moments}
    if any(offsets) and len(offsets) <= 2:
        # Of the places that fit, those whose summer time is most widely shared.
        for zone in sorted(available_timezones(), key=lambda z: (not z.startswith(USUAL), z)):
            if all(at.astimezone(ZoneInfo(zone)).utcoffset() == at.utcoffset() for at in moments):
                return zone
    return "UTC"
