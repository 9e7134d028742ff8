"""How far a batch has moved from a version's training rows, by column and by segment."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ...bundle.manifest import Manifest
from ...data.expressions import with_expressions
from ...features.recipe import Recipe
from ...spec.table import Alert
from ...sql.engine import records, render
from ...sql.table import Table
from ..checks import listing
from .reference import HISTOGRAMS, Contract, stored_table

TOP_LEVELS = 20  # rarer levels share a bin
PSI_LIMIT = 0.2
SHARE_LIMIT = 0.1  # a rise in the share of blank or of unseen values
FALSE_ALERTS = 0.001  # the chance of one, shared among all columns and segments


class ColumnDrift(BaseModel):
    column: str
    segment: str | None  # None for the whole batch
    rows: int
    psi: float  # beyond what sampling alone gives
    blank_share: float
    training_blank_share: float
    unseen_share: float
    drifted: bool


class Drift(BaseModel):
    columns: list[ColumnDrift]  # the most moved first
    segments: list[ColumnDrift]  # only those that have drifted
    alerts: list[Alert]


def measure_drift(typed: Table, manifest: Manifest, folder: Path) -> Drift:
    """`folder` is the version's."""
    recipe = manifest.recipe
    source = with_expressions(str(typed), recipe.expressions)
    current = histograms_sql(recipe, Contract(**manifest.contract), source)
    query = render("profile/drift", current=current, reference=stored_table(folder, HISTOGRAMS))
    labels = dict(zip(recipe.segments, recipe.segment_labels, strict=True))
    found = [_judge(scope, labels.get(scope["segment"])) for scope in records(typed.db, query)]
    columns = [one for one in found if one.segment is None]
    segments = [one for one in found if one.segment is not None and one.drifted]
    return Drift(columns=columns, segments=segments, alerts=list(_alerts(columns, segments)))


def histograms_sql(recipe: Recipe, contract: Contract, source: str) -> str:
    """Dates and counters move on by nature, so only their blanks are counted."""
    edges = {name: at for name, at in contract.edges.items() if at and name not in contract.moving}
    labels = recipe.inputs.keys() - {text.column for text in recipe.texts}
    categories = [f for f in recipe.features if f.kind == "category" and f.column in labels]
    binned = {*edges, *(feature.column for feature in categories)}
    return render(
        "profile/histograms",
        source=source,
        segment_by=recipe.segment_by,
        edges=edges,
        categories=categories,
        top=TOP_LEVELS,
        others=[name for name in recipe.inputs if name not in binned],
    )


def _judge(scope: dict[str, Any], segment: str | None) -> ColumnDrift:
    freedom = scope["bins"] - 1
    psi = max(scope["psi"] - freedom * (1 / scope["rows"] + 1 / scope["training_rows"]), 0)
    odds = math.log(scope["scopes"] / FALSE_ALERTS)
    # Laurent and Massart's bound on the tail of a chi-squared distribution.
    is_real = scope["surprise"] > freedom + 2 * math.sqrt(freedom * odds) + 2 * odds
    blanks = scope["blank_share"] - scope["training_blank_share"]
    is_large = psi >= PSI_LIMIT or max(blanks, scope["unseen_share"]) >= SHARE_LIMIT
    return ColumnDrift(
        **scope | {"segment": segment, "psi": round(psi, 4)}, drifted=is_real and is_large
    )


def _alerts(columns: list[ColumnDrift], segments: list[ColumnDrift]) -> Iterator[Alert]:
    by_column: dict[str, list[str]] = {}
    for one in segments:
        by_column.setdefault(one.column, []).append(f"{one.segment!r} ({_figures(one)})")
    for one in columns:
        if one.drifted:
            evidence = f"has drifted: {_figures(one)}"
        elif one.column in by_column:
            evidence = f"has drifted in some segments: {listing(by_column[one.column])}"
        else:
            continue
        message = f"{one.column!r} {evidence}. Check its source, and retrain if the change is real."
        yield Alert(kind="drift", columns=[one.column], message=message)


def _figures(one: ColumnDrift) -> str:
    figures = f"PSI {one.psi:.2f}"
    if one.blank_share >= one.training_blank_share + 0.01:
        figures += f", {one.blank_share:.0%} blank against {one.training_blank_share:.0%}"
    if one.unseen_share >= 0.01:
        figures += f", {one.unseen_share:.0%} unseen values"
    return figures
