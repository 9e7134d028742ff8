"""The fits that are served, on all rows, with one part of them in memory at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from ..additive import Additive, add
from ..algorithms import ALGORITHMS
from ..jobs import Spread, run_jobs
from ..learner import Allowance, Fit, Learner, Progress
from ..model import Model
from ..rows import Problem, Rows
from ..selection.cross_validation import finished, needs_finishing, sharing_cores
from ..shrinkage import EffectSpec
from .pooling import Correction

Member = tuple[Fit, Correction | None]
Name = TypeVar("Name")


@dataclass(frozen=True)
class Wanted:
    algorithm: str | None  # none: the average
    params: Any
    rows: int  # in all parts


def fit_in_parts(
    wanted: dict[Name, Wanted],
    read: Callable[[], Iterator[dict[Name, Rows]]],
    problem: Problem,
    specs: list[EffectSpec],
    spread: Spread,
) -> dict[Name, Member]:
    """`read` gives each part as the rows that each model has in it."""
    progress = {name: Progress(one.rows) for name, one in wanted.items()}
    each = sharing_cores(problem, len(wanted))
    for part in read() if wanted else ():
        jobs = [partial(_fit_part, wanted[n], part[n], each, progress[n]) for n in part]
        for name, fit in zip(part, run_jobs(jobs, problem.n_jobs, spread), strict=True):
            progress[name] = replace(
                progress[name], done=progress[name].done + len(part[name]), fit=fit
            )
    fits = {name: one.fit for name, one in progress.items() if one.fit}
    if not (fits and needs_finishing(problem, specs)):
        return {name: (replace(fit, training_scores=None), None) for name, fit in fits.items()}
    members: dict[Name, Member] = {}
    done = dict.fromkeys(fits, 0)

    def ending(name: Name, rows: Rows) -> Callable[[], Member]:
        earlier = members[name][1] if name in members else None
        sums = earlier.sums if earlier else None if len(rows) == wanted[name].rows else {}
        return partial(finished, fits[name], rows, each, specs, sums)

    for part in read():
        endings = [ending(name, rows) for name, rows in part.items()]
        for name, (fit, correction) in zip(
            part, run_jobs(endings, problem.n_jobs, spread), strict=True
        ):
            done[name] += len(part[name])
            if name in members:
                fit = _averaged(members[name][0], fit, len(part[name]) / done[name])
            members[name] = fit, correction
    return members


class _Average(Learner):
    def search(self, rows: Rows, validation: Rows, problem: Problem, allowance: Allowance) -> Fit:
        return self.fit(rows, problem, None)

    def fit(self, rows: Rows, problem: Problem, params: Any, final: bool = False) -> Fit:
        return Fit(Model(Additive(problem.family.best_constant(rows), ())), None, {}, 1)


def _fit_part(wanted: Wanted, rows: Rows, problem: Problem, progress: Progress) -> Fit:
    learner = ALGORITHMS[wanted.algorithm].learner if wanted.algorithm else _Average()
    fit = learner.fit_part(rows, problem, wanted.params, progress)
    return fit if len(rows) == progress.total else replace(fit, training_scores=None)


def _averaged(earlier: Fit, new: Fit, share: float) -> Fit:
    """Of one fit as it was finished on different parts, so that its trees are the same."""
    tables = add([earlier.model.additive.scaled(1 - share), new.model.additive.scaled(share)])
    return replace(earlier, model=replace(earlier.model, additive=tables))
