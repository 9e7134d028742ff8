"""Which rows are held out. A row keeps its side from one retrain to the next."""

import math
from dataclasses import dataclass, field, replace

import duckdb
import pyarrow as pa
from pydantic import BaseModel

from ..models.forecasting.calendar import Calendar
from ..spec.config import Config, Kind
from ..spec.errors import InputError
from ..spec.table import Alert, Dataset
from ..sql.engine import ident, macro, render
from ..sql.table import Table
from .arrival import arrival_column
from .entity import find_entity
from .expressions import Expression, columns_read, read_expressions, type_of, with_expressions
from .ingest import Ingested
from .seen import Seen
from .sources.cells import counted
from .time_outliers import ordinary_times, time_outlier_alert


class Split(BaseModel):
    """What identifies a row. Stored with a version, and reused while it still fits the data."""

    columns: list[str]
    flags: list[str] = []  # yes/no columns, whose case is the source's: True, TRUE or true
    numbered: bool
    id: str | None
    time: str | None
    arrival: str | None = None  # the column along which new rows arrive: `time`, or a date
    entity: str | None = None  # names the customer, or the like, that several rows share
    is_blind: bool = False  # rows to score do not name it, so every fold tests on new ones


@dataclass(frozen=True)
class Layout:
    """Of a table that is forecast."""

    columns: list[str]  # that tell one series from another; none where there is one only
    calendar: Calendar
    rows: Table  # the labelled rows that have a time, with `_sf_period`


@dataclass(frozen=True)
class Labelled(Ingested):
    derived: Table  # `typed`, with the user's expressions
    rows: Table  # those with an outcome, and their side: sql/split/labelled.sql
    expressions: dict[str, Expression]
    kinds: dict[str, Kind]  # of the columns and the expressions
    split: Split
    alerts: list[Alert]
    excluded: dict[str, str] = field(default_factory=dict)  # the columns kept from the models
    arrival: str | None = None  # `split.arrival`, once a retrain has seen rows come along it
    revisions: pa.Table | None = None  # those that `rows` are subject to: data/revisions.py
    layout: Layout | None = None

    @property
    def series(self) -> Layout:
        assert self.layout, "these rows are no series"
        return self.layout


def split_rows(
    ingested: Ingested, stored: Split | None = None, seen: Seen | None = None
) -> Labelled:
    """`stored` is the champion's split, and `seen` has the prints of its rows."""
    config, dataset, typed = ingested.config, ingested.dataset, ingested.typed
    expressions = read_expressions(typed, config, dataset.formats)
    derived = Table(typed.db, with_expressions(str(typed), expressions))
    kinds = {name: column.kind for name, column in dataset.formats.items()}
    kinds |= {name: expression.kind for name, expression in expressions.items()}
    split = _choose_split(derived, config, dataset, stored)
    rows, alerts = _label_rows(derived, config, kinds, split, seen)
    dataset = dataset.model_copy(update={"rows_used": rows.count()})  # without far-off times
    arrival = arrival_column(rows, config, dataset, stored.arrival if stored else None)
    entity = find_entity(rows, config, dataset, arrival, stored.entity if stored else None)
    split = split.model_copy(update={"arrival": arrival, "entity": entity and entity.column})
    if entity and not entity.is_named:
        split = split.model_copy(update={"is_blind": True})
        rows, alerts = _label_rows(derived, config, kinds, split, seen)
    return Labelled(
        config, dataset, ingested.raw, typed, derived, rows, expressions, kinds, split, alerts,
        feeds=ingested.feeds,
    )  # fmt: skip


def narrowed(labelled: Labelled, condition: str, seen: Seen | None) -> Labelled:
    """Split again, with only the rows that meet the condition."""
    config, split = labelled.config, labelled.split
    rows, alerts = _label_rows(labelled.derived, config, labelled.kinds, split, seen, condition)
    dataset = labelled.dataset.model_copy(update={"rows_used": rows.count()})
    return replace(labelled, dataset=dataset, rows=rows, alerts=alerts)


def sampled(table: Table, limit: int, condition: str = "true") -> Table:
    """About `limit` labelled rows at most, the same ones in whatever order they come."""
    rows = table.count(condition)
    return table.where(condition + f" and {drawn(limit, rows)}" if rows > limit else condition)


def drawn(some: int, rows: int, by: str = "_sf_print") -> str:
    """A condition for about `some` of the `rows`. DuckDB tests so plain a one as it scans."""
    return f"{by} < {2**64 * some // rows}::ubigint"


def training_sample(table: Table, limit: int) -> Table:
    return sampled(table, limit, "_sf_split = 'train'")


def _choose_split(derived: Table, config: Config, dataset: Dataset, stored: Split | None) -> Split:
    if stored and set(stored.columns) <= dataset.formats.keys() - {config.target}:
        return stored.model_copy(update={"id": config.id, "time": config.time, "is_blind": False})
    left_out = {config.target, config.id, config.weight, config.outcome_time, *config.ignore}
    named = {*config.segment_by, *config.keep}
    columns = sorted(
        name
        for name, column in dataset.formats.items()
        if name not in left_out and (column.kind not in ("id", "text") or name in named)
    )
    numbered = not columns or _repeats_are_natural(derived, columns, dataset.rows_used)
    texts = [n for n, one in dataset.formats.items() if one.kind == "text" and n not in left_out]
    if (
        numbered and texts
    ):  # notes get edited, so they count only where nothing else tells rows apart
        columns = sorted({*columns, *texts})
        numbered = _repeats_are_natural(derived, columns, dataset.rows_used)
    flags = [name for name, column in dataset.formats.items() if "true" in column.spellings]
    return Split(columns=columns, flags=flags, numbered=numbered, id=config.id, time=config.time)


def _repeats_are_natural(derived: Table, columns: list[str], rows: int) -> bool:
    found = derived.records("split/repeats", columns=columns)[0]
    if found["distinct_rows"] > 0.8 * rows:
        return False
    counts = ", ".join(f"count(distinct {ident(column)})" for column in columns)
    possible = math.prod(max(n, 1) for n in derived.select(counts).fetchall()[0])
    # Columns that follow each other allow fewer rows than it seems; but copies agree in outcome.
    return possible <= 2 * rows or found["disagreeing_share"] > 0.2


def _label_rows(
    derived: Table,
    config: Config,
    kinds: dict[str, Kind],
    split: Split,
    seen: Seen | None,
    only: str | None = None,
) -> tuple[Table, list[Alert]]:
    time, outcome_time = (
        _days(derived, kinds, name) for name in (config.time, config.outcome_time)
    )
    for condition in config.filters:
        columns_read(derived.db, condition, kinds, f"The filter {condition!r}")
        if type_of(derived, condition, f"The filter {condition!r}") != "BOOLEAN":
            raise InputError(f"The filter {condition!r} must be true or false for each row.")
    ordinary, alerts = None, []
    if time and config.time and config.time not in config.keep:
        ordinary = ordinary_times(derived, time, kinds[config.time] == "date")
        if ordinary:
            alerts.append(time_outlier_alert(derived, config.time, kinds[config.time], ordinary))
    if config.exposure:
        has_exposure, found = _exposure_condition(derived, config.exposure, kinds)
        ordinary, alerts = f"{ordinary or 'true'} and {has_exposure}", alerts + found
    if only:
        ordinary = f"{ordinary or 'true'} and {only}"
    query = render(
        "split/labelled",
        source=derived,
        split=split,
        target=config.target,
        time=time,
        outcome_time=outcome_time,
        horizon=float(config.horizon),
        cut=_time_cut(derived, time, ordinary) if time else None,
        ordinary=ordinary,
        filters=config.filters,
        seen=None if seen is None else seen.table(derived.db),
    )
    try:
        rows = derived.create("table", "labelled", query)
    except (duckdb.ConversionException, duckdb.InvalidInputException) as error:
        raise InputError(f"A filter fails on some row: {str(error).splitlines()[0]}") from None
    _check_weights(rows, config, kinds)
    alerts += _entity_alerts(config, split)
    return rows, alerts + [_filter_alert(rows, condition, kinds) for condition in config.filters]


def _days(rows: Table, kinds: dict[str, Kind], column: str | None) -> str | None:
    if column is None:
        return None
    if kinds.get(column) not in ("date", "number"):
        # No pattern reads Spring 2024 or Week 3.
        has_date = rf"regexp_matches({ident(column)}, '\d{{6}}|\d{{4}}\D+\d\d|\d\D+\d+\D+\d')"
        setting = f", or give their pattern as `date_format` under [columns.{ident(column)}]"
        raise InputError(
            f"{column!r} is not a date or a number, so it cannot order the rows. Write its cells "
            f"as 2024-12-31, 2024-12, 2024-Q4 or numbers{setting * bool(rows.count(has_date))}."
        )
    return macro("features/macros", "days", column, kinds[column])


def _time_cut(derived: Table, time: str, ordinary: str | None) -> float | None:
    found = derived.run("split/time_cut", time=time, ordinary=ordinary).fetchall()
    return found[0][0] if found else None


def is_exposed(column: str) -> str:
    """The rows that a model with this exposure is trained and judged on."""
    return f"({ident(column)} > 0 and {ident(column)} < 1e30) is true"


def _exposure_condition(
    derived: Table, column: str, kinds: dict[str, Kind]
) -> tuple[str, list[Alert]]:
    if kinds.get(column) != "number":
        raise InputError(f"The exposure {column!r} must be a number.")
    condition = is_exposed(column)
    lacking = derived.count(f"_sf_outcome is not null and not ({condition})")
    message = (
        f"The exposure {column!r} is blank, zero or negative in {counted(lacking, 'row')}, neither "
        "trained nor tested on."
    )
    return condition, [Alert(kind="missing", columns=[column], message=message)] * bool(lacking)


def _check_weights(rows: Table, config: Config, kinds: dict[str, Kind]) -> None:
    if not config.weight:
        return
    is_usable = f"{ident(config.weight)} > 0 and {ident(config.weight)} < 1e30"
    if kinds[config.weight] != "number" or rows.count(f"({is_usable}) is not true"):
        raise InputError(
            f"The weight {config.weight!r} must be a number over 0 in every row, and under 1e30."
        )


def _entity_alerts(config: Config, split: Split) -> list[Alert]:
    if not split.is_blind or config.time:
        return []
    message = (
        f"Rows that share {split.entity!r} seem to be of one customer, or the like: their "
        "outcomes are alike. They stay on one side of the split, so the figures are for new ones."
    )
    return [Alert(kind="duplicate_rows", columns=[str(split.entity)], message=message)]


def _filter_alert(rows: Table, condition: str, kinds: dict[str, Kind]) -> Alert:
    dropped = rows.count(f"({condition}\n) is false")
    return Alert(
        kind="filter",
        columns=columns_read(rows.db, condition, kinds, "The filter"),
        message=f"The filter {condition!r} keeps {dropped:,} rows out of the fitting. "
        "The model is still validated and tested on such rows.",
    )
