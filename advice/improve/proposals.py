"""The remedies that are worth an experiment: a few of each kind, the most hopeful first."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, combinations, islice, product, zip_longest
from typing import Any

import numpy as np

from ...models.folds import fittable
from ...sql.engine import ident
from .experiments import Experiments
from .residuals import Errors

MOST_PROPOSALS, MOST_IF_WIDE = 12, 8
WIDE = 20  # features
MOST_OF_A_KIND = 3
DRIVERS = 20  # the features that are searched for combinations and for differing effects
DOMINANT_VALUES, DOMINANT_SHARE = 20, 0.9
USELESS = 0.001  # a column is idle if shuffling it raises the loss by a smaller share
GROUPING_COLUMNS = 6
SPANS = {"recent mean": {"last": 5}, "last": {"last": 1}, "running mean": {}}


@dataclass(frozen=True)
class Clues:
    """What the screening of the data found."""

    fences: tuple[float, float] | None  # of the target
    disguised: dict[str, list[float]]
    repeats: list[list[str]]  # [a column, one that says the same again]
    parents: list[str]  # of the categories with too many levels
    duplicates: dict[str, str]  # from a copy that is left out to its original
    labels: list[str]  # the categories and ids


@dataclass(frozen=True)
class Proposal:
    kind: str
    columns: list[str]
    description: str
    settings: dict[str, Any]


def propose(experiments: Experiments, clues: Clues) -> list[Proposal]:
    proposer = _Proposer(experiments, clues)
    kinds = (
        proposer.outliers(),
        proposer.missing(),
        proposer.segments(),
        proposer.histories(),
        proposer.combinations(),
        proposer.duplicates(),
        proposer.useless(),
        proposer.buckets(),
    )
    in_turn = chain.from_iterable(zip_longest(*(islice(kind, MOST_OF_A_KIND) for kind in kinds)))
    distinct = {repr(proposal.settings): proposal for proposal in in_turn if proposal}
    most = MOST_PROPOSALS if experiments.source.width <= WIDE else MOST_IF_WIDE
    return list(distinct.values())[:most]


class _Proposer:
    def __init__(self, experiments: Experiments, clues: Clues):
        config, errors = experiments.source.config, Errors(experiments.start)
        self.config, self.clues, self.errors, self.experiments = config, clues, errors, experiments
        self.features = errors.problem.features
        plain = {f.name: i for i, f in enumerate(self.features) if f.name == f.column}
        # The columns that a setting can name, from the one that the model relies on most.
        self.index = {
            name: plain[name]
            for name in errors.reliance
            if name in plain and name in {*experiments.source.dataset.formats, *config.expressions}
        }
        self.drivers = [name for name in self.index if name != config.time][:DRIVERS]
        self.needed = {config.time, *config.segment_by, *config.levers, *config.keep}.union(
            *config.combinations
        )

    def outliers(self) -> Iterator[Proposal]:
        if not self.clues.fences:
            return
        low, high = (f"{float(f'{fence:.6g}'):.15g}" for fence in self.clues.fences)
        target, y = self.config.target, self.errors.rows.outcome
        y = y[fittable(self.errors.rows) & ~np.isin(y, self.clues.disguised.get(target, []))]
        if ((y < float(low)) | (y > float(high))).any():
            settings: dict[str, Any] = {"filters": [f"{ident(target)} between {low} and {high}"]}
            text = f"Fit only on rows with {target!r} from {low} to {high}"
            if self.config.metric is None:
                # By R², the outliers would still choose the winner and the champion.
                settings["metric"], text = "mae", f"{text}, and choose models by MAE"
            yield Proposal("outliers", [target], text, settings)

    def missing(self) -> Iterator[Proposal]:
        fixed = {self.config.time, self.config.weight, *self.config.expressions}
        codes = {
            name: [f"{value:.15g}" for value in values]
            for name, values in self.clues.disguised.items()
            if name not in fixed
        }
        target = [name for name in codes if name == self.config.target]
        for names in filter(None, (target, [name for name in codes if name not in target])):
            values = ", ".join(dict.fromkeys(value for name in names for value in codes[name]))
            settings = {"columns": {name: {"missing": codes[name]} for name in names}}
            yield Proposal("missing", names, f"Read {values} as blank in {_list(names)}", settings)

    def segments(self) -> Iterator[Proposal]:
        drivers = [self.index[name] for name in self.drivers]
        parents = [name for name in self.clues.parents if name in self.index]
        differing = {
            name: self.errors.between_groups(index, drivers)
            for name, index in self.index.items()
            if name not in {self.config.time, *self.config.segment_by}
            and not (self.config.settings(name).buckets or self.config.settings(name).monotone)
            and (name in parents or self._has_dominant_values(index))
        }
        ranked = sorted(differing, key=lambda name: -differing[name])
        for name in dict.fromkeys([*ranked[:1], *(n for n in ranked if n in parents), *ranked]):
            yield Proposal("segment", [name], f"Segment by {name!r}", {"segment_by": [name]})

    def duplicates(self) -> Iterator[Proposal]:
        originals = {repeat: original for original, repeat in self.clues.repeats}
        for name in reversed(self.index):
            if name in originals and name not in self.needed:
                yield self._drop([name], f"which overlaps with {originals[name]!r}")

    def useless(self) -> Iterator[Proposal]:
        reliance = self.errors.reliance
        # Where shuffling lowers the loss by chance, it raises it as far by chance.
        bar = max(USELESS, -2 * min(reliance.values()))
        idle = [n for n in reversed(self.index) if reliance[n] < bar and n not in self.needed]
        if 1 < len(idle) < len(self.index):
            yield self._drop(idle, "which the model gains nothing from")
        spare = [name for name in self.drivers if name not in self.needed]
        if self.config.time and len(spare) > 1:
            misleading = max(spare, key=lambda name: self.errors.along(self.index[name]))
            yield self._drop([misleading], "whose effect may not hold over time")
        if idle and len(self.index) > 1:
            yield self._drop(idle[:1], "which the model gains least from")

    def buckets(self) -> Iterator[Proposal]:
        chosen = {"method": "recommended", "count": 20}
        numbers = [
            name
            for name, index in self.index.items()
            if self.features[index].ordered
            and self.experiments.source.kinds[name] == "number"
            and len(self.features[index].edges) > (self.features[index].kind == "number")
            and name != self.config.time
            and not ((own := self.config.settings(name).buckets) and own.method == "recommended")
        ]
        for name in sorted(numbers, key=lambda name: -self.errors.along(self.index[name])):
            text = f"Cut {name!r} into buckets fitted to the target"
            yield Proposal("buckets", [name], text, {"columns": {name: {"buckets": chosen}}})

    def combinations(self) -> Iterator[Proposal]:
        present = [set(feature.parts) for feature in self.features]
        for size in (2, 3):
            evidence = {
                names: self.errors.within(*map(self.index.__getitem__, names))
                for names in combinations(self.drivers, size)
                if set(names) not in present
            }
            if evidence:
                best = list(max(evidence, key=evidence.__getitem__))
                yield Proposal(
                    "combination", best, f"Combine {_list(best)}", {"combinations": [best]}
                )

    def histories(self) -> Iterator[Proposal]:
        """Only with a time: without one, a group's history says no more than its category does."""
        if not self.config.time:
            return

        def evidence(by: list[str]) -> float:
            return self.errors.over_time(
                self.experiments.source.groups(by)[self.experiments.places]
            )

        codes = [name for name in self.drivers if self._may_be_a_code(name)]
        names = dict.fromkeys([*self.clues.labels, *codes])
        singles = sorted(([name] for name in names), key=evidence, reverse=True)
        pairs = [a + b for a, b in combinations(singles[:GROUPING_COLUMNS], 2)]
        ranked = sorted(singles[:2] + pairs, key=evidence, reverse=True)
        taken = {name.casefold() for name in (*self.experiments.source.kinds, *self.config.history)}
        for by, (span, last) in product(ranked[:2], SPANS.items()):
            name = f"{span} {self.config.target} by {' and '.join(by)}"
            if name.casefold() not in taken:
                text = f"Add the {span} outcome for each {_list(by)}"
                yield Proposal("history", by, text, {"history": {name: {"by": by, **last}}})

    def _may_be_a_code(self, name: str) -> bool:
        values = np.unique(np.nan_to_num(self.errors.rows.x[:, self.index[name]]))
        repeats = len(values) <= len(self.errors.rows) / 4
        return (
            self.experiments.source.kinds[name] == "number" and repeats and not (values % 1).any()
        )

    def _has_dominant_values(self, index: int) -> bool:
        values = self.errors.rows.x[:, index]
        sizes = np.sort(np.unique(values[~np.isnan(values)], return_counts=True)[1])
        if self.features[index].ordered:  # a code, such as a store's number
            return 1 < len(sizes) <= DOMINANT_VALUES
        return len(sizes) > 1 and sizes[-DOMINANT_VALUES:].sum() >= DOMINANT_SHARE * sizes.sum()

    def _drop(self, names: list[str], why: str) -> Proposal:
        # A copy that is left out now would take its original's place.
        copies = [copy for copy, original in self.clues.duplicates.items() if original in names]
        return Proposal("drop", names, f"Drop {_list(names)}, {why}", {"ignore": names + copies})


def _list(names: list[str]) -> str:
    *others, last = [*map(repr, names[:4]), *[f"{len(names) - 4} more"] * (len(names) > 4)]
    return f"{', '.join(others)} and {last}" if others else last
