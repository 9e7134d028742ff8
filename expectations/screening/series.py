"""What the calendar of a forecast leaves to say or to ask: gaps, repeats and its newest edge."""

import numpy as np

from ...data.sources.cells import counted
from ...data.split import Labelled
from ...features.panel import PanelRows
from ...features.recipe import Recipe
from ...models.family import Floats
from ...models.forecasting.edges import LEAP, STRAY, ended_series, leaps
from ..checks import Check, Checks, Rule, listing

MANY_GAPS = 0.1  # of the periods of begun series
SMALL_COUNT, SMALLEST = 30, 3  # the median, or else the lowest twentieth

# fmt: off
ABSENT = Rule("Periods without a row", "missing", stops=True,
    remedy="If a period without a row had none, pass --absent zero; if it is not known, "
    "--absent unknown.")
GAPS = Rule("Periods without a row", "missing", remedy="`absent` says what such a period means.")
UNTIMED = Rule("Rows without a time", "missing", remedy="Fill it at the source.")
REPEATS = Rule("Rows of one series and period", "duplicate_rows",
    remedy="Their mean is used. If they are parts of one amount, add them up first.")
UNFINISHED = Rule("Unfinished period", "maturity",
    remedy="It is left out, and forecast like a later one. If it is whole, --keep the time column.")
AHEAD = Rule("Rows ahead of the rest", "maturity",
    remedy="They are left out. Check their time, or --keep the time column.")
ENDED = Rule("Series that have ended", "missing",
    remedy="`forecast` leaves such a series out, unless the plan has it.")
LEAPT = Rule("A leap in a series", "outliers", remedy="Check the newest rows.")
STRAYS = Rule("Stray outcomes", "outliers",
    remedy="Each counts as unknown. If they are right, --keep the target column.")
UNUSED = Rule("Settings of row models", "reading",
    remedy="A forecast reads each series' past by itself; --forecast off uses them.")
# fmt: on


def unfinished_period(labelled: Labelled, recipe: Recipe, period: int, share: float) -> Check:
    calendar = recipe.series.calendar
    evidence = (
        f"The last period, {calendar.text(period)}, seems unfinished: its "
        f"{labelled.config.target!r} is {share:.0%} of what was to be expected"
    )
    return UNFINISHED.found([str(recipe.time)], f"{share:.0%} of the expected total", evidence)


def rows_ahead(recipe: Recipe, reached: int, rows: int) -> Check:
    last = recipe.series.calendar.text(reached - 1)
    evidence = f"The series reach {last}, and {recipe.time!r} is later in {counted(rows, 'row')}"
    return AHEAD.found([str(recipe.time)], f"{rows:,}", evidence)


def stray_outcomes(labelled: Labelled, recipe: Recipe, y: Floats, strays: np.ndarray) -> Check:
    target, calendar, labels = labelled.config.target, recipe.series.calendar, recipe.segment_labels
    cells = [
        f"{y[period, series]:,.10g} for {labels[series]!r} at {calendar.text(period)}"
        for period, series in np.argwhere(strays)
    ]
    evidence = f"{target!r} is over {STRAY} times all else in its series: {listing(cells)}"
    return STRAYS.found([target], f"{len(cells):,}", evidence)


def calendar_checks(labelled: Labelled, recipe: Recipe, rows: PanelRows) -> Checks:
    config, time, labels = labelled.config, str(recipe.time), recipe.segment_labels
    ended = ended_series(rows.panel, recipe.series.ahead)
    yield from _gaps(labelled, rows, ended)
    if untimed := labelled.rows.count() - rows.placed:
        evidence = f"{time!r} is blank in {counted(untimed, 'row')}, not used"
        yield UNTIMED.found([time], f"{untimed:,}", evidence)
    if rows.repeats:
        evidence = f"In {counted(rows.repeats, 'row')}, the series and period are another row's"
        yield REPEATS.found([*recipe.segment_by, time], f"{rows.repeats:,}", evidence)
    if ended.any():
        names = listing([repr(labels[series]) for series in np.flatnonzero(ended)])
        evidence = f"{ended.sum():,} of the series have had no outcome for long ({names})"
        yield ENDED.found([*recipe.segment_by], f"{ended.sum():,}", evidence)
    if len(leapt := np.flatnonzero(leaps(rows.panel.y, -recipe.series.ahead).any(axis=0))):
        names = listing([repr(labels[series]) for series in leapt])
        evidence = f"Of late, {config.target!r} is {LEAP} times beyond its earlier range in {names}"
        yield LEAPT.found([config.target], f"{len(leapt):,} series", evidence)
    if config.history:
        names = ", ".join(map(repr, config.history))
        yield UNUSED.found([], names, f"The history features are not used ({names})")


def _gaps(labelled: Labelled, rows: PanelRows, ended: np.ndarray) -> Checks:
    config, panel = labelled.config, rows.panel
    gaps = rows.gaps[panel.calendar.is_open(np.arange(panel.periods))][:, ~ended].sum()
    if not gaps:
        return
    y = panel.y[(rows.numbers >= 0) & ~np.isnan(panel.y)]
    share = gaps / (gaps + len(y))
    evidence = f"Series have no row in {gaps:,} of their periods ({share:.1%})"
    lowest, median = np.quantile(y, [0.05, 0.5])
    is_small = (y == y.round()).all() and (median <= SMALL_COUNT or lowest <= SMALLEST)
    if not config.absent and share >= MANY_GAPS and is_small and not (y == 0).any():
        evidence += f", and {config.target!r} is a small count that is never written as 0"
        yield ABSENT.found([config.target], f"{share:.1%}", evidence)
    else:
        evidence += f", which count as {config.absent or 'unknown'}"
        yield GAPS.found([config.target], f"{share:.1%}", evidence)
