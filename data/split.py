"""Which rows are held out. A row keeps its side from one retrain to the next."""

import math

import duckdb
from pydantic import BaseModel

from ..spec.config import Config, Kind
from ..spec.errors import InputError, ValidationError
from ..spec.table import Alert, Dataset
from ..sql.engine import Connection, ident, macro, records, render, scalar
from .expressions import columns_read, type_of
from .time_outliers import ordinary_times, stray_alert


class Split(BaseModel):
    """What identifies a row. Stored with a version, and reused while it still fits the data."""

    columns: list[str]
    flags: list[str] = []  # yes/no columns, whose case is the source's: True, TRUE or true
    numbered: bool
    id: str | None
    time: str | None


def choose_split(db: Connection, config: Config, dataset: Dataset, stored: Split | None) -> Split:
    if stored and set(stored.columns) <= dataset.formats.keys() - {config.target}:
        return stored.model_copy(update={"id": config.id, "time": config.time})
    left_out = {config.target, config.id, config.weight, config.outcome_time, *config.ignore}
    named = {*config.segment_by, *config.keep}
    columns = sorted(
        name
        for name, column in dataset.formats.items()
        if name not in left_out and (column.kind not in ("id", "text") or name in named)
    )
    numbered = not columns or _repeats_are_natural(db, columns, dataset.rows_used)
    flags = [name for name, column in dataset.formats.items() if "true" in column.spellings]
    return Split(columns=columns, flags=flags, numbered=numbered, id=config.id, time=config.time)


def _repeats_are_natural(db: Connection, columns: list[str], rows: int) -> bool:
    found = records(db, render("split/repeats", columns=columns))[0]
    if found["distinct_rows"] > 0.8 * rows:
        return False
    counts = ", ".join(f"count(distinct {ident(column)})" for column in columns)
    possible = math.prod(
        max(n, 1) for n in db.execute(f"select {counts} from derived").fetchall()[0]
    )
    # Columns that follow each other allow fewer rows than it seems; but copies agree in outcome.
    return possible <= 2 * rows or found["disagreeing_share"] > 0.2


def label_rows(
    db: Connection, config: Config, kinds: dict[str, Kind], split: Split, seen: str | None = None
) -> list[Alert]:
    """Makes the table `labelled`. `seen` is a relation of the prints that the champion knows."""
    time, outcome_time = (_days(kinds, name) for name in (config.time, config.outcome_time))
    for condition in config.filters:
        columns_read(db, condition, kinds, f"The filter {condition!r}")
        if type_of(db, condition, "derived", f"The filter {condition!r}") != "BOOLEAN":
            raise InputError(f"The filter {condition!r} must be true or false for each row.")
    ordinary, alerts = None, []
    if time and config.time and config.time not in config.keep:
        ordinary = ordinary_times(db, time, kinds[config.time] == "date")
        if ordinary:
            alerts.append(stray_alert(db, config.time, kinds[config.time], ordinary))
    query = render(
        "split/labelled",
        split=split,
        target=config.target,
        time=time,
        outcome_time=outcome_time,
        horizon=float(config.horizon),
        cut=_time_cut(db, time, ordinary) if time else None,
        ordinary=ordinary,
        filters=config.filters,
        seen=seen,
    )
    try:
        db.execute(f"create or replace table labelled as {query}")
    except (duckdb.ConversionException, duckdb.InvalidInputException) as error:
        raise InputError(f"A filter fails on some row: {str(error).splitlines()[0]}") from None
    _check_weights(db, config, kinds)
    return alerts + [_filter_alert(db, condition, kinds) for condition in config.filters]


def require_both_sides(db: Connection, config: Config) -> None:
    training, holdout, outcomes = db.execute(
        "select count_if(_sf_split = 'train' and _sf_trainable), count_if(_sf_split = 'holdout'),"
        " count(distinct _sf_outcome) filter (_sf_split = 'train' and _sf_trainable) from labelled"
    ).fetchall()[0]
    if training >= 8 and holdout >= 1 and outcomes >= 2:
        return
    key = config.time or config.id
    cause = f"{key!r} has too few different values" if key else "there are too few different rows"
    raise ValidationError(
        f"Too few labelled rows: {training} are left to train on, with {outcomes} different "
        f"outcomes, and {holdout} to test on, because {cause}"
        f"{' or the filters leave too few' if config.filters else ''}."
    )


def _days(kinds: dict[str, Kind], column: str | None) -> str | None:
    if column is None:
        return None
    if kinds.get(column) not in ("date", "number"):
        raise InputError(
            f"{column!r} is not a date or a number, so it cannot order the rows. If it holds "
            f"dates, give their pattern as `date_format` under [columns.{ident(column)}]."
        )
    return macro("features/macros", "days", column, kinds[column])


def _time_cut(db: Connection, time: str, ordinary: str | None) -> float | None:
    found = db.execute(render("split/time_cut", time=time, ordinary=ordinary)).fetchall()
    return found[0][0] if found else None


def _check_weights(db: Connection, config: Config, kinds: dict[str, Kind]) -> None:
    if not config.weight:
        return
    is_usable = f"{ident(config.weight)} > 0 and {ident(config.weight)} < 1e30"
    unusable = f"select count(*) from labelled where ({is_usable}) is not true"
    if kinds[config.weight] != "number" or scalar(db, unusable):
        raise InputError(
            f"The weight {config.weight!r} must be a number over 0 in every row, and under 1e30."
        )


def _filter_alert(db: Connection, condition: str, kinds: dict[str, Kind]) -> Alert:
    dropped = scalar(db, f"select count(*) from labelled where ({condition}\n) is false")
    return Alert(
        kind="filter",
        columns=columns_read(db, condition, kinds, "The filter"),
        message=f"The filter {condition!r} keeps {dropped:,} rows out of the fitting. "
        "The model is still validated and tested on such rows.",
    )
