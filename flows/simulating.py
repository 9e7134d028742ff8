"""What a stored version expects to change if levers are set."""

from collections.abc import Sequence
from typing import Any

from ..advice.levers.actions import CAVEAT, describe, read_changes, read_settings
from ..advice.levers.simulate import SegmentShift, Shift, shifts
from ..advice.levers.support import Support
from ..spec.config import Source
from ..spec.errors import InputError
from ..spec.table import Target
from ..tasks.score import opened


class Simulation(Shift):
    name: str
    version: int
    settings: dict[str, Any]
    measure: str
    segments: list[SegmentShift]
    warnings: list[str]
    note: str = CAVEAT


def simulate(
    name: str,
    source: Source,
    settings: Sequence[str],
    version: int | str | None = None,
    accept_data: bool = False,
    changes: Sequence[str] = (),
) -> Simulation:
    if not (settings or changes):
        raise InputError("Name what to try: --set COL=VALUE, or --change COL=-10%.")
    with opened(name, version, source, accept_data, totals="drop") as (bundle, batch):
        db = batch.raw.db
        support = Support(db, bundle)
        action = read_settings(db, bundle, support.past, settings)
        relative = read_changes(bundle, changes)
        for column in action.keys() & relative.keys():
            raise InputError(f"{column!r} is named twice. Name it once.")
        action |= relative
        overall, segments = shifts(batch.typed, bundle, support, action)
    warnings = []
    if bundle.recipe.forecast and not bundle.forecast.follows_plan:
        warnings.append("This version is a rule of thumb, or has no planned column to follow.")
    if unsupported := overall.rows_without_evidence:
        warnings.append(
            f"No evidence for {unsupported:,} of the {overall.rows:,} rows: {describe(action)} is "
            "outside what like rows had in training, so their change is a guess."
        )
    return Simulation(
        name=name,
        version=bundle.version,
        settings=action | {column: str(change) for column, change in relative.items()},
        measure=_measure(bundle.target),
        segments=segments,
        warnings=warnings,
        **dict(overall),
    )


def _measure(target: Target) -> str:
    if target.task == "regression":
        return f"predicted {target.column}"
    label = target.classes[1] if target.task == "binary" else "each class"
    return f"probability that {target.column} is {label}"
