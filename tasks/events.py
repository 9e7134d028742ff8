"""From related events to the columns of them that help."""

from dataclasses import replace

from ..bundle.bundle import Bundle
from ..data.events.columns import with_event_columns
from ..data.events.rhythm import Days, learn_rhythm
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
EARLY_ROWS = 0.05
_REMEDY = (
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
        table, heard = _with_rhythm(table, labelled, champion, accept_data)
        tables.append(table)
        validation = (validation + heard).passed()
    sample = replace(labelled, rows=training_sample(labelled.rows, TRIAL_ROWS))
    tried = with_event_columns(sample, tables, "_sf_tried")
    leaks = plain_leaks(tried, _names(tables), _protected(labelled, tables))
    helpful = _helpful(tried, tables, _with_their_like(tables, set(leaks.excluded)))
    kept = [table.keeping(helpful) for table in tables]
    idle = [_idle_alert(table) for table in kept if not table.columns]
    kept = [table for table in kept if table.columns]

    labelled = with_event_columns(labelled, kept, "_sf_with_events")
    found = _screened(labelled, kept, None if accept_data else champion)
    validation += Validation.of([*map(_with_remedy, leaks.checks + found.checks)])
    return checked.with_columns(labelled, found, validation + Validation([], idle), events=kept)


def _names(tables: list[EventTable]) -> list[str]:
    return [column.name for table in tables for column in table.columns]


def _protected(labelled: Labelled, tables: list[EventTable]) -> set[str]:
    return set(_names([table for table in tables if labelled.config.events[table.name].keep]))


def _with_rhythm(
    table: EventTable, labelled: Labelled, champion: Bundle | None, accept_data: bool
) -> tuple[EventTable, Validation]:
    rows = Days.of(labelled.rows, table, str(labelled.config.time))
    # Events after the last row, such as planned ones, say nothing of the feed's health.
    events = Days.of(labelled.feeds[table.name].typed, table, table.time).until(rows.days[-1])
    table = table.model_copy(update={"rhythm": learn_rhythm(events)})
    found = accepted_or_not([feed_check(table, events, rows, True)], champion, accept_data)
    early = int(rows.until(table.rhythm.first - 1).counts.sum())
    message = (
        f"The events {table.name!r} start after {counted(early, 'row')}, which therefore read as "
        "having had no activity. If they had some, leave them out with `filters`."
    )
    alerts = [Alert(kind="missing", columns=[], message=message)]
    return table, found + Validation([], alerts * bool(early > EARLY_ROWS * rows.counts.sum()))


def _with_their_like(tables: list[EventTable], leaks: set[str]) -> set[str]:
    """What gives the outcome away in one window nearly does in the next."""
    found = set()
    for table in tables:
        reading = {(one.amount, one.kind) for one in table.columns if one.name in leaks}
        found |= {one.name for one in table.columns if (one.amount, one.kind) in reading}
    return found


def _helpful(tried: Labelled, tables: list[EventTable], leaks: set[str]) -> set[str]:
    names, config = set(_names(tables)) - leaks, tried.config
    if not names:
        return names
    tried = replace(tried, excluded=tried.excluded | dict.fromkeys(leaks, "leakage"))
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


def _with_remedy(check: Check) -> Check:
    return replace(check, rule=replace(check.rule, remedy=_REMEDY))


def _idle_alert(table: EventTable) -> Alert:
    message = f"No summary of the events {table.name!r} helps on validation rows, so none is used."
    return Alert(kind="quality", columns=[], message=message)
