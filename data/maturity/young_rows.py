"""Keeping rows whose outcomes are not in yet out of the fit and the test."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from ...models.rows import Floats
from ...spec.errors import InputError
from ...spec.table import Alert
from ...sql.engine import ident, literal, macro
from ..seen import Seen
from ..sources.cells import counted
from ..split import Labelled, is_exposed, narrowed
from ..time_outliers import ordinary_times
from .censoring import biases, by_durations, by_open_rows
from .fading import find_fade

LEAST_ROWS = 60
MOST_SHARE = 0.6  # of the labelled rows, that may be left out unasked
CLASSES = 10  # the commonest are compared
HOURS = 24
REMEDY = "To set the wait yourself, pass --maturity; 0 keeps every row."


class _Sign(NamedTuple):
    wait: float
    evidence: str
    why_kept: str = ""  # where leaving the young rows out would mend nothing


@dataclass(frozen=True)
class _Rows:
    """Those that have arrived, up to the newest with an outcome."""

    newest: float
    age: Floats  # of the labelled rows, as are the next three
    outcome: Floats
    exposure: Floats
    durations: dict[str, Floats]  # up to each of the other dates
    open_age: Floats


def without_young_rows(labelled: Labelled, seen: Seen | None = None) -> Labelled:
    """They return by themselves on a later retrain. `seen` is as for `split_rows`."""
    column, asked = labelled.split.arrival, labelled.config.maturity
    if asked and not column:
        raise InputError("`maturity` needs to know how old each row is: name its date as `time`.")
    if not column or asked == 0 or labelled.dataset.rows_used < (1 if asked else LEAST_ROWS):
        return labelled
    time = macro("features/macros", "days", column, labelled.kinds[column])
    if (rows := _read(labelled, column, time)) is None:
        return labelled
    signs = [_Sign(asked, "`maturity` is set")] if asked else _signs(labelled, rows)
    if not signs:
        return labelled
    biasing = [sign for sign in signs if not sign.why_kept]
    sign = max(biasing, key=lambda one: one.wait) if biasing else signs[0]
    message = f"The newest outcomes by {column!r} are not all in yet: {sign.evidence}."
    if sign.why_kept:
        return _alerted(labelled, f"{message} They are kept, since {sign.why_kept}.")
    wait = asked or min(sign.wait, np.quantile(rows.age, MOST_SHARE, method="higher"))
    if not 0 < (young := int((rows.age < wait).sum())) < len(rows.age):
        if asked:
            raise InputError(f"No row's {column!r} is as old as the `maturity` of {asked:g}.")
        return _alerted(labelled, f"{message} They are kept, since too few rows are older.")
    last = rows.newest - rows.age[rows.age >= wait].min()
    # Halfway to the next row, where no rounding can move one across.
    cut = (last + rows.newest - rows.age[rows.age < wait].max()) / 2
    kept = narrowed(labelled, f"({time} < {literal(float(cut))}) is not false", seen)
    young = labelled.dataset.rows_used - kept.dataset.rows_used
    message += (
        f" Left out of the fit and the test until they are older: {counted(young, 'labelled row')}"
        f" after {_moment(labelled, last)}."
    )
    if wait < sign.wait:
        message += " The history is too short to wait longer, so some bias remains."
    dataset = kept.dataset.model_copy(update={"rows_young": young})
    return _alerted(replace(kept, dataset=dataset), message)


def _read(labelled: Labelled, column: str, time: str) -> _Rows | None:
    config, kinds, derived = labelled.config, labelled.kinds, labelled.derived
    dates = [n for n, kind in kinds.items() if kind == "date" == kinds[column] and n != column]
    ordinary = ordinary_times(derived, time, kinds[column] == "date") or "true"
    if config.exposure:
        ordinary += f" and (_sf_outcome is null or {is_exposed(config.exposure)})"
    wanted = [time, "_sf_outcome", ident(config.exposure) if config.exposure else "1"]
    wanted += [macro("features/macros", "days", name, "date") for name in dates]
    cells = ", ".join(f"({cell})::double as c{place}" for place, cell in enumerate(wanted))
    table = derived.where(f"{time} is not null and {ordinary}").select(cells).to_arrow_table()
    times, outcome, exposure, *ends = (one.to_numpy() for one in table.columns)
    known = ~np.isnan(outcome)
    if not known.any():
        return None
    age = times[known].max() - times
    durations = {name: (end - times)[known] for name, end in zip(dates, ends, strict=True)}
    labelled_parts = (age[known], outcome[known], exposure[known])
    return _Rows(times[known].max(), *labelled_parts, durations, age[~known & (age >= 0)])


def _signs(labelled: Labelled, rows: _Rows) -> list[_Sign]:
    if len(rows.age) < LEAST_ROWS or not rows.age.any():
        return []
    return [*_censoring_signs(labelled, rows), *_fading_signs(labelled, rows)]


def _censoring_signs(labelled: Labelled, rows: _Rows) -> list[_Sign]:
    target, found = labelled.dataset.target, []
    if len(rows.open_age):
        is_open = np.repeat([0.0, 1.0], [len(rows.age), len(rows.open_age)])
        if cut := by_open_rows(np.append(rows.age, rows.open_age), is_open):
            found.append((cut.wait, f"{cut.share:.0%} of {_young(labelled, cut.wait)} are open"))
    durations = list(rows.durations.items())
    if not target.classes:
        durations += [(target.column, rows.outcome / unit) for unit in (1, HOURS)]
    for name, duration in [] if found else durations:
        if cut := by_durations(rows.age, duration):
            evidence = f"by {name!r}, only the quick ones of {_young(labelled, cut.wait)} are here"
            found.append((cut.wait, evidence))
    if not found:
        return []
    outcomes = (rows.outcome / rows.exposure)[:, None]
    if target.classes:
        outcomes = outcomes == np.argsort(-np.bincount(rows.outcome.astype(int)))[:CLASSES]
    alike = "those that are in look like the older ones"
    return [
        _Sign(wait, evidence, "" if biases(rows.age, outcomes, wait) else alike)
        for wait, evidence in found
    ]


def _fading_signs(labelled: Labelled, rows: _Rows) -> list[_Sign]:
    target, outcome = labelled.dataset.target, rows.outcome
    if target.classes:
        # Whichever class stands for "nothing yet" is the commonest among the very newest rows.
        newest = rows.age <= np.partition(rows.age, CLASSES)[CLASSES]
        default = int(np.bincount(outcome[newest].astype(int)).argmax())
        fade = find_fade(rows.age, (outcome != default).astype(float))
    else:
        is_amount = np.mean(outcome < 0) < 0.05  # but for a few refunds
        fade = find_fade(rows.age, outcome, rows.exposure) if is_amount else None
    if not fade:
        return []
    young, where = rows.age < fade.clear, _young(labelled, fade.clear)
    if target.classes:
        now, before = (np.mean(outcome[side] == default) for side in (young, ~young))
        figures = f"is {target.classes[default]!r} in {now:.0%} of {where}, against {before:.0%}"
    else:
        now, before = (outcome[side].sum() / rows.exposure[side].sum() for side in (young, ~young))
        figures = f"averages {now:.4g} in {where}, against {before:.4g}"
    # A rate that rises for as long as rows age has no time by which it is complete.
    settles = fade.clear < np.quantile(rows.age, MOST_SHARE) and fade.wait <= rows.age.max()
    why_kept = "" if settles else "older rows never settle; give the outcome a fixed window"
    return [_Sign(fade.wait, f"{target.column!r} {figures} before", why_kept)]


def _is_date(labelled: Labelled) -> bool:
    return labelled.kinds[str(labelled.split.arrival)] == "date"


def _young(labelled: Labelled, age: float) -> str:
    span = f"{age:,.0f}" if age >= 10 else f"{age:.2g}"
    if _is_date(labelled):
        span = "day" if span == "1" else f"{span} days"
    return f"the rows of the last {span}"


def _moment(labelled: Labelled, time: float) -> str:
    return str(date(1970, 1, 1) + timedelta(time)) if _is_date(labelled) else f"{time:.10g}"


def _alerted(labelled: Labelled, message: str) -> Labelled:
    columns = [labelled.dataset.target.column, str(labelled.split.arrival)]
    message += "" if labelled.config.maturity else f" {REMEDY}"
    alert = Alert(kind="maturity", columns=columns, message=message)
    return replace(labelled, alerts=[*labelled.alerts, alert])
