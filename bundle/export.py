"""A version as one SQL query. Its tables become flat lists, so 1,000 segments need no more SQL."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..models.additive import Additive, Axis, Slope, Term, add
from ..reading.casts import typed_sql
from ..spec.errors import InputError
from ..sql.engine import render
from ..sql.recipe import SERVED_READER, history_table
from .bundle import Bundle

_TYPES = {"_sf_group": "varchar", "_sf_reader": "bigint"}  # of a history; the rest are numbers


def export_sql(bundle: Bundle) -> str:
    predictor, recipe, name = bundle.served, bundle.recipe, bundle.manifest.config.name
    if predictor.algorithm not in ("glassbox", "glm"):
        raise InputError(
            f"Version {bundle.version} is a {predictor.algorithm} model, and only glassbox and glm "
            f"can be written as SQL. Get one with `stratafit promote {name} --algorithm glassbox` "
            "or `stratafit train --algorithm glassbox`."
        )
    width = len(recipe.features) + 2  # as in `with_context`
    routed = [model.additive for model in (predictor.model, *predictor.own.values())]
    stages = {"routed": _flattened(routed, width)}
    if shared := [t for t in (predictor.trend, predictor.correction) if t is not None]:
        stages["shared"] = _flattened([add(shared)], width)
    return render(
        "export/score",
        name=name,
        version=bundle.version,
        recipe=recipe,
        target=bundle.target,
        threshold=predictor.threshold,
        added=["prediction", *(f"probability_{label}" for label in bundle.target.classes)],
        headers=[_header_pattern(column) for column in recipe.inputs],
        typed={
            column: typed_sql(f"_sf_cell{place}", format)
            for place, (column, format) in enumerate(recipe.inputs.items())
        },
        histories={history_table(i): _inlined(table) for i, table in enumerate(bundle.histories)},
        matrix=recipe.matrix_sql("_sf_typed"),
        own=[int(segment) for segment in predictor.own],
        stages=stages,
        scores=len(predictor.model.additive.intercept),
    )


def _header_pattern(column: str) -> str:
    """As `score` finds a column: in any case, padded, or broken over lines."""
    words = (re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", word) for word in column.split(" "))
    return r"(?i)^[\s\p{Z}]*" + r"(?: |\s*\n\s*)".join(words) + r"[\s\p{Z}]*$"


def _inlined(history: pa.Table) -> list[tuple[str, str, str]]:
    """Each column's name, type and values."""
    if "_sf_reader" in history.column_names:
        history = history.filter(pc.equal(history["_sf_reader"], SERVED_READER))
    return [
        (name, _TYPES.get(name, "double"), _json(values))
        for name, values in history.to_pydict().items()
    ]


def _flattened(models: Sequence[Additive], width: int) -> dict[str, Any]:
    """The lists that `export/tables.sql` reads. Positions count from 1, as SQL's do."""
    lists: dict[str, list[Any]] = defaultdict(list)
    tables, filled = [], 0
    for model in models:
        terms = [Term((), model.intercept), *(term for term in model.terms if term.table.any())]
        axes = list(dict.fromkeys(axis for term in terms for axis in term.axes))
        slopes = list(dict.fromkeys(term.slope for term in terms if term.slope))
        _mark_starts(lists)
        for axis in axes:
            _list_axis(lists, axis, width)
        for slope in slopes:
            _list_slope(lists, slope, width)
        for term in terms:
            lists["term_start"].append(filled + 1)
            lists["term_slope"].append(slopes.index(term.slope) + 1 if term.slope else None)
            lists["term_sides"].append(_sides(term, axes))
            tables.append(term.table.reshape(-1, len(model.intercept)))
            filled += len(tables[-1])
    _mark_starts(lists)
    sides = lists.pop("term_sides")
    padded = np.array([[*own, *[(0, 0)] * (max(map(len, sides)) - len(own))] for own in sides], int)
    return {
        "lists": defaultdict(lambda: "[]", {name: _json(values) for name, values in lists.items()}),
        "sides": [
            (_json(padded[:, side, 0].tolist()), _json(padded[:, side, 1].tolist()))
            for side in range(padded.shape[1])
        ],
        "steps": [2**i for i in range((max(lists["axis_size"], default=2) - 1).bit_length())][::-1],
        "entries": [_json(score.tolist()) for score in np.concatenate(tables).T],
    }


def _mark_starts(lists: dict[str, list[Any]]) -> None:
    for kind, counted in (("axis", "axis_size"), ("slope", "slope_low"), ("term", "term_start")):
        lists[f"first_{kind}"].append(len(lists[counted]) + 1)


def _list_axis(lists: dict[str, list[Any]], axis: Axis, width: int) -> None:
    lists["axis_feature"].append(int(axis.feature) % width + 1)
    lists["axis_size"].append(int(axis.size))
    lists["axis_edges"].append(None if axis.edges is None else len(lists["edges"]))
    lists["edges"] += axis.edges or ()


def _list_slope(lists: dict[str, list[Any]], slope: Slope, width: int) -> None:
    lists["slope_feature"].append(int(slope.feature) % width + 1)
    for name in ("centre", "low", "high"):
        lists[f"slope_{name}"].append(float(getattr(slope, name)))


def _sides(term: Term, axes: list[Axis]) -> list[tuple[int, int]]:
    """Each side's axis, and how far apart its places lie in the flattened table."""
    sizes = [axis.size for axis in term.axes]
    return [(axes.index(a) + 1, int(np.prod(sizes[i + 1 :]))) for i, a in enumerate(term.axes)]


def _json(values: list[Any]) -> str:
    return json.dumps(values, separators=(",", ":"))
