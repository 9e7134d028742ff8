"""A version as one SQL query. Its tables become flat lists, so 1,000 segments need no more SQL."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..data.events.columns import columns_sql
from ..data.formats.casts import typed_sql
from ..features.encoder import matrix_sql
from ..features.sources.history import SERVED_READER
from ..models.additive import Additive, Axis, Term, add
from ..models.algorithms import ALGORITHMS
from ..spec.errors import InputError
from ..spec.table import ColumnFormat
from ..sql.engine import render
from .bundle import Bundle

_TYPES = {"_sf_group": "varchar", "_sf_phrase": "varchar", "_sf_reader": "bigint"}  # else: numbers
_WHOLE = [
    "first_axis", "first_slope", "first_term", "axis_feature", "axis_size", "axis_edges",
    "slope_feature", "term_start", "term_slope", "dimension_axis", "dimension_stride",
]  # fmt: skip
_REAL = ["edges", "slope_centre", "slope_low", "slope_high"]


def export_sql(bundle: Bundle) -> str:
    if bundle.recipe.forecast:
        raise InputError(
            f"Version {bundle.version} is a forecast, which cannot be written as SQL. "
            f"`stratafit forecast {bundle.name}` writes its numbers to a file or a table."
        )
    predictor, recipe, name = bundle.served, bundle.recipe, bundle.name
    if not ALGORITHMS[predictor.algorithm].additive:
        raise InputError(
            f"Version {bundle.version} is a {predictor.algorithm} model, and only glassbox and glm "
            f"can be written as SQL. Get one with `stratafit promote {name} --algorithm glassbox` "
            "or `stratafit train --algorithm glassbox`."
        )
    time = str(recipe.time)
    feeds = {table.name: f"_sf_feed{place}" for place, table in enumerate(recipe.events)}
    width = len(recipe.features) + 2  # as in `with_context`
    routed = [model.additive for model in predictor.routed]
    stages = {"routed": _Lists(routed, width)}
    if shared := [t for t in (predictor.trend, predictor.correction) if t is not None]:
        stages["shared"] = _Lists([add(shared)], width)
    return render(
        "export/score",
        name=name,
        version=bundle.version,
        recipe=recipe,
        target=bundle.target,
        threshold=predictor.threshold,
        multiplies=predictor.multiplies,
        never_negative=predictor.never_negative,
        added=["prediction", *(f"probability_{label}" for label in bundle.target.classes)],
        **_reading(recipe.own_inputs),
        events=[
            _reading(table.read)
            | {"table": table, "columns": columns_sql("_sf_timed", time, table, feeds[table.name])}
            for table in recipe.events
        ],
        feeds=feeds,
        histories={f"_sf_{key}": _inlined(table) for key, table in recipe.lookups.items()},
        matrix=matrix_sql(recipe, "_sf_with_events" if recipe.events else "_sf_typed"),
        own=[int(segment) for segment in predictor.own],
        has_newcomer=predictor.newcomer is not None,
        stages=stages,
        scores=len(predictor.model.additive.intercept),
    )


def _reading(formats: dict[str, ColumnFormat]) -> dict[str, Any]:
    return {
        "headers": [_header_pattern(column) for column in formats],
        "typed": {
            column: typed_sql(f"_sf_cell{place}", format)
            for place, (column, format) in enumerate(formats.items())
        },
    }


def _header_pattern(column: str) -> str:
    """As `score` finds a column: in any case, padded, or broken over lines."""
    words = (re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", word) for word in column.split(" "))
    return r"(?i)^[\s\p{Z}]*" + r"(?: |\s*\n\s*)".join(words) + r"[\s\p{Z}]*$"


def _inlined(history: pa.Table) -> list[tuple[str, str, str]]:
    """Each column's name, type and values."""
    if "_sf_reader" in history.column_names:
        history = history.filter(pc.equal(history["_sf_reader"], int(SERVED_READER)))
    return [
        (name, _TYPES.get(name, "double"), _json(values))
        for name, values in history.to_pydict().items()
    ]


class _Lists:
    """Models laid end to end, as `export/tables.sql` reads them. Positions count from 1."""

    def __init__(self, models: Sequence[Additive], width: int) -> None:
        values = [f"values_{score}" for score in range(len(models[0].intercept))]
        self.lists: dict[str, list[Any]] = {name: [] for name in [*_WHOLE, *_REAL, *values]}
        self.dimensions = max((len(t.axes) for model in models for t in model.terms), default=0)
        self._width, self._longest = width, 1
        self._mark_start()
        for model in models:
            self._add(model)
            self._mark_start()

    @property
    def steps(self) -> list[int]:
        """Powers of two that can add up to any place."""
        return [2**power for power in reversed(range(self._longest.bit_length()))]

    @property
    def columns(self) -> list[tuple[str, str, str]]:
        return [
            (name, "integer" if name in _WHOLE else "double", _json(values))
            for name, values in self.lists.items()
        ]

    def _mark_start(self) -> None:
        one_each = {"axis": "axis_size", "slope": "slope_feature", "term": "term_start"}
        for kind, name in one_each.items():
            self.lists[f"first_{kind}"].append(len(self.lists[name]) + 1)

    def _add(self, model: Additive) -> None:
        terms = [Term((), model.intercept), *(term for term in model.terms if term.table.any())]
        axes = list(dict.fromkeys(axis for term in terms for axis in term.axes))
        slopes = list(dict.fromkeys(term.slope for term in terms if term.slope))
        for axis in axes:
            self._add_axis(axis)
        for slope in slopes:
            self.lists["slope_feature"].append(int(slope.feature) % self._width + 1)
            for name in ("centre", "low", "high"):
                self.lists[f"slope_{name}"].append(float(getattr(slope, name)))
        for term in terms:
            self.lists["term_slope"].append(slopes.index(term.slope) + 1 if term.slope else None)
            self._add_table(term, axes)

    def _add_axis(self, axis: Axis) -> None:
        self.lists["axis_feature"].append(int(axis.feature) % self._width + 1)
        self.lists["axis_size"].append(int(axis.size))
        self.lists["axis_edges"].append(None if axis.edges is None else len(self.lists["edges"]))
        self.lists["edges"] += map(float, axis.edges or ())
        self._longest = max(self._longest, len(axis.edges or ()))

    def _add_table(self, term: Term, axes: list[Axis]) -> None:
        self.lists["term_start"].append(len(self.lists["values_0"]) + 1)
        for place in range(self.dimensions):
            axis = axes.index(term.axes[place]) + 1 if place < len(term.axes) else None
            self.lists["dimension_axis"].append(axis)
            self.lists["dimension_stride"].append(math.prod(term.table.shape[place + 1 : -1]))
        for score in range(term.table.shape[-1]):
            self.lists[f"values_{score}"] += term.table[..., score].ravel().tolist()


def _json(values: list[Any]) -> str:
    return json.dumps(values, separators=(",", ":"))
