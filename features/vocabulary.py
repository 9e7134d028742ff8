"""A column's phrases: which are stored, what each weighs, and which are worth naming."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from ..models.phrases import LEAST_ROWS, Weights
from ..models.rows import Floats
from ..spec.features import Phrase
from ..sql.engine import Connection
from ..sql.table import Table

MOST_PHRASES = 100_000
NAMED = 12  # phrases each way


@dataclass(frozen=True)
class Vocabulary:
    name: str
    phrases: list[str]
    found: sparse.csr_array  # (rows, phrases)

    @classmethod
    def read(cls, sample: Table, name: str, order: np.ndarray) -> "Vocabulary":
        lists = sample.arrow("text/phrases", column=name)["phrases"]
        every = pc.list_flatten(lists)
        counts = pa.Table.from_struct_array(every.value_counts())
        counts = counts.filter(pc.field("counts") >= LEAST_ROWS)
        phrases = counts.sort_by([("counts", "descending"), ("values", "ascending")])["values"]
        phrases = phrases[:MOST_PHRASES].combine_chunks()
        places = pc.index_in(every, phrases).fill_null(-1).to_numpy()
        owners = np.arange(len(lists)).repeat(pc.list_value_length(lists).fill_null(0).to_numpy())
        cells = owners[places >= 0], places[places >= 0]
        found = sparse.csr_array((np.ones(len(cells[0])), cells), (len(lists), len(phrases)))
        return cls(name, phrases.to_pylist(), found[order])

    def lookup(self, reader: int, fit: Weights) -> pa.Table:
        known = np.flatnonzero(fit.masses)
        columns = {
            "_sf_phrase": ["", *compress(self.phrases, fit.masses)],
            "_sf_reader": np.full(len(known) + 1, reader),
            "_sf_mass": np.append(fit.floor, fit.masses[known]),
        }
        for output, (weights, says) in enumerate(zip(fit.weights.T, self.says(fit).T, strict=True)):
            columns[f"_sf_weight{output}"] = np.append(fit.centre[output], weights[known])
            columns[f"_sf_say{output}"] = np.append(0, says[known])
        return pa.table(columns)

    def says(self, fit: Weights) -> Floats:
        """What a phrase stands for when it is named. A word brings its beginning along, and a pair
        that weighs about as much as its words brings those. Three words are not named,
        nor two across a full stop."""
        own = np.vstack([fit.weights, np.zeros(fit.weights.shape[1])])
        stem, first, second = self._parts
        words = own + own[np.append(stem, -1)]
        is_phrase = np.abs(own[:-1]) >= np.maximum(np.abs(own[first]), np.abs(own[second])) / 2
        says = words[:-1] + is_phrase * (words[first] + words[second])
        says *= (self._precedence * (fit.masses > 0))[:, None]
        if says.shape[1] > 1:
            return says
        # A phrase is no reason if it does less than the lack of one that points the other way.
        shares = self.found.mean(axis=0)[:, None]
        lacks = -says * shares
        rival = np.where(says > 0, lacks.max(initial=0), -lacks.min(initial=0))
        return says * (np.abs(says) * (1 - shares) >= rival)

    @cached_property
    def _precedence(self) -> Floats:
        """A word goes before its beginning. No two are equal, so a text always names the same."""
        ranks = [
            0 if one.count(" ") > 1 or "." in one else 0.5 if "…" in one else 1
            for one in self.phrases
        ]
        return np.array(ranks) * (1 - 1e-12 * np.arange(len(ranks)))

    @cached_property
    def _parts(self) -> np.ndarray:
        """(3, phrases): the places of a word's beginning and of a pair's two words, or -1."""
        places = {phrase: place for place, phrase in enumerate(self.phrases)}
        parts = [
            ("", *phrase.split(" ")[:2]) if " " in phrase else (f"{phrase[:5]}…", "", "")
            for phrase in self.phrases
        ]
        found = np.array([[places.get(one, -1) for one in own] for own in parts], np.intp)
        found = found.reshape(-1, 3)
        return np.where(found == np.arange(len(found))[:, None], -1, found).T

    def named(
        self, db: Connection, fit: Weights, outcomes: Floats, classes: list[str]
    ) -> list[Phrase]:
        """The phrases that move most, each way or towards each class, without their own parts."""
        sizes, says = self.found.sum(axis=0), self.says(fit)
        means = self.found.T @ outcomes / sizes[:, None]
        ways = [(k, 1) for k in range(len(classes))] or [(0, 1), (0, -1)]
        found = []
        for output, way in ways:
            moves = way * says[:, output] * np.sqrt(sizes)
            moves *= way * (means[:, output] - outcomes[:, output].mean()) > 0
            chosen: list[int] = []
            for place in np.argsort(-moves)[: 5 * NAMED]:
                if moves[place] > 0 and not any(self._overlap(place, one) for one in chosen):
                    chosen.append(place)
            found += [
                Phrase(
                    text=self.phrases[place],
                    label=classes[output] if classes else None,
                    raises=way > 0,
                    rows=int(sizes[place]),
                    outcome=means[place, output],
                    usual=outcomes[:, output].mean(),
                )
                for place in chosen[: max(2 * NAMED // len(ways), 3)]
            ]
        found.sort(key=lambda one: -abs(one.outcome - one.usual) * one.rows**0.5)
        listed = pa.table({"phrase": pa.array([one.text for one in found], pa.string())})
        shown = Table.of_arrow(db, "_sf_named", listed).run("text/shown").fetchall()
        return [one.model_copy(update={"text": t}) for one, (t,) in zip(found, shown, strict=True)]

    def _overlap(self, place: int, other: int) -> bool:
        stems = [{word[:5] for word in self.phrases[one].split(" ")} for one in (place, other)]
        return stems[0] <= stems[1] or stems[1] <= stems[0]
