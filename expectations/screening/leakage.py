"""Columns that give the target away: alone, by their blanks, for one class, or in pairs."""

from dataclasses import replace

import numpy as np

from ...bundle.manifest import Manifest
from ...data.split import Labelled, sampled
from ...spec.config import Config
from ...spec.table import OUTCOME
from ...sql.table import Table
from ..checks import Check, Checks, Rule, or_none_found, quoted
from ..profile import pairs
from ..profile.sample import Sample
from ..profile.strength import LEAK, MIN_CLASS_ROWS, SUSPECT, measure, strengths, target_strengths
from .findings import Screening

Blanks = dict[str, list[str]]  # for a column, the only classes in which it is filled

HARMLESS = 0.75  # a column that the champion found weaker than this did not wobble up to SUSPECT
NEAR_EXACT = 0.1  # of the baseline's loss
MIN_NEW_ROWS, NEW_ROWS = 100, 2_000  # the fewest that are judged, and the most
ONE_CLASS_IN_TEN = 0.54  # a column that tells a class cannot have a lower mean AUC
A_FIFTH = 0.6  # the AUC of a column that tells a fifth of one class
MIN_SIGNS = 30  # rows

# fmt: off
NEW_SUSPECT = Rule("New leakage suspect", "leakage", stops=True,
    remedy="If it is known before the outcome, pass --keep; if not, --ignore. "
    "--accept-data goes on as a first run would.")
LEAKED = Rule("Leakage", "leakage", "Such a column is left out as leakage; --keep restores it.")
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


def sure_signs(
    found: Screening, sample: Sample, config: Config, champion: Manifest | None
) -> Checks:
    """Columns such as a refund, which many rows of the rarer class have and no other row does."""
    weak = [name for name, area in found.strengths.items() if A_FIFTH <= area < SUSPECT]
    if found.target.task != "binary" or not weak:
        return
    ((total, positives),) = sample.rows.select("count(*), sum(_sf_outcome)").fetchall()
    rarer = int(positives <= total / 2)
    for name in weak:
        ((rows, hits),) = sample.rows.run("profile/beside_commonest", column=name).fetchall()
        if rows >= MIN_SIGNS and (hits if rarer else rows - hits) >= LEAK * rows:
            label = f"{found.target.column!r} is {found.target.classes[rarer]!r}"
            evidence = f"wherever {name!r} differs from its commonest value, {label}"
            check = Check(STRONG, [name], f"one class in {rows:,} rows", "both", True, evidence)
            is_declared = name in {*config.keep, *config.expressions}
            before = champion.contract.get("strengths", {}).get(name, 0) if champion else 1
            is_new = before < ONE_CLASS_IN_TEN and not is_declared
            yield _as_new(check) if is_new else replace(check, evidence=f"W{evidence[1:]}")


def column_pairs(
    found: Screening, matrix: pairs.NumericSample | None, config: Config, champion: Manifest | None
) -> list[Check]:
    if not matrix or found.target.task == "multiclass":
        return []
    checks = []
    for check in _leaking_pairs(found, matrix):
        found.leaking_pairs.append(check.columns)
        is_new = champion and _is_new_pair(check.columns, config, champion)
        checks.append(_as_new(check) if is_new else check)
    return or_none_found(checks, JOINT)


def in_new_rows(found: Screening, labelled: Labelled, champion: Manifest | None) -> Checks:
    """A leak that starts with the newest batch is lost among the older rows."""
    new = labelled.rows.count("_sf_new") if champion else 0
    if not champion or not MIN_NEW_ROWS <= new < found.rows:
        return
    config, before = labelled.config, champion.contract.get("strengths", {})
    known = {*config.keep, *config.expressions, *(n for pair in found.leaking_pairs for n in pair)}
    names = [n for n in found.features if n not in known and found.strengths[n] < SUSPECT]
    sample = Sample(labelled.rows, sampled(labelled.rows, NEW_ROWS, "_sf_new"), labelled.kinds)
    alone = strengths(sample, names, OUTCOME, bool(found.target.classes))
    for name, strength in alone.items():
        if strength >= LEAK and before.get(name, 0) < HARMLESS:
            evidence = f"in the new rows, {name!r} alone gives {_target(found, strength)}"
            measured = f"{_measure(found)} {strength:.3f} in the new rows"
            yield _as_new(Check(STRONG, [name], measured, f"under {LEAK}", True, evidence))
    matrix = pairs.NumericSample.read(sample, [name for name in names if alone[name] < LEAK])
    if matrix and found.target.task != "multiclass":
        for check in _leaking_pairs(found, matrix):
            if _is_new_pair(check.columns, config, champion):
                yield _as_new(replace(check, evidence=f"in the new rows, {check.evidence}"))


def _leaking_pairs(found: Screening, matrix: pairs.NumericSample) -> list[Check]:
    honest, checks = [name for name in matrix.numbers if found.strengths[name] < LEAK], []
    for names, strength in pairs.leaking_pairs(matrix, honest, found.target.task == "binary"):
        evidence = f"{quoted(names)} together give {_target(found, strength)}"
        measured = f"{_measure(found)} {strength:.3f} together"
        checks.append(Check(JOINT, names, measured, f"under {LEAK}", True, evidence))
    if found.target.task == "regression" and not checks:
        for names, share in pairs.exact_pairs(matrix, honest):
            gives = f"give {found.target.column!r} exactly in {share:.0%} of the rows"
            checks.append(Check(JOINT, names, gives, "under 50%", True, f"{quoted(names)} {gives}"))
    return checks


def _is_new_pair(names: list[str], config: Config, champion: Manifest) -> bool:
    """One of its columns is new, or the champion had both and was far from exact."""
    contract, record = champion.contract, champion.record
    if set(names) & set(config.keep) or set(names) in map(set, contract.get("leaking_pairs") or []):
        return False
    if not set(names) <= contract.get("strengths", {}).keys():
        return True
    # A version of format 1 did not note its pairs.
    return "leaking_pairs" in contract and record.mean > NEAR_EXACT * record.baseline


def _as_new(check: Check) -> Check:
    return replace(check, rule=NEW_SUSPECT, evidence=f"New leakage suspect: {check.evidence}")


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


def _measure(found: Screening) -> str:
    return "R²" if found.target.task == "regression" else "AUC"


def _target(found: Screening, strength: float) -> str:
    return f"{found.target.column!r} with an out-of-fold {_measure(found)} of {strength:.3f}"
