"""From related events to the columns of them that help."""

import math
from dataclasses import replace

from ..bundle.bundle import Bundle
from ..data.events.columns import with_event_columns
from ..data.events.feed import zone_alerts
from ..data.events.rhythm import Days, with_rhythm, written
from ..data.sources.cells import counted
from ..data.split import Labelled, training_sample
from ..expectations.checks import Check, Validation
from ..expectations.contract.events import feed_check
from ..expectations.screening.derived import plain_leaks, screen_derived
from ..expectations.screening.findings import Screening
from ..features import encoder
from ..features.matrix import problem_of
from ..features.sources.events import propose
from ..features.training_rows import load_rows
from ..models.selection.helpful import helpful_features
from ..spec.events import EventTable
from ..spec.table import Alert
from .step import step
from .validate import Checked, accepted_or_not

TRIAL_ROWS = 25_000
SOME_ROWS = 0.05
_LEFT_OUT = "Such events are left out as leakage; `keep = true` under [events] restores them."
_KEPT = (
    "If such events are written, dated or changed after the outcome, leave them out with a `query` "
    "or `ignore` under [events]. If not, set `keep = true` there."
)


@step("Deriving columns from the events")
def add_events(checked: Checked, champion: Bundle | None, accept_data: bool) -> Checked:
    labelled, training = checked.labelled, checked.labelled.rows.where("_sf_split = 'train'")
    tables: list[EventTable] = []
    validation = checked.validation
    for feed in labelled.feeds.values():
        taken = [*labelled.kinds, *labelled.config.history, *_names(tables)]
        table = propose(feed, training, str(labelled.config.time), taken)
        table, heard = _listened_to(table, labelled, champion, accept_data)
        tables.append(table)
        validation = (validation + heard).passed()
    tried, tables, leaks = _without_leaks(labelled, tables)
    validation += Validation.of([_with_remedy(check, _LEFT_OUT) for check in leaks])
    helpful = _helpful(tried, tables)
    kept = [table.keeping(helpful) for table in tables]
    idle = [_idle_alert(table) for table in kept if not table.columns]
    kept = [table for table in kept if table.columns]

    labelled = with_event_columns(labelled, kept, "_sf_with_events")
    found = _screened(labelled, kept, None if accept_data else champion)
    validation += Validation.of([_with_remedy(check, _KEPT) for check in found.checks])
    return checked.with_columns(labelled, found, validation + Validation([], idle), events=kept)


def _names(tables: list[EventTable]) -> list[str]:
    return [column.name for table in tables for column in table.columns]


def _protected(labelled: Labelled, tables: list[EventTable]) -> set[str]:
    return set(_names([table for table in tables if labelled.config.events[table.name].keep]))


def _listened_to(
    table: EventTable, labelled: Labelled, champion: Bundle | None, accept_data: bool
) -> tuple[EventTable, Validation]:
    feed, time = labelled.feeds[table.name], str(labelled.config.time)
    rows = Days.of_rows(labelled.rows, table, time)
    # Events after the last row, such as planned ones, say nothing of the feed's health.
    events = Days.of_events(feed.typed, table).within(until=rows.days[-1])
    table = with_rhythm(table, events)
    rhythm = table.rhythm
    found = accepted_or_not([feed_check(table, events, rows, True)], champion, accept_data)
    alerts = zone_alerts(feed, labelled.raw, time) if table.is_dated and not table.grain else []
    for start, end in [(-math.inf, rhythm.first), *rhythm.holes]:
        if (count := int(rows.within(start, end - 1).counts.sum())) > SOME_ROWS * rows.counts.sum():
            since = f"after {written(table, start)} and " if start > -math.inf else ""
            message = (
                f"{table.name!r} has no events {since}before {written(table, end)}, so "
                f"{counted(count, 'row')} read as having had no activity. If events were lost, "
                "leave those rows out with `filters`."
            )
            alerts.append(Alert(kind="missing", columns=[], message=message))
    return table, found + Validation([], alerts)


def _without_leaks(
    labelled: Labelled, tables: list[EventTable]
) -> tuple[Labelled, list[EventTable], list[Check]]:
    """Also gives a sample of the training rows with the columns that are left."""
    sample = replace(labelled, rows=training_sample(labelled.rows, TRIAL_ROWS))
    leaks: list[Check] = []
    while True:
        tried = with_event_columns(sample, [one for one in tables if one.columns], "_sf_tried")
        found = plain_leaks(tried, _names(tables), _protected(labelled, tables))
        if not found.excluded:
            return tried, tables, leaks
        leaks += found.checks
        tables = [_purged(table, set(found.excluded)) for table in tables]


def _purged(table: EventTable, leaks: set[str]) -> EventTable:
    """What gives the outcome away in one summary nearly does in others. So the cause goes: a kind
    of event, or else a column of amounts, or else the whole table."""
    leaking = [one for one in table.columns if one.name in leaks]
    kinds, amounts = {one.kind for one in leaking if one.kind}, {one.amount for one in leaking}
    if kinds:
        table = table.model_copy(update={"left_out": [*table.left_out, *sorted(kinds)]})
        return table.keeping({one.name for one in table.columns if one.kind not in kinds})
    clean = {one.name for one in table.columns if one.amount not in amounts}
    return table.keeping(set() if None in amounts else clean)


def _helpful(tried: Labelled, tables: list[EventTable]) -> set[str]:
    names, config = set(_names(tables)), tried.config
    if not names:
        return names
    recipe = encoder.learn_recipe(tried, (encoder.COLUMNS, encoder.OUTCOME_SCALE))
    rows = load_rows(encoder.training_matrix(recipe, tried.rows), recipe, config).training
    candidates = [place for place, one in enumerate(recipe.features) if one.name in names]
    problem = problem_of(recipe, tried.dataset.target, config.seed)
    return {recipe.features[place].name for place in helpful_features(rows, problem, candidates)}


def _screened(labelled: Labelled, tables: list[EventTable], champion: Bundle | None) -> Screening:
    """Each version chooses its own columns, so one is held to the champion's strongest."""
    before: dict[str, float] = {}
    for table in tables:
        if champion and table.name in champion.manifest.dataset.events:
            own = _names([one for one in champion.recipe.events if one.name == table.name])
            strengths = champion.manifest.contract["strengths"]
            before |= dict.fromkeys(_names([table]), max(map(strengths.get, own), default=0))
    manifest = champion.manifest if champion else None
    return screen_derived(labelled, _names(tables), _protected(labelled, tables), manifest, before)


def _with_remedy(check: Check, remedy: str) -> Check:
    return replace(check, rule=replace(check.rule, remedy=remedy))


def _idle_alert(table: EventTable) -> Alert:
    message = f"No summary of the events {table.name!r} helps on validation rows, so none is used."
    return Alert(kind="quality", columns=[], message=message)
