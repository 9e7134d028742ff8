"""Whether there is enough to learn from: rows, outcomes, features and each class."""

from ...data.split import Labelled
from ...spec.config import Limits
from ...sql.table import Table
from ..checks import Check, Checks, Rule, listing
from .findings import Screening

# fmt: off
OUTCOMES = Rule("Different outcomes", "constant", stops=True,
    remedy="There is nothing to learn: check the target, or add rows with other outcomes.")
FEATURES = Rule("Usable features", "constant", low=1, stops=True,
    remedy="Add a column, or restore one with --keep.")
BALANCE = Rule("Balance of a class", "imbalance", low=0.2, unit="% of an even share",
    remedy="Accuracy misleads here: judge by AUC, F1 or log loss.")
RARE = Rule("Size of a class", "imbalance", low=10, unit=" rows",
    remedy="That is too few to learn or test: add rows, merge classes, or list `outcomes`.")
SIDES = Rule("Rows on each side of the split", "missing", stops=True, remedy="")
# fmt: on


def essentials(found: Screening, limits: Limits) -> Checks:
    target, least = found.target.column, limits.min_rows
    remedy = f"At least {least:,} are needed (`limits.min_rows`)."
    enough = Rule("Labelled rows", "missing", remedy, low=least, unit=" rows", stops=True)
    evidence = f"Too few labelled rows: {found.rows:,} have a value in {target!r}"
    yield enough.judge([target], found.rows, evidence).expecting(
        "expect_table_row_count_to_be_between", min_value=least
    )
    is_one = found.columns[target].has_one_value
    evidence = f"The target {target!r} has only one value"
    yield Check(OUTCOMES, [target], "1" if is_one else "2 or more", "at least 2", is_one, evidence)


def usable(found: Screening) -> Check:
    reasons = listing([f"{name!r} ({why})" for name, why in found.excluded.items()])
    evidence = f"No usable feature. Left out: {reasons or 'none, the target is the only column'}"
    return FEATURES.judge(
        [] if found.features else [*found.excluded], len(found.features), evidence
    )


def classes(found: Screening, labelled: Table) -> Checks:
    target, query = found.target, "_sf_outcome::integer, count(*)"
    sizes = sorted(labelled.select().aggregate(query).fetchall()) if target.classes else []
    for index, rows in sizes:
        label, share = target.classes[index], rows / found.rows
        evidence = f"The class {label!r} of {target.column!r} has {rows:,} rows ({share:.1%})"
        yield RARE.judge([target.column], rows, evidence).of(repr(label))
        if rows >= RARE.low:
            yield BALANCE.judge([target.column], share * len(sizes), evidence).of(repr(label))


def both_sides(labelled: Labelled) -> Check:
    config, fitted = labelled.config, "filter (_sf_split = 'train' and _sf_trainable)"
    training, holdout, outcomes = labelled.rows.select(
        f"count(*) {fitted}, count(*) filter (_sf_split = 'holdout'),"
        f" count(distinct _sf_outcome) {fitted}"
    ).fetchall()[0]
    key = config.time or config.id
    cause = f"{key!r} has too few different values" if key else "there are too few different rows"
    return Check(
        SIDES,
        [key] if key else [],
        f"{training:,} to train on, with {outcomes:,} outcomes; {holdout:,} to test on",
        "at least 8 to train on, with 2 outcomes; 1 to test on",
        training < 8 or holdout < 1 or outcomes < 2,
        f"Too few labelled rows: {training} are left to train on, with {outcomes} different "
        f"outcomes, and {holdout} to test on, because {cause}"
        f"{' or the filters leave too few' if config.filters else ''}",
    )
