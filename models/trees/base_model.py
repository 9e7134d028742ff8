"""The tables that trees start from, for the effects that splits find badly.

A combination is one: splitting on it would send an unseen cell to some other cell's leaf, whereas
here it adds nothing, and the tables of its parts remain. A category of many levels is another.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

from ..additive import Additive, Axis, Term
from ..folds import sample
from ..rows import Problem, Rows
from ..shrinkage import EffectSpec, axis_for, fit_effects, slope_for

MANY_LEVELS = 32
MAX_VARYING_SLOPES = 100
MAX_CELLS = 5_000_000


def fit_start(rows: Rows, problem: Problem, linear: bool = False) -> Additive:
    """A `linear` start adds an effect for each level, and straight lines, also by many levels."""
    constant = problem.family.best_constant(rows)
    wanted = list(
        dict.fromkeys((_linear_specs(rows, problem) if linear else []) + _effect_specs(problem))
    )
    if not wanted:
        return Additive(constant, ())
    rows = sample(rows, MAX_CELLS // (len(problem.features) + problem.n_scores))
    # The other columns are fitted alongside, so that their effects do not blur these tables.
    taken = {spec.axes[0].feature for spec in wanted}
    others = [(i, f) for i, f in enumerate(problem.features) if i not in taken]
    specs = [EffectSpec((axis_for(*other, MANY_LEVELS),)) for other in others] + wanted
    effects = fit_effects(rows.x, rows, rows.plus_offset(constant), specs, problem)
    terms = [term for spec in wanted if spec in effects for term in effects[spec].terms]
    return Additive(constant, tuple(_without_blank_cell(term, problem) for term in terms))


def unconstrained(problem: Problem) -> list[int]:
    """The features on which a free table cannot break a monotone constraint."""
    bound = {feature.name for feature in problem.features if feature.monotone}
    return [i for i, f in enumerate(problem.features) if not bound & {f.name, *f.parts}]


def _linear_specs(rows: Rows, problem: Problem) -> list[EffectSpec]:
    features = [(index, problem.features[index]) for index in unconstrained(problem)]
    levels = [axis_for(i, f, len(f.levels)) for i, f in features if f.kind == "category"]
    slopes = [slope for i, f in features if f.ordered and (slope := slope_for(i, rows.x))]
    varying = [EffectSpec((axis,), s) for axis in levels if axis.cap > MANY_LEVELS for s in slopes]
    return [
        *(EffectSpec((Axis(slope.feature, edges=()),), slope) for slope in slopes),
        *(EffectSpec((axis,)) for axis in levels),
        *varying[:MAX_VARYING_SLOPES],
    ]


def _effect_specs(problem: Problem) -> list[EffectSpec]:
    """Single columns, then the pairs within combinations, then the combinations."""
    features = {index: problem.features[index] for index in unconstrained(problem)}
    whole = {index: axis_for(index, f, len(f.levels)) for index, f in features.items()}
    index_of = {feature.name: index for index, feature in features.items()}
    combined = {
        index: [index_of[part] for part in feature.parts if part in index_of]
        for index, feature in features.items()
        if feature.kind == "combination"
    }
    singles = [
        i for i, f in features.items() if f.kind == "category" and len(f.levels) > MANY_LEVELS
    ]
    singles += [part for parts in combined.values() for part in parts]
    pairs = [pair for parts in combined.values() for pair in combinations(parts, 2)]
    return [
        *(EffectSpec((whole[index],)) for index in singles),
        *(EffectSpec(tuple(axis_for(i, features[i], MANY_LEVELS) for i in pair)) for pair in pairs),
        *(EffectSpec((whole[index],)) for index in combined),
    ]


def _without_blank_cell(term: Term, problem: Problem) -> Term:
    if problem.features[term.features[0]].kind != "combination":
        return term
    return replace(term, table=np.vstack([term.table[:-1], np.zeros(problem.n_scores)]))
