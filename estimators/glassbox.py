"""The glass box as scikit-learn estimators that take raw DataFrames."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
from threadpoolctl import threadpool_limits

from ..data.split import Labelled
from ..features.encoder import COLUMNS, encode, learn_recipe, training_matrix
from ..features.recipe import Derived, Recipe
from ..features.sources import combinations, outcome
from ..models.additive import Additive, average
from ..models.family import NUMBER_FAMILIES, Categorical, default_family
from ..models.glassbox.combinations import find_combinations
from ..models.glassbox.fit import FOLDS, split
from ..models.glassbox.splines import Glassbox
from ..models.jobs import run_jobs
from ..models.learner import UNLIMITED
from ..models.rows import Floats, Indexes, Problem, Rows
from ..spec.config import Task
from ..spec.errors import StratafitError, ValidationError
from ..spec.features import TIMES
from . import frames


class _Glassbox(BaseEstimator):
    """A sum of terms of one, two or three columns.

    Parameters
    ----------
    monotonic_cst : 1, -1 or 0 for each column, as a list or as a dict by column name
    n_jobs : threads; the result does not depend on it
    random_state : picks the validation rows

    Attributes
    ----------
    terms_ : the columns of each term, from the largest effect to the least
    intercept_ : the average score on the training rows
    """

    def __init__(
        self,
        *,
        monotonic_cst: Mapping[str, int] | Sequence[int] | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.monotonic_cst = monotonic_cst
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def contributions(self, X: ArrayLike) -> pd.DataFrame:
        """One column for each term; with `intercept_`, a row adds up to its score.

        With three or more classes the columns are (term, class).
        """
        frame = self._frame(X, reset=False)
        effects = self._effects(self._rows(frame))
        names = pd.Index([TIMES.join(term) for term in self.terms_])
        if len(self.intercept_) > 1:
            names = pd.MultiIndex.from_product([names, self.classes_])
        values = np.hstack([np.empty((len(frame), 0)), *(effects[term] for term in self.terms_)])
        return pd.DataFrame(values, frame.index, names)

    def _fit(
        self, X: ArrayLike, y: Floats, sample_weight: ArrayLike | None, problem: Problem
    ) -> Self:
        frame = self._frame(X, reset=True)
        check_consistent_length(frame, y)
        weight = _weights(sample_weight, y)
        frame, y, weight = frame[weight > 0], y[weight > 0], weight[weight > 0]
        monotone = self._directions()
        if problem.task == "multiclass" and any(monotone):
            raise ValueError("monotonic_cst needs a number or two classes to predict.")
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        with threadpool_limits(1):
            rows, problem = self._learn_recipe(
                frame, y, weight, monotone, replace(problem, seed=seed)
            )
            jobs = [partial(_member, rows, problem, fold) for fold in range(_n_members(rows))]
            members = run_jobs(jobs, effective_n_jobs(self.n_jobs))
        model = average(members)
        shift = problem.family.balancing_shift(rows.plus_offset(model.scores(rows.x)), rows)
        self.model_ = model.scaled(1, shift).centred(rows.x)
        self.intercept_ = self.model_.intercept
        effects = self._effects(rows.take(slice(None, None, len(rows) // 5_000 + 1)))
        self.terms_ = sorted(effects, key=lambda term: -np.abs(effects[term]).mean())
        return self

    def _learn_recipe(
        self, frame: pd.DataFrame, y: Floats, weight: Floats, monotone: list[int], problem: Problem
    ) -> tuple[Rows, Problem]:
        """Gives the rows as `recipe_` codes them, and the problem with their features."""
        with frames.database() as db:
            labelled = frames.labelled(db, frame, y, monotone, self._settings(frame))
            try:
                recipe = learn_recipe(labelled, [COLUMNS])
            except ValidationError:  # every column is blank, so the model will be a constant
                blank = Derived(name="0", column="0", kind="number")
                recipe = Recipe(features=[blank], inputs={"0": labelled.dataset.formats["0"]})
            if problem.task == "regression":
                recipe = self._with_family(recipe, labelled)
                problem = replace(problem, distribution=NUMBER_FAMILIES[recipe.family])
            typed = labelled.typed.select().to_arrow_table()
            kept, rows = _without_copies(replace(encode(db, recipe, typed), weight=weight))
            problem = replace(problem, features=recipe.features)
            if found := find_combinations(rows, problem, labelled.config.max_combination_levels):
                coded = replace(labelled, rows=training_matrix(recipe, labelled.rows))
                recipe = combinations.learn(recipe, coded, found)
                rows = replace(rows, x=encode(db, recipe, typed).take(kept).x)
        self.recipe_ = recipe
        return rows, replace(problem, features=recipe.features)

    def _settings(self, frame: pd.DataFrame) -> dict[str, Any]:
        """Keys of the configuration, with each column named by its place."""
        return {}

    def _with_family(self, recipe: Recipe, labelled: Labelled) -> Recipe:
        coded = replace(labelled, rows=training_matrix(recipe, labelled.rows))
        try:
            recipe = outcome.learn(recipe, coded)
        except StratafitError as error:
            raise ValueError(str(error)) from None
        if recipe.exposure:
            recipe.inputs[recipe.exposure] = labelled.dataset.formats[recipe.exposure]
        return recipe

    def _directions(self) -> list[int]:
        given, names = self.monotonic_cst, self._names
        if isinstance(given, Mapping):
            if unknown := given.keys() - set(getattr(self, "feature_names_in_", ())):
                raise ValueError(
                    f"monotonic_cst names columns that X lacks: {sorted(unknown, key=str)}."
                )
            given = [given.get(name, 0) for name in names]
        directions = np.zeros(len(names)) if given is None else np.asarray(given)
        if directions.shape != (len(names),) or not np.isin(directions, (-1, 0, 1)).all():
            raise ValueError(
                f"monotonic_cst needs -1, 0 or 1 for each of the {len(names)} columns."
            )
        return directions.astype(int).tolist()

    @property
    def _names(self) -> list[str]:
        return list(
            getattr(self, "feature_names_in_", (f"x{i}" for i in range(self.n_features_in_)))
        )

    def _rows(self, frame: pd.DataFrame) -> Rows:
        return frames.encoded(frame, self.recipe_)

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if not reset:
            check_is_fitted(self)
        if not isinstance(X, pd.DataFrame):
            X = np.array(X, dtype=object) if isinstance(X, list) else X  # keeps numbers beside text
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        elif X.empty:
            raise ValueError(f"X has the shape {X.shape}: it needs a row and a column.")
        validate_data(self, X, reset=reset, skip_check_array=True)
        return pd.DataFrame(X)

    def _scores(self, X: ArrayLike) -> Floats:
        frame = self._frame(X, reset=False)
        rows = self._rows(frame)
        return rows.plus_offset(self.model_.scores(rows.x))

    def _effects(self, rows: Rows) -> dict[tuple[str, ...], Floats]:
        effects: dict[tuple[str, ...], Floats] = {}
        recipe, names = self.recipe_, self._names
        if recipe.exposure and rows.offset is not None:
            effects[(names[int(recipe.exposure)],)] = rows.offset
        for indexes, effect in self.model_.effects(rows.x):
            parts = [
                p for i in indexes for p in recipe.features[i].parts or [recipe.features[i].name]
            ]
            places = {int(recipe.features[recipe.index(part)].column) for part in parts}
            term = tuple(names[place] for place in sorted(places))
            effects[term] = effects.get(term, 0) + effect
        return effects


class GlassboxRegressor(RegressorMixin, _Glassbox):
    __doc__ = f"""{_Glassbox.__doc__}
    Also takes `family` ("normal", "poisson", "gamma", "tweedie" or "auto") and `exposure`, a
    column of X. Where effects multiply, the score is the log of the prediction.
    """

    def __init__(
        self,
        *,
        family: str = "normal",
        exposure: str | int | None = None,
        monotonic_cst: Mapping[str, int] | Sequence[int] | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        super().__init__(monotonic_cst=monotonic_cst, n_jobs=n_jobs, random_state=random_state)
        self.family = family
        self.exposure = exposure

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        self._fit(X, _outcome(y, dtype=float), sample_weight, Problem([], "regression"))
        self.family_ = self.recipe_.family
        return self

    def predict(self, X: ArrayLike) -> Floats:
        scores = self._scores(X)
        return NUMBER_FAMILIES[self.family_].mean(scores)[:, 0]

    def _settings(self, frame: pd.DataFrame) -> dict[str, Any]:
        if self.exposure is None:
            return {"family": self.family}
        if self.exposure not in frame.columns:
            raise ValueError(f"The exposure {self.exposure!r} is not a column of X.")
        if not (pd.to_numeric(frame[self.exposure]) > 0).all():
            raise ValueError(f"The exposure {self.exposure!r} must be over 0 in every row.")
        return {"family": self.family, "exposure": str(frame.columns.get_loc(self.exposure))}


class GlassboxClassifier(ClassifierMixin, _Glassbox):
    __doc__ = _Glassbox.__doc__

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        labels = _outcome(y, dtype=None)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, so there is nothing to tell apart.")
        problem = Problem([], self._task, len(self.classes_))
        return self._fit(X, codes.astype(float), sample_weight, problem)

    def decision_function(self, X: ArrayLike) -> Floats:
        """The log-odds of the second class, or with more classes one logit for each."""
        scores = self._scores(X)
        return scores[:, 0] if self._task == "binary" else scores

    def predict_proba(self, X: ArrayLike) -> Floats:
        scores, family = self._scores(X), default_family(self._task, len(self.classes_))
        assert isinstance(family, Categorical)
        return family.probabilities(scores)

    def predict(self, X: ArrayLike) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    @property
    def _task(self) -> Task:
        return "binary" if len(self.classes_) == 2 else "multiclass"


def _outcome(y: ArrayLike | None, dtype: type | None) -> np.ndarray:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    return column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)


def _weights(sample_weight: ArrayLike | None, y: Floats) -> Floats:
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(len(y), 1 if sample_weight is None else sample_weight)
    weight = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weight.shape != y.shape:
        raise ValueError(f"sample_weight has the shape {weight.shape}, and y has {y.shape}.")
    if weight.min() < 0 or not weight.any():
        raise ValueError("sample_weight must not be negative, and not every weight may be zero.")
    return weight


def _without_copies(rows: Rows) -> tuple[Indexes | slice, Rows]:
    """Copies of a row become one row with their weight, or share a key where they may be chance.

    Either way no row is validated on its copy. Also gives the places of the rows that are kept.
    """
    inputs = rows.x if rows.offset is None else np.hstack([rows.x, rows.offset])
    features = pd.util.hash_pandas_object(pd.DataFrame(inputs), index=False)
    key = pd.util.hash_pandas_object(pd.DataFrame({"x": features, "y": rows.y}), index=False)
    distinct, first, owner = np.unique(key, return_index=True, return_inverse=True)
    if len(distinct) <= len(rows) / 10:  # so few kinds of row that each is bound to recur
        return slice(None), rows
    rows = replace(rows, key=key.to_numpy())
    if features.nunique() < len(distinct):  # like rows differ in outcome, so a repeat is news
        return slice(None), rows
    return first, replace(rows.take(first), weight=np.bincount(owner, rows.weight).astype(float))


def _n_members(rows: Rows) -> int:
    """Which terms a search finds is partly luck, the more so the fewer the rows."""
    if not 80 < len(rows) < 100_000:  # too few to validate on, or too many for luck to matter
        return 1
    return FOLDS if len(rows) < 2_500 else 2


def _member(rows: Rows, problem: Problem, fold: int) -> Additive:
    training, validation = split(rows, problem.seed, fold)
    params = Glassbox().search(training, validation, problem, UNLIMITED).params
    return Glassbox().fit(rows, problem, params).model.additive
