"""The expectations of the labelled table: what stops a run, and what is worth an alert."""

from collections.abc import Iterator

from ..spec.config import Config, Limits
from ..spec.features import LEVEL_CAP
from ..spec.table import AlertKind
from .screening import Screening
from .strength import LEAK, SUSPECT
from .validation import Measurement, Rule, Validation, listing, quoted, validate

Measurements = Iterator[Measurement]

# fmt: off
OUTCOMES = Rule("target_values", "constant", low=2, stops=True,
    remedy="There is nothing to learn: check the target, or add rows with other outcomes.")
FEATURES = Rule("usable_features", "constant", low=1, stops=True,
    remedy="Add a column, or restore one with --keep.")
NEW_SUSPECT = Rule("new_leakage_suspects", "leakage", high=0, stops=True,
    remedy="If it is known before the outcome, pass --keep; if not, --ignore. "
    "--accept-data goes on as a first run would.")
LEAKED = Rule("strength_of_left_out_column", "leakage", high=SUSPECT,
    remedy="Such a column is left out as leakage; --keep restores it.")
LATE = Rule("is_filled_late", "leakage", high=0, remedy=LEAKED.remedy)
STRONG = Rule("strength", "leakage", high=SUSPECT - 1e-9,
    remedy="Such a column is kept; pass --ignore if it is not known before the outcome.")
JOINT = Rule("strength_of_pair", "leakage", high=LEAK - 1e-9,
    remedy="Both are kept; pass --ignore for any that is not known before the outcome.")
EXACT = Rule("exact_share_of_pair", "leakage", high=0, remedy=JOINT.remedy)
CONSTANT = Rule("is_constant", "constant", high=0,
    remedy="Such a column is left out; check the export if it should vary.")
BLANKS = Rule("blank_share", "missing", high=0.1,
    remedy="A blank counts as a value of its own; fill it at the source, or pass --ignore.")
DISGUISED = Rule("disguised_blanks", "missing", high=0,
    remedy="If it means unknown, list it as `missing` under the column's settings.")
LEVELS = Rule("levels", "cardinality", high=LEVEL_CAP + 1,
    remedy="Group the levels, segment by a parent column, or use a `history` feature.")
OUTLIERS = Rule("outliers", "outliers", high=0,
    remedy="Correct them at the source, or keep them out of training with `filters`.")
TARGET_OUTLIERS = Rule("target_outliers", "outliers", high=0,
    remedy="Judge by --metric mae; `improve` measures whether training without them helps.")
COPIES = Rule("duplicate_rows", "duplicate_rows", high=0,
    remedy="Copies count twice in the fit: remove them if they are a mistake.")
REPEATS = Rule("column_overlap", "duplicate_columns", high=0.9,
    remedy="Such columns share one effect; for clearer explanations, --ignore one of them.")
DUPLICATES = Rule("is_duplicate", "duplicate_columns", high=0,
    remedy="A duplicate is left out unless the configuration needs it; --keep restores it.")
BALANCE = Rule("class_share_of_even", "imbalance", low=0.2,
    remedy="Accuracy misleads here: judge by AUC, F1 or log loss.")
RARE = Rule("class_rows", "imbalance", low=10,
    remedy="That is too few to learn or test: add rows, merge classes, or list `outcomes`.")
IMPACT = Rule("impact_ratio", "fairness", low=0.8,
    remedy="That fails the 80% rule, and a model will repeat it: review it before acting.")
PROXY = Rule("is_proxy", "fairness", high=0,
    remedy="Ignoring the sensitive column does not hide it: consider ignoring its proxy too.")
# fmt: on


def validate_data(screening: Screening, config: Config, accept_data: bool = False) -> Validation:
    return validate(
        "data",
        [
            *_essentials(screening, config.limits),
            *_leakage(screening, accept_data),
            *_columns(screening, config.limits),
            *_outliers(screening, config.limits),
            *_duplicates(screening),
            *_classes(screening),
            *_fairness(screening),
        ],
    )


def limited(
    limits: Limits, key: str, kind: AlertKind, columns: list[str], value: float, evidence: str
) -> Measurements:
    """The measurement against one of the user's own limits, if it is set."""
    if (limit := getattr(limits, key)) is not None:
        remedy = f"That is over the limit `limits.{key}` of {limit:g}: mend the data or raise it."
        yield Measurement(Rule(key, kind, remedy, high=limit, stops=True), columns, value, evidence)


def _essentials(found: Screening, limits: Limits) -> Measurements:
    target = found.target.column
    remedy = f"At least {limits.min_rows:,} are needed (`limits.min_rows`)."
    enough = Rule("labelled_rows", "missing", remedy, low=limits.min_rows, stops=True)
    evidence = f"Too few labelled rows: {found.rows:,} have a value in {target!r}"
    yield Measurement(enough, [target], found.rows, evidence)
    values = len(found.class_rows) or (1 if found.columns[target].has_one_value else 2)
    yield Measurement(OUTCOMES, [target], values, f"The target {target!r} has only one value")
    reasons = listing([f"{name!r} ({why})" for name, why in found.excluded.items()])
    evidence = f"No usable feature. Left out: {reasons or 'none, the target is the only column'}"
    yield Measurement(FEATURES, list(found.excluded), len(found.features), evidence)


def _leakage(found: Screening, accept_data: bool) -> Measurements:
    target = f"{found.target.column!r} with an out-of-fold {found.measure} of"
    for name, strength in found.strengths.items():
        evidence = f"{name!r} alone gives {target} {strength:.3f}"
        if blanks := found.telling_blanks.get(name):
            evidence = (
                f"{name!r} is filled where {found.target.column!r} is "
                f"{' or '.join(map(repr, blanks.classes))} and blank elsewhere (AUC {strength:.3f})"
            )
        if name in found.new_suspects and not accept_data:
            yield Measurement(NEW_SUSPECT, [name], 1, f"New leakage suspect: {evidence}")
        elif name not in found.excluded:
            yield Measurement(STRONG, [name], strength, evidence)
        elif strength >= LEAK:
            yield Measurement(LEAKED, [name], strength, evidence)
    for name, told in found.telling_values.items():
        if name not in found.excluded:
            evidence = f"{name!r} alone gives the class {quoted(told.classes)} of {target}"
            yield Measurement(STRONG, [name], told.strength, f"{evidence} {told.strength:.3f}")
    for name in found.late:
        yield Measurement(LATE, [name], 1, f"{name!r} is blank in the rows with no outcome yet")
    for pair in found.leaking_pairs:
        evidence = f"{quoted(pair.columns)} together give {target} {pair.strength:.3f}"
        yield Measurement(JOINT, pair.columns, pair.strength, evidence)
    for pair in found.exact_pairs:
        gives = f"give {found.target.column!r} exactly in {pair.strength:.0%} of the rows"
        yield Measurement(EXACT, pair.columns, pair.strength, f"{quoted(pair.columns)} {gives}")


def _columns(found: Screening, limits: Limits) -> Measurements:
    for name in found.constant:
        empty = not found.columns[name].filled
        yield Measurement(CONSTANT, [name], 1, f"{name!r} is {found.excluded[name]}")
        if empty and found.rows:
            evidence = f"{name!r} is blank in every row"
            yield from limited(limits, "max_missing_share", "missing", [name], 1, evidence)
    for name in found.features:
        column = found.columns[name]
        blank_share = 1 - column.filled / found.rows if found.rows else 0
        evidence = f"{name!r} is blank in {blank_share:.1%} of the rows"
        yield Measurement(BLANKS, [name], round(blank_share, 9), evidence)
        yield from limited(
            limits, "max_missing_share", "missing", [name], round(blank_share, 9), evidence
        )
        evidence = f"{name!r} has {column.levels:,} levels"
        if share := column.other_share:
            evidence += f', and {share:.1%} of the rows fall in "other" where a model caps them'
        yield Measurement(LEVELS, [name], column.levels, evidence)
        yield from limited(limits, "max_levels", "cardinality", [name], column.levels, evidence)
    count = len(found.features)
    yield from limited(
        limits, "max_features", "cardinality", [], count, f"There are {count} features"
    )


def _outliers(found: Screening, limits: Limits) -> Measurements:
    for name, values in found.disguised.items():
        codes = " and ".join(f"{value:.15g}" for value in values)
        evidence = f"{name!r} often holds {codes}, apart from its other values: a disguised blank"
        yield Measurement(DISGUISED, [name], len(values), evidence)
    for name, outliers in found.outliers.items():
        share, column = outliers.count / found.rows, found.columns[name]
        evidence = (
            f"{name!r} has {outliers.count:,} outliers ({share:.2%}) outside {outliers.low:.4g} to "
            f"{outliers.high:.4g}, and runs from {column.low:.4g} to {column.high:.4g}"
        )
        rule = TARGET_OUTLIERS if name == found.target.column else OUTLIERS
        yield Measurement(rule, [name], outliers.count, evidence)
        yield from limited(limits, "max_outlier_share", "outliers", [name], share, evidence)


def _duplicates(found: Screening) -> Measurements:
    yield Measurement(
        COPIES, [], found.copies, f"{found.copies:,} rows repeat another in every column"
    )
    for pair in found.duplicates:
        yield Measurement(
            DUPLICATES, pair.columns, 1, f"{quoted(pair.columns)} are equal in every row"
        )
    named = {frozenset(pair.columns) for pair in found.duplicates}
    for wording, pairs in (
        ("{0!r} and {1!r} are collinear (correlation {2:.3f})", found.collinear),
        ("{0!r} determines {1!r}", found.determines),
    ):
        for pair in pairs:
            if frozenset(pair.columns) not in named:
                named.add(frozenset(pair.columns))
                evidence = wording.format(*pair.columns, pair.strength)
                yield Measurement(REPEATS, pair.columns, pair.strength, evidence)


def _classes(found: Screening) -> Measurements:
    target = found.target.column
    for label, rows in found.class_rows.items():
        share = rows / found.rows
        evidence = f"The class {label!r} of {target!r} has {rows:,} rows ({share:.1%})"
        yield Measurement(RARE, [target], rows, evidence)
        if rows >= (RARE.low or 0):
            yield Measurement(BALANCE, [target], share * len(found.class_rows), evidence)


def _fairness(found: Screening) -> Measurements:
    for gap in found.disparities:
        (low, high), (worst, best) = gap.rates, gap.groups
        evidence = (
            f"Disparate impact by {gap.column!r}: {found.target.column!r} is {gap.outcome} for "
            f"{low:.1%} of {worst!r} and {high:.1%} of {best!r}, a ratio of {low / high:.2f}"
        )
        yield Measurement(IMPACT, [gap.column], low / high, evidence)
    for pair in found.proxies:
        evidence = "{!r} is a proxy for {!r}".format(*pair.columns)
        yield Measurement(PROXY, pair.columns, 1, f"{evidence} (strength {pair.strength:.2f})")
