"""The column that names a customer or the like: one whose few rows have like outcomes."""

import math
from typing import NamedTuple

from ..spec.config import Config
from ..spec.table import Dataset
from ..sql.engine import ident
from ..sql.table import Table
from .formats.kinds import KEY_WORDS, last_word

LEAST_ENTITIES = 50
LEAST_ROWS, ENTITY_ROWS = 1.2, 100  # of one entity: with more, it is a store, not a customer
ALIKE = 0.05  # the correlation between the outcomes of one entity's rows
SURE = 4.0  # standard errors
SAMPLE_ROWS = 50_000
WIDEST, TRIED = 50, 3  # numbers that are looked at, and of those tried as a trait
UNNAMED_ROWS = 3  # of an entity that no column names; fewer may be alike by chance
VARIED, BITS = 10, 3  # the different values of a trait, and what it tells
FIXED = 0.8  # of the groups: two customers may have one income
RESTATES = 0.99  # the correlation of a number with its own rounding or share: no second trait
_NOUNS = {"customer", "client", "user", "account", "member", "patient", "subject", "household"}


class Entity(NamedTuple):
    column: str
    is_named: bool  # in the rows to score too, so that a new one can be told from a known one


def find_entity(
    rows: Table, config: Config, dataset: Dataset, arrival: str | None, stored: str | None
) -> Entity | None:
    """The `id` or the champion's (`stored`) if it is one, else that with the most alike rows.
    Where no column names it, a number may tell it by: a customer's income."""
    unread = _unread_columns(config)
    taken = {config.target, config.time, config.weight, *config.segment_by, *config.levers}
    if is_grouped := bool(config.id and not config.time):  # the split keeps its rows together
        taken |= {config.id, *unread}
    kinds = {name: one.kind for name, one in dataset.formats.items() if name not in taken}
    names = [n for n, kind in kinds.items() if n == config.id or _may_name_one(n, kind)]
    numbers = [n for n, kind in kinds.items() if kind == "number" and n not in {*names, *unread}]
    counts = _rough_counts(rows, names + numbers[:WIDEST] * (not is_grouped))
    varied = [name for name in numbers if counts.get(name, 0) >= VARIED]
    least = max(LEAST_ENTITIES, dataset.rows_used / ENTITY_ROWS) / 2

    def has_traits(name: str, count: int) -> bool:
        """Whether a model could know an entity by so many other numbers."""
        others = [n for n in dataset.formats if n != name and n in {*counts, arrival}]
        if len(set(others) & set(varied)) < count:
            return False
        traits = rows.run(
            "split/traits", column=name, others=others, numbers=varied, every=_every(dataset)
        )
        measured = dict(zip(others, traits.fetchall()[0], strict=True))
        fixed = {other for other, (share, _, _) in measured.items() if share >= FIXED}
        # Rows that agree in all are copies, and those that share their date are a day's.
        is_other = name in varied and (len(fixed) == len(others) or arrival in fixed)
        telling = [
            other
            for other, (_, bits, correlation) in measured.items()
            if other in fixed and other in varied and bits >= BITS and correlation < RESTATES
        ]
        return len(telling) >= count and not is_other

    found = {
        name: (name == config.id, name == stored, alike)
        for name in names
        if counts[name] >= least and (alike := _likeness(rows, name, dataset)) >= ALIKE
        if name not in unread or has_traits(name, 1)
    }
    if found:
        best = max(found, key=found.__getitem__)
        return Entity(best, best not in unread)
    repeated = [
        name for name in varied if least <= counts[name] <= dataset.rows_used / UNNAMED_ROWS
    ]
    for name in sorted(repeated, key=lambda name: (name != stored, -counts[name]))[:TRIED]:
        if has_traits(name, 2) and _likeness(rows, name, dataset) >= ALIKE:
            return Entity(name, False)
    return None


def _rough_counts(rows: Table, names: list[str]) -> dict[str, int]:
    """Of different values. They only save the exact queries."""
    counts = ", ".join(f"approx_count_distinct({ident(name)})" for name in names)
    return dict(zip(names, rows.select(counts).fetchall()[0], strict=True)) if names else {}


def _every(dataset: Dataset) -> int:
    return dataset.rows_used // SAMPLE_ROWS + 1


def _unread_columns(config: Config) -> set[str]:
    """Rows to score need not have them, so no model can tell a new entity by one."""
    return set(config.ignore).difference(*(history.by for history in config.history.values()))


def _may_name_one(name: str, kind: str) -> bool:
    return kind == "category" or (kind == "number" and last_word(name) in KEY_WORDS | _NOUNS)


def _likeness(rows: Table, column: str, dataset: Dataset) -> float:
    """The intraclass correlation of the outcome, where that is beyond chance."""
    (found,) = rows.records(
        "split/likeness",
        column=column,
        is_class=bool(dataset.target.classes),
        every=_every(dataset),
    )
    groups, count = found["groups"], found["size"]
    if groups < LEAST_ENTITIES or count < LEAST_ROWS * groups or found["usual_size"] > ENTITY_ROWS:
        return 0
    between, within = found["spread"] / (groups - 1), found["scatter"] / (count - groups)
    if between <= within * math.exp(SURE * math.sqrt(2 / groups + 2 / (count - groups))):
        return 0
    return float((between - within) / (between + (count / groups - 1) * within))
