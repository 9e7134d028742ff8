"""Which action pays in each row, by a stored version."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel

from ..advice.levers.actions import CAVEAT, actions_of, describe, read_levers
from ..advice.levers.budget import Allocation, best_plan, plan_within
from ..advice.levers.payoff import Payoff
from ..advice.levers.recommend import Appraisal, with_recommendations
from ..advice.levers.support import Support
from ..bundle.scoring import beside_input, score_typed
from ..data.output import check_destination, for_destination, write_rows
from ..spec.config import Job
from ..spec.errors import InputError
from ..tasks.score import opened


class ActionTotal(BaseModel):
    settings: dict[str, Any]
    rows: int
    rows_without_evidence: int
    expected_gain: float
    expected_cost: float


class Recommended(BaseModel):
    name: str
    version: int
    rows: int
    rows_changed: int
    expected_gain: float
    spent: float  # what counts against the budget
    budget: float | None
    actions: list[ActionTotal]
    output: str
    warnings: list[str]
    note: str = CAVEAT


def recommend(
    name: str,
    job: Job,
    levers: Sequence[str],
    value: str,
    cost: str | None = None,
    budget: float | None = None,
    version: int | str | None = None,
    accept_data: bool = False,
) -> Recommended:
    assert job.output
    _check_budget(budget, cost)
    check_destination(job.output, job, job.output_table)
    with opened(name, version, job, accept_data) as (bundle, batch):
        db = batch.raw.db
        support = Support(db, bundle)
        choices = read_levers(db, bundle, support.past, levers)
        actions = actions_of(choices)
        payoff = Payoff(batch, bundle, value, cost)
        appraisal = Appraisal(db, bundle, support, payoff, actions, batch.totals)
        if budget is None:
            plan = best_plan(appraisal.offers(), batch.rows)
        else:
            plan = plan_within(db, appraisal.offers(), batch.rows, budget)
        added = with_recommendations(
            batch, score_typed(batch.typed, bundle), list(choices), actions, plan
        )
        safe = (for_destination(columns, job.output) for columns in added)
        write_rows(beside_input(batch, safe), job.output, job, job.output_table)
    totals = _totals(appraisal, plan)
    return Recommended(
        name=name,
        version=bundle.version,
        rows=batch.rows,
        rows_changed=np.count_nonzero(plan.actions),
        expected_gain=plan.gains.sum(),
        spent=plan.spent,
        budget=budget,
        actions=totals,
        output=job.output,
        warnings=_passed_over(totals, appraisal.rows_without_value),
    )


def _check_budget(budget: float | None, cost: str | None) -> None:
    if budget is not None and not 0 <= budget < math.inf:
        raise InputError("--budget must be a number, 0 or more.")
    if budget is not None and not cost:
        raise InputError("--budget limits the total of --cost. Say what an action costs.")


def _totals(appraisal: Appraisal, plan: Allocation) -> list[ActionTotal]:
    rows, gains, costs = (
        np.bincount(plan.actions, weights, len(appraisal.actions))
        for weights in (None, plan.gains, plan.costs)
    )
    return [
        ActionTotal(
            settings=appraisal.actions[index],
            rows=rows[index],
            rows_without_evidence=unsupported,
            expected_gain=gains[index],
            expected_cost=costs[index],
        )
        for index, unsupported in appraisal.unsupported.items()
    ]


def _passed_over(totals: list[ActionTotal], rows_without_value: int) -> list[str]:
    warnings = [
        f"{describe(total.settings)} was ruled out for {total.rows_without_evidence:,} of the "
        "rows: like rows never had it in training, so there is no evidence."
        for total in totals
        if total.rows_without_evidence and len(total.settings) == 1
    ]
    if rows_without_value:
        warnings.append(
            f"--value or --cost is blank for {rows_without_value:,} of the rows, which are left "
            "as they are. To count a blank as 0, write coalesce(COL, 0)."
        )
    return warnings
