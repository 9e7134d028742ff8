"""Measuring the labelled rows, and deciding which columns the models do not get."""

import math

from pydantic import BaseModel

from ..bundle.manifest import Manifest
from ..data.split import Labelled
from ..spec.config import Config, Kind
from ..spec.features import LEVEL_CAP
from ..spec.table import Target
from ..sql.engine import ident
from ..sql.table import Table
from . import fairness, giveaways, pairs
from .giveaways import Giveaway
from .pairs import Pair
from .sample import Sample, draw_sample
from .shapes import Distribution, Outliers, disguised_values, find_outliers, measure_shapes
from .strength import LEAK, SUSPECT, target_strengths

Names = set[str | None]

HARMLESS = 0.75  # a column that the champion found weaker than this did not wobble up to SUSPECT
MIN_OPEN_ROWS = 30
ONE_CLASS_IN_TEN = 0.54  # a column that tells a class cannot have a lower mean AUC


class ColumnProfile(BaseModel):
    """Of all labelled rows."""

    filled: int
    checksum: int | None
    low: float | None  # dates count in days, and text by its hash
    high: float | None
    levels: int = 0  # of a text feature
    other_share: float = 0  # of the rows, beyond the most frequent levels

    @property
    def has_one_value(self) -> bool:
        return self.filled > 0 and self.low == self.high


class Screening(BaseModel):
    target: Target
    rows: int
    columns: dict[str, ColumnProfile]  # the target too
    class_rows: dict[str, int] = {}
    excluded: dict[str, str] = {}
    strengths: dict[str, float] = {}
    new_suspects: list[str] = []  # of leakage, since the champion
    telling_blanks: dict[str, Giveaway] = {}  # filled in some of several classes only
    telling_values: dict[str, Giveaway] = {}  # weak over all classes, but sure of one
    late: list[str] = []  # left out as filled in only with the outcome
    constant: list[str] = []  # left out as empty or constant
    disguised: dict[str, list[float]] = {}  # values that seem to stand for a blank
    outliers: dict[str, Outliers] = {}
    copies: int = 0  # repeated rows, where there are more than chance explains
    duplicates: list[Pair] = []  # [the original, its copy]
    collinear: list[Pair] = []
    determines: list[Pair] = []  # [child, parent]
    leaking_pairs: list[Pair] = []
    exact_pairs: list[Pair] = []  # the strength is the share of the rows
    disparities: list[fairness.Disparity] = []
    proxies: list[Pair] = []

    @property
    def features(self) -> list[str]:
        return [name for name in self.columns if name not in {self.target.column, *self.excluded}]

    @property
    def target_outliers(self) -> Outliers | None:
        return self.outliers.get(self.target.column)

    @property
    def measure(self) -> str:
        return "R²" if self.target.task == "regression" else "AUC"


def screen(labelled: Labelled, champion: Manifest | None) -> Screening:
    rows, config, dataset, kinds = labelled.rows, labelled.config, labelled.dataset, labelled.kinds
    found = _summarise(rows, dataset.target, kinds)
    protected = {*config.segment_by, *config.levers, *config.keep, config.time} - {None}
    _exclude_unusable(found, config, kinds, protected)
    sample = draw_sample(rows, kinds)
    if sample.rows.count() < 2:
        return found
    found.strengths = target_strengths(sample, found.features, bool(dataset.target.classes))
    if found.target.task == "multiclass":
        _find_giveaways(found, sample)
    _exclude_leaks(found, protected)
    if config.outcomes:
        _exclude_late(labelled.derived, found, protected)
    _exclude_duplicates(rows, found, config, kinds, protected)
    if champion:
        found.new_suspects = _new_suspects(found, config, champion)
    shapes = measure_shapes(sample, list(kinds))
    _count_levels(rows, found, kinds)
    _find_odd_values(rows, found, kinds, shapes)
    _count_copies(rows, found, list(dataset.formats), shapes)
    _find_pairs(
        found, sample, shapes, [name for name in found.features if name not in labelled.expressions]
    )
    for name in config.sensitive:
        if name in shapes and name != config.target:
            found.disparities += fairness.disparities(
                sample, name, shapes[name].levels, found.target
            )
            found.proxies += fairness.proxies(sample, name, shapes[name].levels, found.features)
    return found


def _summarise(rows: Table, target: Target, kinds: dict[str, Kind]) -> Screening:
    summaries = rows.run("profile/columns", columns=kinds).fetchall()[0]
    found = Screening(
        target=target,
        rows=rows.count(),
        columns={
            name: ColumnProfile(**summary) for name, summary in zip(kinds, summaries, strict=True)
        },
    )
    if target.classes:
        sizes = rows.db.execute(
            f"select _sf_outcome::integer, count(*) from {rows} group by 1 order by 1"
        )
        found.class_rows = {target.classes[index]: size for index, size in sizes.fetchall()}
    return found


def _exclude_unusable(
    found: Screening, config: Config, kinds: dict[str, Kind], protected: Names
) -> None:
    roles = {
        config.id: "the id of a row",
        config.weight: "the weight of a row",
        config.outcome_time: "the time of the outcome, unknown when a row is scored",
    }
    by_kind = {"id": "an id: nearly every row has its own value", "text": "free text"}
    for name in found.features:
        column = found.columns[name]
        if name in config.ignore:
            found.excluded[name] = "ignored in the configuration"
        elif name in protected:
            continue
        elif name in roles:
            found.excluded[name] = roles[name]
        # One value beside blanks is a flag, not a constant.
        elif not column.filled or (column.has_one_value and column.filled == found.rows):
            found.excluded[name] = "constant" if column.filled else "empty"
            found.constant.append(name)
        elif kinds[name] in by_kind:
            found.excluded[name] = by_kind[kinds[name]]


def _find_giveaways(found: Screening, sample: Sample) -> None:
    """Blanks that follow the class count as strength. Values do not: petals tell a species."""
    classes, strengths = found.target.classes, found.strengths
    gappy = [name for name in strengths if found.columns[name].filled < found.rows]
    for name, giveaway in giveaways.by_blanks(sample.labelled, gappy, classes).items():
        if giveaway.strength > strengths[name]:
            found.telling_blanks[name], strengths[name] = giveaway, giveaway.strength
    found.strengths = dict(sorted(strengths.items(), key=lambda item: -item[1]))
    unnamed = [name for name in strengths if ONE_CLASS_IN_TEN <= strengths[name] < SUSPECT]
    found.telling_values = giveaways.by_values(sample, unnamed, classes)


def _exclude_leaks(found: Screening, protected: Names) -> None:
    for name, strength in found.strengths.items():
        if strength >= LEAK and name not in protected:
            gives = (
                "its blanks give a class away"
                if name in found.telling_blanks
                else "alone it gives the target"
            )
            found.excluded[name] = f"leakage: {gives} ({found.measure} {strength:.3f})"


def _exclude_late(derived: Table, found: Screening, protected: Names) -> None:
    """Such as a deal's closing date: the open deals, which are the rows to score, have none."""
    names = [name for name in found.features if name not in protected]
    filled = derived.run("profile/open_rows", columns=names, target=found.target.column)
    rows, *shares = filled.fetchall()[0]
    for name, share in zip(names, shares, strict=True):
        if rows >= MIN_OPEN_ROWS and share <= 0.01 and found.columns[name].filled >= found.rows / 2:
            found.excluded[name] = "leakage: blank until the outcome is known"
            found.late.append(name)


def _exclude_duplicates(
    rows: Table, found: Screening, config: Config, kinds: dict[str, Kind], protected: Names
) -> None:
    needed = protected.union(*config.combinations, *(h.by for h in config.history.values()))
    originals: dict[tuple[Kind, int | None], str] = {}
    for name in sorted(found.features, key=lambda name: name not in needed):
        original = originals.setdefault((kinds[name], found.columns[name].checksum), name)
        differs = f"{ident(original)} is distinct from {ident(name)}"
        if original != name and not rows.count(differs):
            found.duplicates.append(Pair(columns=[original, name], strength=1))
            if name not in needed:
                found.excluded[name] = f"a duplicate of {original!r}"


def _new_suspects(found: Screening, config: Config, champion: Manifest) -> list[str]:
    known = champion.contract.get("strengths", {})

    def is_new(name: str, strength: float) -> bool:
        if strength >= LEAK:
            return bool(known.get(name, 0) < LEAK)
        # A strong expression or a copy of a known column brings in no new data.
        derived = name in config.expressions or name in found.excluded
        return strength >= SUSPECT and known.get(name, 0) < HARMLESS and not derived

    return [n for n, s in found.strengths.items() if n not in config.keep and is_new(n, s)]


def _find_odd_values(
    rows: Table, found: Screening, kinds: dict[str, Kind], shapes: dict[str, Distribution]
) -> None:
    names = found.features + [found.target.column] * (not found.target.classes)
    numbers = {name: shapes[name] for name in names if kinds[name] == "number"}
    found.disguised = {n: v for n, shape in numbers.items() if (v := disguised_values(shape))}
    found.outliers = find_outliers(rows, numbers, found.disguised, found.rows)


def _count_levels(rows: Table, found: Screening, kinds: dict[str, Kind]) -> None:
    for name in found.features:
        if kinds[name] not in ("number", "date"):
            column, counts = (
                found.columns[name],
                rows.run("profile/levels", column=name, cap=LEVEL_CAP),
            )
            column.levels, column.other_share = counts.fetchall()[0]


def _count_copies(
    rows: Table, found: Screening, columns: list[str], shapes: dict[str, Distribution]
) -> None:
    inputs = [name for name in columns if name != found.target.column]
    repeats = rows.records("profile/copies", columns=inputs)[0]
    chances = (max(shapes[name].repeat_chance, found.rows**-2) for name in columns)
    expected = found.rows**2 / 2 * math.prod(chances)
    # Related columns repeat more often than independent ones, but then outcomes disagree too.
    related = 10 * repeats["disagreeing"] * shapes[found.target.column].repeat_chance
    if repeats["copies"] > 3 * expected + related + 4 * math.sqrt(expected + related):
        found.copies = repeats["copies"]


def _find_pairs(
    found: Screening, sample: Sample, shapes: dict[str, Distribution], names: list[str]
) -> None:
    if len(names) < 2:
        return
    cells = pairs.NumericSample.read(sample, names)
    if len(cells.outcome) < pairs.MIN_ROWS:
        return
    numbers = [name for name in names if sample.kinds[name] == "number"]
    labels = [name for name in names if sample.kinds[name] not in ("number", "date")]
    codes = [name for name in numbers if shapes[name].is_whole]
    found.collinear = pairs.collinear_pairs(cells, numbers)
    found.determines = pairs.determining_pairs(cells, labels, labels + codes)
    found.determines += pairs.determining_pairs(cells, codes, labels)
    if found.target.task != "multiclass":
        honest = [name for name in numbers if found.strengths[name] < LEAK]
        found.leaking_pairs = pairs.leaking_pairs(cells, honest, found.target.task == "binary")
        if found.target.task == "regression" and not found.leaking_pairs:
            found.exact_pairs = pairs.exact_pairs(cells, honest)
