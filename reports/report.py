"""The report of one version: gathers each section's numbers, and writes the file."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from ..advice.explain.drivers import Drivers, shuffled
from ..advice.explain.probe import Probe
from ..bundle.bundle import Bundle
from ..spec.home import replacing
from ..spec.results import Remedy, TrainResult
from ..sql.engine import Connection
from .compare import comparison_charts
from .drivers import driver_charts
from .findings import multiplies
from .groups import group_charts
from .opening import main_metrics, story
from .page import render_page
from .quality import quality_charts
from .segment_drivers import segment_driver_charts
from .terms import term_charts
from .timeline import timeline_charts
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
    config, target = bundle.manifest.config, bundle.target
    probe = Probe(db, bundle)
    size = max(CELLS // probe.width, FEWEST_ROWS)
    rows = bundle.encode(db, shuffled(holdout, config.seed).slice(0, size), holdout=True)
    predictions = probe.predict_coded(rows)
    charts = {
        "target": target.column,
        "classes": target.classes,
        "multiplies": multiplies(result),
        "quality": quality_charts(result, rows.outcome, predictions),
        "terms": term_charts(bundle.served.model.additive, bundle.recipe, target, rows.x),
        **timeline_charts(bundle, rows, predictions),
        **comparison_charts(result),
        **driver_charts(drivers, target, config.levers),
        **segment_driver_charts(result.segments),
        **group_charts(result, drivers.groups, target),
    }
    page = render_page(
        charts,
        result=result,
        config=config,
        drivers=drivers,
        remedies=sorted(remedies, key=lambda remedy: (not remedy.recommended, -remedy.gain)),
        story=story(result, drivers),
        main_metrics=main_metrics(result),
        all_metrics=metrics_in(result.metrics, result.metric),
        charted_rows=len(rows),
        sampled=len(rows) < (result.metrics["observations"] or 0),
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")
    return charts
