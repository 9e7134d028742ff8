"""The report of one version: gathers each section's numbers, and writes the file."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..advice.explain.drivers import Drivers, shuffled
from ..advice.explain.examples import score_examples
from ..advice.explain.probe import Probe
from ..advice.improve.remedies import advice_on
from ..bundle.bundle import Bundle
from ..spec.home import replacing
from ..spec.results import Remedy, TrainResult
from ..sql.engine import Connection
from .compare import comparison_charts
from .drivers import directions, driver_charts
from .findings import multiplies
from .groups import group_charts
from .names import Names
from .next_steps import lever_moves, next_steps
from .opening import Opening, headline, is_skilled, main_metrics, skill_points
from .page import render_page
from .quality import quality_charts
from .segment_drivers import segment_driver_charts
from .segments import segment_charts
from .terms import term_charts
from .timeline import timeline_charts
from .weaknesses import weaknesses
from .what_if import cut_offs, example_charts
from .wording import metrics_in

CELLS = 400_000  # rows behind the quality charts, times the model's width
FEWEST_ROWS = 2_000


def write_report(
    path: Path,
    db: Connection,
    bundle: Bundle,
    result: TrainResult,
    holdout: pa.Table,
    drivers: Drivers,
    remedies: list[Remedy],
) -> dict[str, Any]:
    """Returns the charts' numbers, from which `write_images` draws."""
    config, recipe, names = bundle.manifest.config, bundle.recipe, Names(bundle)
    result, probe = names.in_result(result), Probe(db, bundle)
    target = bundle.target.model_copy(update={"column": result.target})
    size = max(CELLS // probe.width, FEWEST_ROWS)
    sample = shuffled(holdout, config.seed).slice(0, size)
    rows = bundle.encode(db, sample, holdout=True)
    predictions = probe.predict_coded(rows)
    # A holdout by time may lack months and levels, and the stored rows lack their words.
    past = bundle.encode(db, bundle.past.slice(0, size))
    x = np.vstack([rows.x, past.x])
    examples = score_examples(probe, sample, rows, predictions, drivers)
    charts = {
        "target": target.column,
        "classes": target.classes,
        "multiplies": multiplies(result),
        "examples": example_charts(examples, bundle, names),
        "profit": {
            "steps": cut_offs(result),
            "rows": result.metrics["observations"],
            "threshold": result.threshold,
        },
        "quality": quality_charts(result, rows.outcome, predictions),
        "terms": term_charts(bundle.served.model.additive, recipe, target, x, names),
        "segments": segment_charts(result, drivers.groups, list(recipe.segment_by), target),
        **timeline_charts(bundle, rows, predictions, names),
        **comparison_charts(result),
        **driver_charts(drivers, target, config.levers, names),
        **segment_driver_charts(result.segments),
        **group_charts(drivers.groups, target, names),
    }
    remedies = sorted(remedies, key=lambda remedy: (not remedy.recommended, -remedy.gain))
    settings = config.model_dump()
    is_weighted = bool(settings.get("weight"))
    weak = weaknesses(result, rows.outcome, predictions, drivers.groups, names, is_weighted)
    are_idle = bool(config.levers) and set(config.levers) <= set(drivers.without_effect)
    moves = lever_moves(examples.moves, are_idle, target, names)
    opening = Opening(
        headline(result, weak),
        skill_points(result, float(rows.outcome.mean()), is_weighted),
        weak,
        directions(drivers, recipe.texts, target, names) if is_skilled(result) else [],
        next_steps(result, weak, moves, remedies, settings.get("costs")),
    )
    page = render_page(
        charts,
        result=result,
        config=config,
        names=names,
        drivers=drivers,
        texts=recipe.texts,
        remedies=remedies,
        advice_on=advice_on,
        opening=opening,
        is_weighted=is_weighted,
        main_metrics=main_metrics(result),
        all_metrics=metrics_in(result.metrics, result.metric),
        charted_rows=len(rows),
        sampled=len(rows) < (result.metrics["observations"] or 0),
        term_rows=len(past),
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")
    return charts
