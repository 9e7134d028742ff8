"""The data contract: learnt from a version's data, and held against the next retrain's."""

import math
from functools import partial
from pathlib import Path
from typing import Any

from ...bundle.bundle import SEEN
from ...bundle.manifest import Manifest
from ...data.split import Labelled, sampled
from ...features.recipe import Recipe
from ...spec.config import Config, Kind
from ...spec.table import Dataset, Target
from ...sql.engine import records, render
from ...sql.table import Table
from ..checks import Check, Checks, Rule
from ..profile.sample import draw_sample
from ..profile.shapes import Outliers
from ..screening.findings import ColumnProfile, Screening
from . import breaches
from .breaches import REMEDY
from .drift import histograms_sql
from .reference import HISTOGRAMS, SEGMENT_COLUMNS, Contract, Driver, stored_table
from .slices import shared_inputs

HISTOGRAM_ROWS = 200_000
PLANNED_COLUMNS = 100
MAIN_SHARE = 0.1  # of the importance
MOVES_WITH_TIME = 0.9  # a correlation

TARGET = Rule("Contract: target", "drift", REMEDY, stops=True)
LOST = Rule("Contract: lost column", "drift", REMEDY, stops=True)
RETYPED = Rule("Contract: type", "drift", REMEDY, stops=True)
SIZE = Rule("Contract: rows", "drift", REMEDY, low=0.7, unit="% of the champion's", stops=True)
ERROR = Rule("Contract: the champion's error", "drift", REMEDY, stops=True)


def learn_contract(
    labelled: Labelled,
    recipe: Recipe,
    importance: dict[str, float],
    screening: Screening,
    folder: Path,
) -> dict[str, Any]:
    """The references by segment are written into `folder`."""
    rows, config, dataset = labelled.rows, labelled.config, labelled.dataset
    kinds = {name: labelled.kinds[name] for name in (*recipe.inputs, config.target)}
    contract = Contract(strengths=screening.strengths, leaking_pairs=screening.leaking_pairs)
    _learn_numbers(labelled, contract, recipe, kinds)
    inputs = {name: share for name, share in importance.items() if name in recipe.inputs}
    contract.drivers = _main_drivers(inputs, screening, contract)
    for name in shared_inputs(labelled, recipe, contract.drivers):
        contract.drivers[name].is_shared = True
    for file, query in (
        (
            SEGMENT_COLUMNS,
            _segment_columns(rows, kinds, recipe.segment_by, dataset.target, "false"),
        ),
        (HISTOGRAMS, histograms_sql(recipe, contract, str(sampled(rows, HISTOGRAM_ROWS)))),
    ):
        Table(rows.db, f"(from ({query}) order by all)").write_parquet(folder / file)
    return contract.model_dump(mode="json")


def learn_plan_contract(
    labelled: Labelled, recipe: Recipe, screening: Screening, folder: Path
) -> dict[str, Any]:
    """Of a forecast. A plan may be blank or the same throughout, but not in another unit."""
    planned = {name: 1.0 for name in recipe.series.planned if labelled.kinds[name] == "number"}
    contract = Contract(**learn_contract(labelled, recipe, planned, screening, folder))
    for driver in contract.drivers.values():
        driver.blank_share, driver.is_shared = 1, True
    return contract.model_dump(mode="json")


def check_structure(labelled: Labelled, champion: Manifest, folder: Path) -> list[Check]:
    """The target, the columns and the size. Series move by nature, so the gate judges the rest."""
    config, dataset = labelled.config, labelled.dataset
    return [
        _target(champion.dataset.target, dataset.target),
        *_types(champion, dataset, _in_use(champion, config)),
        *_size(champion, config, dataset, _copies_gone(labelled.rows, folder)),
    ]


def check_contract(labelled: Labelled, champion: Manifest, folder: Path) -> list[Check]:
    """`folder` is the champion's."""
    rows, config, dataset = labelled.rows, labelled.config, labelled.dataset
    used, structure = _in_use(champion, config), check_structure(labelled, champion, folder)
    broken = {name for check in structure if check.fails for name in check.columns}
    if not _is_reconfigured(config.target, champion.config.for_training(), config):
        used.append(config.target)
    kinds = {name: dataset.formats[name].kind for name in used if name not in broken}
    segment_by = _segments_in(rows, champion, dataset)
    scopes = _scopes(rows, dataset, kinds, segment_by, folder)
    # In a window that moves on, every old value may honestly go.
    steady = {} if config.gate.rolling_window else kinds
    moving = Contract(**champion.contract).moving
    bins = _fullest_bins(rows, champion, steady, segment_by, folder)
    return [*structure, *breaches.in_scopes(scopes, bins, moving)]


def error_check(jump: str | None) -> Check:
    """`jump` is the gate's sentence on the champion's error, if that has jumped."""
    evidence = (jump or "").removesuffix(".")
    measured = evidence.rpartition(": ")[2] or "no jump"
    return Check(ERROR, [], measured, "in line with its record", bool(jump), evidence)


def _learn_numbers(
    labelled: Labelled, contract: Contract, recipe: Recipe, kinds: dict[str, Kind]
) -> None:
    categories = {feature.column for feature in recipe.features if feature.kind == "category"}
    numbers = [n for n in recipe.inputs if kinds[n] == "number" and n not in categories]
    if not numbers:
        return
    arrival, sample = labelled.split.arrival, draw_sample(labelled.rows, kinds).rows
    kind = labelled.kinds.get(arrival or "")
    summarise = partial(sample.run, "profile/numbers", arrival=arrival, kind=kind, time=recipe.time)
    summaries = (
        one for some in _few_at_a_time(numbers) for one in summarise(columns=some).fetchall()[0]
    )
    for name, found in zip(numbers, summaries, strict=True):
        grows = name in recipe.event_columns and recipe.event_columns[name].grows
        if name == recipe.time or grows or (found["trend"] or 0) >= MOVES_WITH_TIME:
            contract.moving.append(name)
        # With the value just above it as an edge, a frequent value has a bin of its own.
        deciles = found["deciles"] or []
        above = {math.nextafter(edge, math.inf) for edge in deciles if deciles.count(edge) > 1}
        contract.edges[name] = sorted({*deciles, *above})


def _main_drivers(
    importance: dict[str, float], screening: Screening, contract: Contract
) -> dict[str, Driver]:
    drivers = {}
    for name, share in importance.items():
        if share >= min(MAIN_SHARE, max(importance.values())) > 0:
            column, limits = screening.columns[name], None
            if name in contract.edges and name not in contract.moving:
                limits = _far_range(column, screening.outliers.get(name))
            drivers[name] = Driver(blank_share=1 - column.filled / screening.rows, range=limits)
    return drivers


def _far_range(column: ColumnProfile, fences: Outliers | None) -> tuple[float, float] | None:
    """Beyond the values' own span on either side, or a tenth of the smallest positive one."""
    if column.low is None or column.high is None:
        return None
    low, high = column.low, column.high
    if fences:
        low, high = max(low, fences.low), min(high, fences.high)
    span = high - low or abs(high)
    return max(low - span, low / 10) if low > 0 else low - span, high + span


def _segment_columns(
    rows: Table, kinds: dict[str, Kind], segment_by: dict[str, Kind], target: Target, is_new: str
) -> str:
    numbers = {name for name, kind in kinds.items() if kind == "number"}
    query = partial(
        render,
        "profile/segment_columns",
        source=rows,
        numbers=numbers - {target.column} if target.classes else numbers,
        segment_by=segment_by,
        is_new=is_new,
    )
    return " union all ".join(f"({query(columns=some)})" for some in _few_at_a_time([*kinds]))


def _few_at_a_time(columns: list[str]) -> list[list[str]]:
    """DuckDB's time to plan grows with the square of the aggregates in one select."""
    return [columns[at : at + PLANNED_COLUMNS] for at in range(0, len(columns), PLANNED_COLUMNS)]


def _in_use(champion: Manifest, config: Config) -> list[str]:
    before = champion.config.for_training()
    return [
        name
        for name in champion.recipe.own_inputs
        if name not in config.ignore and not _is_reconfigured(name, before, config)
    ]


def _is_reconfigured(column: str, before: Config, now: Config) -> bool:
    reading = {"type", "missing", "decimal", "date_format"}
    old, new = (config.settings(column).model_dump(include=reading) for config in (before, now))
    return old != new


def _target(old: Target, new: Target) -> Check:
    def describe(target: Target) -> str:
        classes = ", ".join(map(repr, sorted(target.classes)[:12]))
        return f"{target.column!r} ({f'the classes {classes}' if classes else 'a number'})"

    changed = old.column != new.column or set(old.classes) != set(new.classes)
    evidence = f"The target has changed from {describe(old)} to {describe(new)}"
    return Check(TARGET, [new.column], describe(new), describe(old), changed, evidence)


def _types(champion: Manifest, dataset: Dataset, used: list[str]) -> Checks:
    for name in used:
        if name not in dataset.formats:
            yield LOST.found([name], "lost", f"The champion uses {name!r}, which the data has lost")
        else:
            old, new = champion.recipe.own_inputs[name].kind, dataset.formats[name].kind
            # Text moves between these kinds as its number of different values changes.
            changed = old != new and not {old, new} <= {"category", "id", "text"}
            evidence = f"The type of {name!r} has changed from {old} to {new}"
            yield Check(RETYPED, [name], new, f"{old}, as before", changed, evidence)


def _size(champion: Manifest, config: Config, dataset: Dataset, copies_gone: float) -> Checks:
    if config.gate.rolling_window:
        return
    rows = "labelled rows"
    old, new = (one.rows_used + one.rows_young for one in (champion.dataset, dataset))
    if config.outcomes != champion.config.for_training().outcomes:
        rows, old, new = "rows", champion.dataset.rows_read, dataset.rows_read
    evidence = (
        f"The file seems cut short: it has {new:,} {rows}, {new / old:.0%} of the champion's "
        f"{old:,} (set `gate.rolling_window` if old rows leave on purpose)"
    )
    yield SIZE.judge([], new / old * copies_gone, evidence)


def _copies_gone(rows: Table, folder: Path) -> float:
    """How many times more often the champion had each row: a mended join is not cut short."""
    if not (folder / SEEN).exists():
        return 1
    copies = "count(*) / greatest(count(distinct _sf_print), 1)"
    tables = (Table(rows.db, stored_table(folder, SEEN)), rows)
    before, now = (table.select(copies).fetchall()[0][0] for table in tables)
    return max(before / now, 1) if now else 1


def _segments_in(rows: Table, champion: Manifest, dataset: Dataset) -> dict[str, Kind]:
    """The champion's segment columns, if the data still has them all."""
    now = {name: column.kind for name, column in dataset.formats.items()}
    segment_by = {n: now.get(n, kind) for n, kind in champion.recipe.segment_by.items()}
    return segment_by if segment_by.keys() <= rows.types.keys() else {}


def _scopes(
    rows: Table,
    dataset: Dataset,
    kinds: dict[str, Kind],
    segment_by: dict[str, Kind],
    folder: Path,
) -> list[breaches.Scope]:
    if not kinds:
        return []
    query = render(
        "profile/contract",
        current=_segment_columns(rows, kinds, segment_by, dataset.target, "_sf_new"),
        reference=stored_table(folder, SEGMENT_COLUMNS),
        least_shift=breaches.PART_SHIFT,
        least_blanks=breaches.MIN_ROWS,
    )
    return records(rows.db, query)


def _fullest_bins(
    rows: Table,
    champion: Manifest,
    kinds: dict[str, Kind],
    segment_by: dict[str, Kind],
    folder: Path,
) -> list[breaches.Scope]:
    """Of the main drivers and the segment columns."""
    contract, recipe = Contract(**champion.contract), champion.recipe
    watched = kinds.keys() & {*contract.drivers, *recipe.segment_by}
    if not watched:
        return []
    contract.edges = {name: at for name, at in contract.edges.items() if name in watched}
    inputs = {name: column for name, column in recipe.inputs.items() if name in watched}
    recipe = recipe.model_copy(update={"inputs": inputs, "segment_by": segment_by})
    query = render(
        "profile/overwritten",
        current=histograms_sql(recipe, contract, str(sampled(rows, HISTOGRAM_ROWS))),
        reference=stored_table(folder, HISTOGRAMS),
        least_rows=breaches.OVERWRITTEN_ROWS,
    )
    return records(rows.db, query)
