"""Columns that give the target away: alone, by their blanks, for one class, or in pairs."""

import numpy as np

from ...bundle.manifest import Manifest
from ...data.split import Labelled
from ...spec.config import Config
from ...spec.table import OUTCOME
from ...sql.table import Table
from ..checks import Check, Checks, Rule, or_none_found, quoted
from ..profile import pairs
from ..profile.sample import Sample
from ..profile.strength import LEAK, MIN_CLASS_ROWS, SUSPECT, measure, target_strengths
from .findings import Screening

Blanks = dict[str, list[str]]  # for a column, the only classes in which it is filled

HARMLESS = 0.75  # a column that the champion found weaker than this did not wobble up to SUSPECT
MIN_OPEN_ROWS = 30
ONE_CLASS_IN_TEN = 0.54  # a column that tells a class cannot have a lower mean AUC
FILLED_LATE = "leakage: blank until the outcome is known"

# fmt: off
NEW_SUSPECT = Rule("New leakage suspect", "leakage", stops=True,
    remedy="If it is known before the outcome, pass --keep; if not, --ignore. "
    "--accept-data goes on as a first run would.")
LEAKED = Rule("Leakage", "leakage", "Such a column is left out as leakage; --keep restores it.")
LATE = Rule("Filled only with the outcome", "leakage", LEAKED.remedy)
STRONG = Rule("Leakage", "leakage",
    remedy="Such a column is kept; pass --ignore if it is not known before the outcome.")
JOINT = Rule("Leakage by a pair", "leakage",
    remedy="Both are kept; pass --ignore for any that is not known before the outcome.")
# fmt: on


def exclude_leaks(
    found: Screening, labelled: Labelled, sample: Sample, protected: set[str]
) -> Blanks:
    """Blanks that follow the class count as strength. Values do not: petals tell a species."""
    found.strengths = target_strengths(sample, found.features, bool(found.target.classes))
    blanks = _telling_blanks(found, labelled.rows) if found.target.task == "multiclass" else {}
    for name, strength in found.strengths.items():
        if strength >= LEAK and name not in protected:
            how = "its blanks give a class away" if name in blanks else "alone it gives the target"
            found.excluded[name] = f"leakage: {how} ({_measure(found)} {strength:.3f})"
    if labelled.config.outcomes:
        _exclude_late(labelled.derived, found, [n for n in found.features if n not in protected])
    return blanks


def single_columns(
    found: Screening, config: Config, blanks: Blanks, champion: Manifest | None
) -> Checks:
    for name, strength in found.strengths.items():
        evidence = f"{name!r} alone gives {_target(found, strength)}"
        if name in blanks:
            evidence = (
                f"{name!r} is filled where {found.target.column!r} is "
                f"{' or '.join(map(repr, blanks[name]))} and blank elsewhere (AUC {strength:.3f})"
            )
        rule = LEAKED if name in found.excluded else STRONG
        limit = LEAK if name in found.excluded else SUSPECT
        if champion and name not in config.keep:
            before = champion.contract.get("strengths", {}).get(name, 0)
            # A strong expression or a copy of a known column brings in no new data.
            is_new = before < HARMLESS and name not in config.expressions and rule is STRONG
            if (strength >= LEAK > before) or (LEAK > strength >= SUSPECT and is_new):
                rule, evidence = NEW_SUSPECT, f"New leakage suspect: {evidence}"
        measured = f"{_measure(found)} {strength:.3f} alone"
        yield Check(rule, [name], measured, f"under {limit}", strength >= limit, evidence)


def single_classes(found: Screening, sample: Sample) -> Checks:
    """Columns that set one class apart, which a mean over the classes would hide."""
    weak = [name for name, mean in found.strengths.items() if ONE_CLASS_IN_TEN <= mean < SUSPECT]
    if found.target.task != "multiclass" or not weak:
        return
    for place, _, area, index in sorted(measure(sample, weak, OUTCOME, classes=True)):
        if area >= LEAK and (name := weak[place - 1]) not in found.excluded:
            label = f"the class {found.target.classes[int(index)]!r}"
            evidence = f"{name!r} alone gives {label} of {_target(found, area)}"
            measured = f"AUC {area:.3f} for {label}"
            yield Check(STRONG, [name], measured, f"under {LEAK}", True, evidence)


def late_columns(found: Screening) -> Checks:
    for name, why in found.excluded.items():
        if why == FILLED_LATE:
            where = "blank in the rows with no outcome yet"
            yield LATE.found([name], where, f"{name!r} is {where}")


def column_pairs(found: Screening, matrix: pairs.NumericSample | None) -> list[Check]:
    if not matrix or found.target.task == "multiclass":
        return []
    honest, checks = [name for name in matrix.numbers if found.strengths[name] < LEAK], []
    for names, strength in pairs.leaking_pairs(matrix, honest, found.target.task == "binary"):
        evidence = f"{quoted(names)} together give {_target(found, strength)}"
        measured = f"{_measure(found)} {strength:.3f} together"
        checks.append(Check(JOINT, names, measured, f"under {LEAK}", True, evidence))
    if found.target.task == "regression" and not checks:
        for names, share in pairs.exact_pairs(matrix, honest):
            gives = f"give {found.target.column!r} exactly in {share:.0%} of the rows"
            checks.append(Check(JOINT, names, gives, "under 50%", True, f"{quoted(names)} {gives}"))
    return or_none_found(checks, JOINT)


def _telling_blanks(found: Screening, rows: Table) -> Blanks:
    gappy = [name for name in found.strengths if found.columns[name].filled < found.rows]
    counts = np.array(rows.run("profile/filled_by_class", columns=gappy).fetchall())
    labels, sizes, blanks = counts[:, 0], counts[:, 1], {}
    for name, filled in zip(gappy, counts[:, 2:].T, strict=True):
        full = filled > sizes / 2
        if min(sizes[full].sum(), sizes[~full].sum()) >= MIN_CLASS_ROWS:
            inside, outside = (filled[side].sum() / sizes[side].sum() for side in (full, ~full))
            area = float(round((1 + inside - outside) / 2, 4))
            if area >= SUSPECT and area > found.strengths[name]:
                blanks[name] = [found.target.classes[index] for index in labels[full]]
                found.strengths[name] = area
    found.strengths = dict(sorted(found.strengths.items(), key=lambda item: -item[1]))
    return blanks


def _exclude_late(derived: Table, found: Screening, names: list[str]) -> None:
    """Such as a deal's closing date: the open deals, which are the rows to score, have none."""
    filled = derived.run("profile/open_rows", columns=names, target=found.target.column)
    rows, *shares = filled.fetchall()[0]
    for name, share in zip(names, shares, strict=True):
        if rows >= MIN_OPEN_ROWS and share <= 0.01 and found.columns[name].filled >= found.rows / 2:
            found.excluded[name] = FILLED_LATE


def _measure(found: Screening) -> str:
    return "R²" if found.target.task == "regression" else "AUC"


def _target(found: Screening, strength: float) -> str:
    return f"{found.target.column!r} with an out-of-fold {_measure(found)} of {strength:.3f}"
