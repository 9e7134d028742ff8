"""Each column on its own: whether it is of use, and its blanks, levels and outliers."""

import math
from dataclasses import replace

from ...data.split import Labelled
from ...spec.config import Limits
from ...spec.features import LEVEL_CAP
from ..checks import Check, Checks, Rule
from ..profile.shapes import Distribution, disguised_values, find_outliers
from .findings import Screening

FILLED = "expect_column_proportion_of_non_null_values_to_be_between"
TOO_VARIED = {"id": "an id: nearly every row has its own value", "text": "free text"}

# fmt: off
CONSTANT = Rule("Constant or empty column", "constant",
    remedy="Such a column is left out; check the export if it should vary.")
BLANKS = Rule("Blanks", "missing", high=0.1, unit="% of the rows",
    remedy="A blank counts as a value of its own; fill it at the source, or pass --ignore.")
DISGUISED = Rule("Disguised blanks", "missing",
    remedy="If it means unknown, list it as `missing` under the column's settings.")
LEVELS = Rule("Levels", "cardinality", high=LEVEL_CAP + 1,
    remedy="Group the levels, segment by a parent column, or use a `history` feature.")
OUTLIERS = Rule("Outliers", "outliers", high=0, unit="% of the rows",
    remedy="Correct them at the source, or keep them out of training with `filters`.")
TARGET_OUTLIERS = replace(OUTLIERS,
    remedy="Judge by --metric mae; `improve` measures whether training without them helps.")
HAS_VALUES = Rule("Values of the target", "missing", low=1, remedy="")
# fmt: on


def limited(rule: Rule, limits: Limits, key: str) -> list[Rule]:
    """The rule at the user's own limit, if that is set."""
    if (limit := getattr(limits, key)) is None:
        return []
    remedy = f"That is over the limit `limits.{key}` of {limit:g}: mend the data or raise it."
    return [
        replace(rule, name=f"{rule.name} (limits.{key})", remedy=remedy, high=limit, stops=True)
    ]


def few_levels(check: Check, column: str, spare: int = 0) -> Check:
    most = int(check.rule.high) + spare
    return check.expecting(
        "expect_column_unique_value_count_to_be_between", column=column, max_value=most
    )


def exclude_unusable(found: Screening, labelled: Labelled, protected: set[str]) -> None:
    config = labelled.config
    roles = {
        config.id: "the id of a row",
        config.weight: "the weight of a row",
        config.outcome_time: "the time of the outcome, unknown when a row is scored",
    }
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
        elif labelled.kinds[name] in TOO_VARIED:
            found.excluded[name] = TOO_VARIED[labelled.kinds[name]]


def may_hold_words(found: Screening) -> list[str]:
    """The columns that are left out only for having too many different values."""
    return [name for name, why in found.excluded.items() if why in TOO_VARIED.values()]


def blanks_and_levels(found: Screening, labelled: Labelled) -> Checks:
    limits = labelled.config.limits
    blank_limit = limited(BLANKS, limits, "max_missing_share")

    def blanks(rules: list[Rule], name: str, share: float, where: str) -> Checks:
        for rule in rules:
            check = rule.judge([name], round(share, 9), f"{name!r} is blank in {where}")
            yield check.expecting(FILLED, column=name, min_value=round(1 - rule.high, 9))

    if not found.rows:
        return
    for name, why in found.excluded.items():
        if why in ("constant", "empty"):
            yield CONSTANT.found([name], why, f"{name!r} is {why}")
            yield from blanks(blank_limit * (why == "empty"), name, 1, "every row")
    for name in found.features:
        column = found.columns[name]
        share = 1 - column.filled / found.rows
        yield from blanks([BLANKS, *blank_limit], name, share, f"{share:.1%} of the rows")
        if labelled.kinds[name] in ("number", "date"):
            continue
        counts = labelled.rows.run("profile/levels", column=name, cap=LEVEL_CAP)
        column.levels, other = counts.fetchall()[0]
        evidence = f"{name!r} has {column.levels:,} levels"
        if other:
            evidence += f', and {other:.1%} of the rows fall in "other" where a model caps them'
        for rule in (LEVELS, *limited(LEVELS, limits, "max_levels")):
            yield few_levels(rule.judge([name], column.levels, evidence), name)
    count = len(found.features)
    for rule in limited(Rule("Columns in use", "cardinality", ""), limits, "max_features"):
        yield rule.judge([], count, f"There are {count} features")


def odd_values(found: Screening, labelled: Labelled, shapes: dict[str, Distribution]) -> Checks:
    target, limits = found.target.column, labelled.config.limits
    names = found.features + [target] * (not found.target.classes)
    numbers = {name: shapes[name] for name in names if labelled.kinds[name] == "number"}
    found.disguised = {n: v for n, shape in numbers.items() if (v := disguised_values(shape))}
    found.outliers = find_outliers(labelled.rows, numbers, found.disguised, found.rows)
    for name, values in found.disguised.items():
        codes = " and ".join(f"{value:.15g}" for value in values)
        evidence = f"{name!r} often holds {codes}, apart from its other values: a disguised blank"
        yield DISGUISED.found([name], f"often holds {codes}", evidence)
    if target in found.outliers:  # "between" passes on an empty column; a feature has BLANKS
        check = HAS_VALUES.judge([target], found.rows, f"{target!r} is empty")
        yield check.expecting(FILLED, column=target, min_value=0, strict_min=True)
    for name, outliers in found.outliers.items():
        share, column = outliers.count / found.rows, found.columns[name]
        outside = f"outside {outliers.low:.4g} to {outliers.high:.4g}"
        evidence = (
            f"{name!r} has {outliers.count:,} outliers ({share:.2%}) {outside}, "
            f"and runs from {column.low:.4g} to {column.high:.4g}"
        )
        own = TARGET_OUTLIERS if name == target else OUTLIERS
        for rule in (own, *limited(OUTLIERS, limits, "max_outlier_share")):
            # `mostly` is a share of the filled rows, and GX counts disguised blanks as values.
            allowed = math.floor(round(rule.high * found.rows, 6)) + outliers.disguised
            check = rule.judge([name], share, evidence).of(f"{outliers.count:,} {outside}")
            yield check.expecting(
                "expect_column_values_to_be_between",
                column=name,
                min_value=outliers.low,
                max_value=outliers.high,
                mostly=max(column.filled - allowed, 0) / column.filled,
            )
