"""A version's error on a batch whose outcomes have arrived, beside its record."""

import numpy as np
from pydantic import BaseModel

from ..bundle.bundle import Bundle
from ..data.batch import Batch, retype
from ..data.split import is_exposed
from ..models.metrics.figures import measure
from ..models.metrics.paired import as_figure, figure_in, is_root, losses_on
from ..models.rows import Indexes, Rows
from ..spec.config import Loss
from ..spec.errors import InputError
from ..spec.results import Record, Segment
from ..spec.table import OUTCOME, Alert
from ..sql.engine import render
from ..sql.table import Table
from .error_jump import error_jump
from .limits import LEAST_ROWS

MOST_ROWS = 200_000
LEAST_TESTED = 20  # holdout rows that give a segment a record of its own


class Standing(BaseModel):
    rows: int
    error: float
    record: float | None  # the error on the version's holdout
    jump: str | None  # the figures, where the error is out of line with the record
    metrics: dict[str, float | None]


class Accuracy(BaseModel):
    loss: Loss
    overall: Standing
    rows_trained_on: int | None  # None where the rows cannot be recognised
    new_rows: Standing | None  # where it was trained on only some
    segments: dict[str, Standing]  # on the new rows, if those are given

    def alerts(self) -> list[Alert]:
        scopes = {"": self.overall, " on the rows that are new to it": self.new_rows}
        jumps = [f"{where}: {one.jump}" for where, one in scopes.items() if one and one.jump][:1]
        jumps = jumps or [f" in {k!r}: {one.jump}" for k, one in self.segments.items() if one.jump]
        advice = "Check the outcomes, and retrain if the change is real."
        return [
            Alert(kind="quality", columns=[], message=f"The error has jumped{jump}. {advice}")
            for jump in jumps
        ]


def measure_accuracy(batch: Batch, bundle: Bundle, tested: list[Segment]) -> Accuracy | None:
    """Unless none of the rows has an outcome yet."""
    has_target = OUTCOME in batch.typed.types
    exposure = bundle.recipe.exposure
    usable = f"{OUTCOME} is not null and {is_exposed(exposure) if exposure else 'true'}"
    if not (labelled := has_target and batch.typed.count(usable)):
        return None
    typed = batch.typed.db.sql(
        f"from {batch.typed} where {usable} "
        f"and md5_number_lower(_sf_row::varchar) % {labelled} < {MOST_ROWS} order by _sf_row"
    ).to_arrow_table()
    rows = judged = bundle.encode(batch.typed.db, typed)
    record, trained_on, new_rows = bundle.manifest.record, None, None
    if (seen := _seen_rows(batch.raw, bundle)) is not None:
        is_new = ~np.isin(typed["_sf_row"].to_numpy(), seen)
        trained_on = len(rows) - int(is_new.sum())
        if trained_on and is_new.sum() >= LEAST_ROWS:
            judged = rows.take(is_new)
            new_rows = _standing(bundle, judged, record)
    records = {segment.value: _segment_record(record, segment) for segment in tested}
    return Accuracy(
        loss=record.loss,
        overall=_standing(bundle, rows, record),
        rows_trained_on=trained_on,
        new_rows=new_rows,
        segments={
            label: _standing(bundle, judged.take(places), records.get(label))
            for index, label in enumerate(bundle.recipe.segment_labels)
            if len(places := np.flatnonzero(judged.segment == index))
        },
    )


def _standing(bundle: Bundle, rows: Rows, record: Record | None) -> Standing:
    assert rows.y is not None
    predictions, loss = bundle.predictor.predict(rows), bundle.manifest.record.loss
    return Standing(
        rows=len(rows),
        error=as_figure(loss, losses_on(loss, rows, predictions).mean()),
        record=as_figure(loss, record.mean) if record else None,
        jump=error_jump(record, rows, predictions) if record else None,
        metrics=measure(predictions, rows.y, bundle.predictor.family).metrics,
    )


def _segment_record(whole: Record, segment: Segment) -> Record | None:
    """Some segments are always harder than others, so none is held to the overall record."""
    error, rows = figure_in(segment, whole.loss), segment.metrics.get("observations") or 0
    if error is None or rows < LEAST_TESTED:
        return None
    mean = error**2 if is_root(whole.loss) else error
    deviation = whole.deviation * max(1, mean / whole.mean if whole.mean else 1)
    return whole.model_copy(
        update={
            "rows": int(rows),
            "mean": mean,
            "deviation": deviation,
            "worst": whole.worst and whole.worst * mean / whole.mean,
        }
    )


def _seen_rows(raw: Table, bundle: Bundle) -> Indexes | None:
    """The numbers of the rows that the version was trained on, known by the split's columns."""
    split, formats = bundle.manifest.split, bundle.manifest.dataset.formats
    if split.numbered:  # equal rows are natural, so they show nothing
        return None
    identity = {name: formats[name] for name in [*split.columns, bundle.target.column]}
    try:
        typed = retype(raw, identity, bundle.target)
    except InputError:
        return None
    labelled = render(
        "split/labelled",
        source=typed,
        split=split.model_copy(update={"id": None, "time": None}),
        time=None,
        outcome_time=None,
        horizon=0.0,
        filters=[],
        seen=bundle.seen.table(raw.db),
    )
    seen = raw.db.execute(f"select _sf_row from ({labelled}) where not _sf_new").fetchnumpy()
    return np.asarray(seen["_sf_row"], dtype=np.intp)
