"""Which action pays in each row, by a stored version."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..advice.levers import summary
from ..advice.levers.actions import CAVEAT, actions_of, describe, read_levers
from ..advice.levers.appraisal import Appraisal, Obstacle
from ..advice.levers.assumptions import read_assumptions
from ..advice.levers.budget import best_plan, plan_within
from ..advice.levers.formulas import read_formulas
from ..advice.levers.latest import with_latest
from ..advice.levers.payoff import Payoff, predicted_names
from ..advice.levers.recommend import ranked_only, with_recommendations
from ..advice.levers.summary import Recommended
from ..advice.levers.support import Support
from ..bundle.bundle import Bundle
from ..bundle.scoring import beside_input, score_typed
from ..data.output import check_destination, for_destination, write_rows
from ..spec.config import ForecastJob, Job
from ..spec.errors import InputError
from ..sql.engine import ident
from .deciding import rows_to_decide

ASSUMED = (
    "Assumed, not measured: {}. Every gain rests on that. To measure it, leave out a random part "
    "of the chosen rows, and compare."
)
IDLE_COST = "--cost is the same with and without an action, so no action would cost anything."
RULED_OUT = {
    Obstacle.NO_EVIDENCE: "there is no evidence from like rows",
    Obstacle.WITHIN_NOISE: "the effect is within noise",
}


def recommend(
    name: str,
    job: Job,
    levers: Sequence[str],
    value: str,
    cost: str | None = None,
    budget: float | None = None,
    version: int | str | None = None,
    accept_data: bool = False,
    *,
    allow: Sequence[str] = (),
    assume: Sequence[str] = (),
    ranked: bool = False,
    report: Path | None = None,
) -> Recommended:
    """Given a `ForecastJob`, it decides on the coming periods."""
    assert job.output
    source = job if job.data else None
    _check_budget(budget, cost)
    _check_report(report)
    check_destination(job.output, source, job.output_table)
    with rows_to_decide(name, version, job, accept_data) as (bundle, batch):
        db, notes = batch.raw.db, list[str]()
        support = Support(db, bundle)
        assumed = read_assumptions(bundle, assume, list(batch.raw.types))
        choices = read_levers(db, bundle, support.past, levers) if levers or not assumed else {}
        ours = [*predicted_names(batch, bundle), *assumed]
        formulas = read_formulas(batch.raw, bundle, ours, value, cost or "0", allow)
        if isinstance(job, ForecastJob):
            batch, notes = with_latest(batch, bundle, [*choices, *formulas.columns])
        if formulas.cost != "0" and {*choices, *ours}.isdisjoint(formulas.cost_reads):
            if assumed:
                raise InputError(f"{IDLE_COST} Write {ident(next(iter(assumed)))} * ({cost}).")
            notes.append(IDLE_COST)
        actions = actions_of(choices | {action: [one] for action, one in assumed.items()})
        payoff = Payoff(batch, bundle, formulas, list(assumed))
        appraisal = Appraisal(batch, bundle, support, payoff, actions)
        if budget is None:
            plan = best_plan(appraisal.offers(), batch.rows)
        else:
            plan = plan_within(db, appraisal.offers(), batch.rows, budget)
        moves = summary.moves_of(payoff.typed, bundle, actions, plan)
        scored = score_typed(batch.typed, bundle)
        added = with_recommendations(batch, payoff.typed, scored, bundle, appraisal, plan)
        rows = beside_input(batch, (for_destination(columns, job.output) for columns in added))
        write_rows(ranked_only(rows) if ranked else rows, job.output, source, job.output_table)
    assumptions = [one.in_words(action, bundle) for action, one in assumed.items()]
    caveats = [ASSUMED.format("; ".join(assumptions))] * bool(assumed) + [CAVEAT] * bool(choices)
    if choices and not appraisal.noise.can_tell:
        notes.append("This version is too old to tell an effect from noise. Train it again.")
    done = Recommended(
        name=name,
        version=bundle.version,
        rows=batch.rows,
        rows_changed=np.count_nonzero(plan.actions),
        expected_gain=plan.gains.sum(),
        spent=plan.spent,
        budget=budget,
        assumed=assumptions,
        actions=summary.action_totals(appraisal, plan),
        moves=moves,
        no_action=summary.rows_left(appraisal, plan),
        curve=summary.profit_curve(plan, appraisal.best),
        output=job.output,
        report=str(report) if report else None,
        warnings=notes + _passed_over(bundle, appraisal),
        note=" ".join(caveats),
    )
    if report:
        from ..reports.plan import write_plan

        write_plan(report, done)
    return done


def _check_budget(budget: float | None, cost: str | None) -> None:
    if budget is not None and not 0 <= budget < math.inf:
        raise InputError("--budget must be a number, 0 or more.")
    if budget is not None and not cost:
        raise InputError("--budget limits the total of --cost. Say what an action costs.")


def _check_report(report: Path | None) -> None:
    if report and (report.suffix.lower() != ".html" or report.is_dir()):
        raise InputError(f"The report {report} must be an .html file.")
    if report and not report.parent.is_dir():
        raise InputError(f"There is no folder {report.parent} to write {report.name} in.")


def _passed_over(bundle: Bundle, appraisal: Appraisal) -> list[str]:
    warnings = []
    for obstacle, why in RULED_OUT.items():
        found = [
            f"{describe(bundle, action)} for {count:,} of the rows"
            for action, count in zip(appraisal.actions, appraisal.counts[:, obstacle], strict=True)
            if count and len(action) == 1
        ]
        warnings += [f"Ruled out, as {why}: {'; '.join(found)}."] * bool(found)
    if blank := np.count_nonzero(appraisal.obstacles == Obstacle.BLANK):
        warnings.append(
            f"--value or --cost is blank for {blank:,} of the rows, which are left as they are. "
            "To count a blank as 0, write coalesce(COL, 0)."
        )
    return warnings
