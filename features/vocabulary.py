"""Learning a column's phrases: which are stored, what each weighs, and which are worth naming."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from ..data.split import Labelled, sampled, training_sample
from ..models.phrases import LEAST_ROWS, PhraseModel, Weights, helps
from ..models.rows import Floats
from ..spec.features import Phrase
from ..sql.engine import ident
from ..sql.table import Table
from .encoder import COLUMNS, learn_recipe, training_matrix
from .matrix import problem_of
from .recipe import Recipe, Text
from .sources.columns import columns_of
from .sources.history import FOLD, HOLDOUT_READER, SERVED_READER
from .training_rows import load_rows

SURVEY_ROWS = 20_000
WORDY = 0.25  # of the cells
MANY_SPELLINGS, RARE_SPELLINGS, FEW_ROWS = 30, 0.05, 20
MOST_ROWS, MOST_CHARACTERS, MOST_PHRASES = 200_000, 20_000_000, 100_000
NAMED = 12  # phrases each way


def wordy_columns(labelled: Labelled, names: list[str]) -> dict[str, float]:
    """With their mean length: free text, and labels whose many rare values may share words."""
    sample = training_sample(labelled.rows, SURVEY_ROWS)
    found = sample.run("text/wordiness", columns=names, few=FEW_ROWS).fetchall()[0] if names else []
    return {
        name: one["length"]
        for name, one in zip(names, found, strict=True)
        if one["wordy"] >= WORDY and one["different"] >= MANY_SPELLINGS
        if one["rare"] >= RARE_SPELLINGS
    }


def shares_meaning(labelled: Labelled, name: str, length: float) -> bool:
    """Whether the words of some values tell of others: job titles do, and customers' names not."""
    others = replace(labelled, excluded=labelled.excluded | {name: "tried"})
    by_value = f"(md5_number_lower(coalesce({ident(name)}, '')) % {HOLDOUT_READER})::bigint"
    return bool(learn_texts(others, {name: length}, set(), by_value).texts)


def learn_texts(
    labelled: Labelled, lengths: dict[str, float], wanted: set[str], fold: str = FOLD
) -> Recipe:
    """Those columns of `lengths` whose words help beside the other features, or are `wanted`."""
    config, target = labelled.config, labelled.dataset.target
    limit = min(MOST_ROWS, int(MOST_CHARACTERS / sum(lengths.values())))
    sample = sampled(labelled.rows, limit, "_sf_trainable")
    others = learn_recipe(labelled, [COLUMNS._replace(learn=columns_of)])
    loaded = load_rows(training_matrix(others, sample), others, config)
    rows, order = loaded.everything, loaded.numbers.argsort().argsort()
    columns = [_Column.read(sample, name, order) for name in lengths]
    model = PhraseModel(
        [column.found for column in columns], rows, problem_of(others, target, config.seed)
    )
    folds = np.asarray(sample.select(f"{fold}, _sf_row").order("_sf_row").to_arrow_table()[0])[
        order
    ]
    training, everything = np.arange(len(rows)) < len(loaded.training), np.ones(len(rows), bool)
    sides = [(training & (folds != k), training & (folds == k)) for k in range(int(HOLDOUT_READER))]
    if not all(among.any() for among, _ in sides):
        return Recipe()
    penalty = model.best_penalty(*sides[0])
    fits = [model.fit(among, training, penalty) for among, _ in sides]
    misses = np.vstack([model.left_by_others(*side) for side in sides])
    kept = [
        place
        for place, column in enumerate(columns)
        if column.name in wanted
        or helps(
            np.vstack(
                [f[place].scores(column.found[s[1]]) for f, s in zip(fits, sides, strict=True)]
            ),
            misses,
        )
    ]
    recipe = Recipe()
    if kept:
        fits += [model.fit(among, among, penalty) for among in (training, everything)]
    for place in kept:
        column, own = columns[place], [fit[place] for fit in fits]
        classes = target.classes[: model.outcomes.shape[1]] * (target.task == "multiclass")
        named = column.named(own[int(SERVED_READER)], model.outcomes, classes)
        listed = pa.table({"phrase": pa.array([one.text for one in named], pa.string())})
        shown = Table.of_arrow(sample.db, "_sf_named", listed).run("text/shown").fetchall()
        for phrase, (written,) in zip(named, shown, strict=True):
            phrase.text = written
        text = Text(column=column.name, place=len(recipe.texts), classes=classes, phrases=named)
        recipe.texts.append(text)
        recipe.lookups[text.lookup] = pa.concat_tables(map(column.lookup, range(len(own)), own))
    return recipe


@dataclass(frozen=True)
class _Column:
    name: str
    phrases: list[str]
    found: sparse.csr_array  # (rows, phrases)

    @classmethod
    def read(cls, sample: Table, name: str, order: np.ndarray) -> "_Column":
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
            "_sf_mass": pa.array(np.append(np.nan, fit.masses[known]), from_pandas=True),
        }
        for output, (weights, says) in enumerate(zip(fit.weights.T, self.says(fit).T, strict=True)):
            columns[f"_sf_weight{output}"] = np.append(fit.centre[output], weights[known])
            columns[f"_sf_say{output}"] = np.append(0, says[known])
        return pa.table(columns)

    def says(self, fit: Weights) -> Floats:
        """What a phrase stands for when it is named. A word brings its beginning along, and a pair
        that weighs about as much as its words brings those. Three words are not named."""
        own = np.vstack([fit.weights, np.zeros(fit.weights.shape[1])])
        stem, first, second = self._parts
        words = own + own[np.append(stem, -1)]
        is_phrase = np.abs(own[:-1]) >= np.maximum(np.abs(own[first]), np.abs(own[second])) / 2
        says = words[:-1] + is_phrase * (words[first] + words[second])
        return says * (self._precedence * (fit.masses > 0))[:, None]

    @cached_property
    def _precedence(self) -> Floats:
        """A word goes before its beginning. No two are equal, so a text always names the same."""
        ranks = [0 if one.count(" ") > 1 else 0.5 if "…" in one else 1 for one in self.phrases]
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

    def named(self, fit: Weights, outcomes: Floats, classes: list[str]) -> list[Phrase]:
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
        return found

    def _overlap(self, place: int, other: int) -> bool:
        stems = [{word[:5] for word in self.phrases[one].split(" ")} for one in (place, other)]
        return stems[0] <= stems[1] or stems[1] <= stems[0]
