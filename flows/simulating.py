"""What a stored version expects to change if levers are set."""

from collections.abc import Sequence
from typing import Any

from ..advice.levers.actions import CAVEAT, as_given, describe, read_changes, read_settings
from ..advice.levers.latest import with_latest
from ..advice.levers.simulate import SegmentShift, Shift, shifts
from ..advice.levers.support import Support
from ..bundle.bundle import Bundle
from ..bundle.naming import label_of
from ..spec.config import ForecastJob, Source
from ..spec.errors import InputError
from ..sql.engine import ident
from .deciding import rows_to_decide


class Simulation(Shift):
    name: str
    version: int
    settings: dict[str, Any]
    action: str  # the settings in words
    measure: str
    total_before: float | None  # of a number
    total_after: float | None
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
    """Given a `ForecastJob`, it tries them on the coming periods."""
    if not (settings or changes):
        raise InputError("Name what to try: --set COL=VALUE, or --change COL=-10%.")
    with rows_to_decide(name, version, source, accept_data, totals="drop") as (bundle, batch):
        db, warnings = batch.raw.db, list[str]()
        support = Support(db, bundle)
        action = read_settings(db, bundle, support.past, settings)
        relative = read_changes(bundle, changes)
        for column in action.keys() & relative.keys():
            raise InputError(f"{column!r} is named twice. Name it once.")
        action |= relative
        if isinstance(source, ForecastJob):
            batch, warnings = with_latest(batch, bundle, action)
        for column in relative:
            if blank := batch.typed.count(f"{ident(column)} is null"):
                label = label_of(bundle, column)
                warnings.append(f"{blank:,} of the rows have no {label} to change.")
        overall, segments = shifts(batch.typed, bundle, support, action)
    words = describe(bundle, action)
    if bundle.recipe.forecast and not bundle.forecast.follows_plan:
        warnings.append("This version is a rule of thumb, or has no planned column to follow.")
    if unsupported := overall.rows_without_evidence:
        warnings.append(
            f"No evidence for {unsupported:,} of the {overall.rows:,} rows: {words} is "
            "outside what like rows had in training, so their change is a guess."
        )
    before, after = (
        mean * overall.rows if isinstance(mean, float) and not bundle.target.classes else None
        for mean in (overall.before, overall.after)
    )
    return Simulation(
        name=name,
        version=bundle.version,
        settings=as_given(action),
        action=words,
        measure=_measure(bundle),
        total_before=before,
        total_after=after,
        segments=segments,
        warnings=warnings,
        **dict(overall),
    )


def _measure(bundle: Bundle) -> str:
    target, label = bundle.target, label_of(bundle, bundle.target.column)
    if target.task == "regression":
        return f"predicted {label}"
    if target.task == "multiclass":
        return f"probability of each class of {label}"
    return f"probability that {label} is {target.classes[1]}"
