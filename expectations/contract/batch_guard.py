"""Refusing to score a batch in which a main driver is blank or far out of range throughout."""

from ...bundle.manifest import Manifest
from ...sql.table import Table
from .reference import Contract

MIN_ROWS = 100
NEARLY_ALL = 0.9


def guard_batch(typed: Table, manifest: Manifest, rows: int) -> str | None:
    """Why `typed` should not be scored, if there is a reason."""
    drivers = Contract(**manifest.contract).drivers
    if rows < MIN_ROWS or not drivers:
        return None
    shares = typed.run("profile/batch", drivers=drivers).fetchall()[0]
    for (name, driver), (blank, far) in zip(drivers.items(), shares, strict=True):
        if blank >= NEARLY_ALL and driver.blank_share < 0.5:
            fault, usual = f"blank or unreadable in {blank:.0%}", f"{driver.blank_share:.0%} blank"
        elif driver.range and far > blank and far + blank >= NEARLY_ALL:
            fault = f"far out of range in {far:.0%}"
            usual = f"well within {driver.range[0]:.4g} to {driver.range[1]:.4g}"
        else:
            continue
        return (
            f"The main driver {name!r} is {fault} of the {rows:,} rows; in training it was "
            f"{usual}. Check the data, or pass --accept-data to score it anyway."
        )
    return None
