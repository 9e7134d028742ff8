"""Which columns of text are read by their words, and the fits that weigh those."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from ..data.split import Labelled, sampled, training_sample
from ..models.phrases import Mask, PhraseModel, Weights
from ..sql.engine import ident
from .encoder import COLUMNS, learn_recipe, training_matrix
from .matrix import problem_of
from .recipe import Recipe, Text
from .sources.columns import columns_of
from .sources.history import FOLD, HOLDOUT_READER, SERVED_READER
from .training_rows import load_rows
from .vocabulary import Vocabulary

SURVEY_ROWS = 20_000
WORDY = 0.25  # of the cells
MANY_SPELLINGS, RARE_SPELLINGS, FEW_ROWS = 30, 0.05, 20
MOST_ROWS, MOST_CHARACTERS = 200_000, 20_000_000
EARLIER = 0.7  # of the training rows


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
    trial = _Trial.of(others, {name: length}, by_value)
    return bool(trial and trial.helps[0])


def learn_texts(labelled: Labelled, lengths: dict[str, float], wanted: set[str]) -> Recipe:
    """Those columns of `lengths` whose words help beside the other features, or are `wanted`."""
    target, recipe, trial = labelled.dataset.target, Recipe(), _Trial.of(labelled, lengths, FOLD)
    kept = [at for at, name in enumerate(lengths) if trial and (trial.helps[at] or name in wanted)]
    if not (trial and kept):
        return recipe
    model, sides = trial.model, (trial.training, np.ones_like(trial.training))
    fits = [*trial.fits, *(model.fit(among, among, trial.penalty) for among in sides)]
    classes = target.classes[: model.outcomes.shape[1]] * (target.task == "multiclass")
    for place in kept:
        column, own = trial.columns[place], [fit[place] for fit in fits]
        named = column.named(labelled.rows.db, own[int(SERVED_READER)], model.outcomes, classes)
        text = Text(column=column.name, place=len(recipe.texts), classes=classes, phrases=named)
        recipe.texts.append(text)
        recipe.lookups[text.lookup] = pa.concat_tables(map(column.lookup, range(len(own)), own))
    return recipe


@dataclass(frozen=True)
class _Trial:
    """The words of some columns, fitted without each fold in turn and tested on it."""

    columns: list[Vocabulary]
    model: PhraseModel
    training: Mask
    penalty: float
    fits: list[list[Weights]]  # by fold, then by column
    helps: Mask  # by column

    @classmethod
    def of(cls, labelled: Labelled, lengths: dict[str, float], fold: str) -> Self | None:
        """None if one fold has all the training rows."""
        config, limit = labelled.config, int(MOST_CHARACTERS / sum(lengths.values()))
        sample = sampled(labelled.rows, min(MOST_ROWS, limit), "_sf_trainable")
        others = learn_recipe(labelled, [COLUMNS._replace(learn=columns_of)])
        loaded = load_rows(training_matrix(others, sample), others, config)
        rows, order = loaded.everything, loaded.numbers.argsort().argsort()
        columns = [Vocabulary.read(sample, name, order) for name in lengths]
        problem = problem_of(others, labelled.dataset.target, config.seed)
        model = PhraseModel([column.found for column in columns], rows, problem)

        folds = np.asarray(sample.select(f"{fold}, _sf_row").order("_sf_row").to_arrow_table()[0])
        training = np.arange(len(rows)) < len(loaded.training)
        sides = [
            (training & (folds[order] != k), training & (folds[order] == k))
            for k in range(int(HOLDOUT_READER))
        ]
        if not all(among.any() for among, _ in sides):
            return None
        penalty = model.best_penalty(*sides[0])
        fits = [model.fit(among, training, penalty) for among, _ in sides]
        helps = model.which_help(fits, sides)
        if rows.time is not None and helps.any():  # words may only tell when a row was written
            is_later = rows.time > np.nanquantile(rows.time[training], EARLIER)
            earlier, later = training & ~is_later, training & is_later
            if later.any():
                forward = model.fit(earlier, training, penalty)
                helps &= model.which_help([forward], [(earlier, later)], 1)
        return cls(columns, model, training, penalty, fits, helps)
