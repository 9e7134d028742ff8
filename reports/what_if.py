"""The numbers behind the section "What if": example rows, and what a cut-off earns."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..advice.explain.examples import Examples
from ..advice.explain.probe import expected
from ..bundle.bundle import Bundle
from ..bundle.figures import cell_text, significant
from ..spec.results import TrainResult
from .drivers import output_labels
from .names import Names


def example_charts(examples: Examples, bundle: Bundle, names: Names) -> dict[str, Any]:
    """Predictions and reasons are by row, and then by setting, which compresses best."""
    recipe, table, predictions = bundle.recipe, examples.table, examples.predictions
    target = bundle.target.model_copy(update={"column": names(bundle.target.column)})
    reasons = pa.concat_arrays([r.fill_null("") for r in examples.reasons]).dictionary_encode()
    levels = {feature.name: len(feature.levels) for feature in recipe.features}
    labels, ends = recipe.segment_labels, [predictions.low, predictions.high]

    def by_row(lines: np.ndarray) -> np.ndarray:
        return lines.reshape(-1, len(examples.settings), len(examples.table)).swapaxes(1, 2)

    return {
        "columns": names.of_all(table.column_names),
        "withheld": names.of_all([c for c in recipe.inputs if c not in table.column_names]),
        "rows": [[*map(cell_text, row.values())] for row in table.to_pylist()],
        "groups": [
            {"label": "All rows", "rows": examples.overall},
            *({"label": labels[code], "rows": rows} for code, rows in examples.segments.items()),
        ],
        "levers": [
            {
                "column": table.column_names.index(column),
                "values": [*map(cell_text, values)],
                "others": max(levels.get(column, 0) - len(values), 0),
            }
            for column, values in examples.levers.items()
        ],
        "settings": [
            [
                values.index(setting[c]) if c in setting else -1
                for c, values in examples.levers.items()
            ]
            for setting in examples.settings
        ],
        "at_once": len(examples.settings[-1]),
        "outputs": output_labels(target),
        "predictions": by_row(significant(expected(predictions).T)),
        "interval": by_row(significant(np.array(ends))) if not target.classes else None,
        "classes": by_row(predictions.values.astype(int))[0] if target.classes else None,
        "reason_texts": reasons.dictionary.to_pylist(),
        "reasons": by_row(reasons.indices.to_numpy()),
        "supported": by_row(examples.supported.astype(int))[0],
    }


def cut_offs(result: TrainResult) -> list[dict[str, float]]:
    """At each threshold, the shares of all rows that are flagged, and that are rightly flagged.

    They come from the rates, which respect `weight` as the model's chances do.
    """
    lines = result.thresholds
    if not lines or any(
        line["recall"] is None or line["false_positive_rate"] is None for line in lines
    ):
        return []
    thresholds, recall, false = np.array(
        [[line[name] for line in lines] for name in ("threshold", "recall", "false_positive_rate")]
    )
    positive = lines[0]["precision"] or 0  # all rows are flagged there
    found, flagged = positive * recall, positive * recall + (1 - positive) * false
    return [
        {"threshold": threshold, "flagged": all_of, "found": right}
        for threshold, all_of, right in np.column_stack([thresholds, flagged, found]).tolist()
    ]
