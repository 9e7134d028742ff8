"""From a configuration to the rows of its table, and the facts about them."""

import hashlib
from dataclasses import dataclass, field

from ..spec.config import ColumnSettings, Config
from ..spec.errors import InputError, tidy_name
from ..spec.spelling import case_twins
from ..spec.table import OUTCOME, Alert, Dataset
from ..sql.engine import Connection, ident
from ..sql.table import Table
from .events.feed import Feed, learn_feed
from .formats.casts import typed_query
from .formats.inference import learn_formats
from .formats.survey import CELLS, Survey, survey
from .formats.zones import is_days, zone_of
from .limits import MAX_OUTCOME
from .sheets.layout import column_names
from .sources.cells import counted, refusing
from .sources.header import peek_header
from .sources.opening import open_copy
from .target import learn_target

_TABLE = "_sf_source"
_LARGE = 100_000  # rows


@dataclass(frozen=True)
class Ingested:
    config: Config  # with each column named as the data spells it
    dataset: Dataset
    raw: Table  # every cell as it was written
    typed: Table  # the cells as values, with the outcome
    feeds: dict[str, Feed] = field(default_factory=dict, kw_only=True)  # the related events


def ingest(db: Connection, config: Config, stored: Dataset | None = None) -> Ingested:
    """`stored` is the champion's dataset."""
    if header := peek_header(config):
        config.resolved(header)
    written = open_copy(db, config, [config.target], _TABLE)
    raw, names = written.named("raw"), column_names(written.header)
    config = config.resolved(names)
    if config.target not in names:
        raise InputError(f"The target {config.target!r} must be a column of the data.")
    with refusing(f"{config.data} cannot be read"):
        cells = survey(raw, _settings(config))
    if not cells.rows:
        raise InputError(f"{config.data} has a header, but no rows.")

    known = stored.formats if stored else {}
    was_target = stored.target if stored and stored.target.column == config.target else None
    formats, alerts = learn_formats(
        cells,
        written.may_use_decimal_comma,
        stored=known,
        needed=_needed(config),
        ignored=set(config.ignore) - _needed(config),
        times=(config.time, config.outcome_time),
    )
    for name in (name for name, format in formats.items() if format.kind == "date"):
        # As the champion read it, or its rows would not be recognised.
        if (was := known.get(name)) and was.kind == "date":
            formats[name].is_days, formats[name].zone = was.is_days, was.zone
        elif is_days(raw, name):
            formats[name].is_days = True
        else:
            formats[name].zone = zone_of(raw, name)
    target, formats[config.target], unlabelled = learn_target(
        cells, config, formats[config.target], was_target, known.get(config.target)
    )
    for name, twin in case_twins(names, written.header).items():
        formats[name].twin = twin
    if target.task != "regression":
        alerts = [alert for alert in alerts if alert.columns != [config.target]]

    plain = cells.plain(formats)
    # Bare casts are cheaper to repeat than a large table is to copy.
    is_cheap = cells.rows > _LARGE and all(
        name in plain or format.kind not in ("number", "date") for name, format in formats.items()
    )
    query = typed_query(raw, cells.types, formats, plain, target)
    typed = raw.create("view" if is_cheap else "table", "typed", query)
    db.execute(f"drop table {CELLS}")
    feeds = {
        name: learn_feed(db, name, config, formats, stored.events.get(name, {}) if stored else {})
        for name in config.events
    }
    alerts += [alert for feed in feeds.values() for alert in feed.alerts]
    dataset = Dataset(
        rows_read=cells.rows,
        rows_used=typed.count(f"{OUTCOME} is not null"),
        fingerprint=_fingerprint(cells, feeds),
        events={name: feed.formats for name, feed in feeds.items()},
        formats=formats,
        target=target,
        padded={
            n: h for n, h in zip(names, written.header, strict=True) if n != h and n == tidy_name(h)
        },
        alerts=[*written.alerts, *_renamed(written.header, names), *alerts, *unlabelled],
    )
    if blank := cells.rows - cells.columns[config.target].filled:
        message = f"{config.target!r} is blank in {counted(blank, 'row')}, not trained on."
        dataset.alerts.append(Alert(kind="missing", columns=[config.target], message=message))
    extremes = cells.columns[config.target]
    if target.task == "regression" and max(-extremes.low, extremes.high) > MAX_OUTCOME:
        dataset.alerts += _too_large(typed, dataset)
    return Ingested(config, dataset, raw, typed, feeds=feeds)


def _too_large(typed: Table, dataset: Dataset) -> list[Alert]:
    """A stray 1e300 is no more an outcome than inf is."""
    name = dataset.target.column
    count = typed.count(f"{ident(name)} is not null") - dataset.rows_used
    message = f"{name!r} is beyond ±{MAX_OUTCOME:g} in {counted(count, 'row')}"
    if count > dataset.rows_used:
        raise InputError(f"{message}, too large to compute with. Give it in a larger unit.")
    alert = Alert(kind="missing", columns=[name], message=f"{message}, not trained on.")
    return [alert] if count else []


def _needed(config: Config) -> set[str]:
    single = (config.target, config.time, config.weight, config.exposure, config.outcome_time)
    forecast = (*config.series, *config.planned)
    return {*filter(None, single), *config.segment_by, *config.keep, *config.levers, *forecast}


def _settings(config: Config) -> dict[str, ColumnSettings]:
    settings = dict(config.columns)
    if config.id and config.id not in _needed(config):
        given = config.settings(config.id)
        settings[config.id] = given.model_copy(update={"type": given.type or "id"})
    return settings


def _renamed(header: list[str], names: list[str]) -> list[Alert]:
    new = [name for cell, name in zip(header, names, strict=True) if cell.split() != name.split()]
    message = f"Columns with a blank or repeated header were named {', '.join(map(repr, new))}."
    return [Alert(kind="reading", columns=new, message=message)] if new else []


def _fingerprint(cells: Survey, feeds: dict[str, Feed]) -> str:
    related = [(name, list(feed.formats), feed.rows, feed.digest) for name, feed in feeds.items()]
    content = repr((list(cells.columns), cells.rows, cells.digest, *related))
    return hashlib.sha256(content.encode()).hexdigest()[:16]
