"""Turning a raw DataFrame into the model matrix, for the estimators that run without DuckDB."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from pandas.api import types

from ..spec.features import Feature, Part
from .additive import Axis, Located
from .rows import Floats

NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
DATES = {"datetime64", "datetime", "date"}
DATE_PARTS = ("month", "day_of_week", "hour")
MOST_LEVELS = 10_000


@dataclass(frozen=True)
class Source:
    """Where one feature comes from: a column's position, and which reading of it."""

    position: int
    reading: str  # "number", "category", "days", or one of DATE_PARTS
    feature: Feature

    def values(self, frame: pd.DataFrame) -> Floats:
        column = frame.iloc[:, self.position]
        if self.reading == "category":
            codes = pd.Index(self.feature.levels, dtype=str).get_indexer(_text(column))
            return np.where(column.isna(), np.nan, codes % (len(self.feature.levels) + 1))
        if self.reading != "number":
            dates = pd.to_datetime(column).dt.tz_localize(None)
            if self.reading == "days":
                column = (dates - pd.Timestamp(0, unit="s")) / pd.Timedelta(days=1)
            else:
                column = getattr(dates.dt, self.reading)
        elif types.is_timedelta64_dtype(column):
            column = column.dt.total_seconds()
        values = column.to_numpy(dtype=float, na_value=np.nan)
        return np.where(np.isfinite(values), values, np.nan)


@dataclass(frozen=True)
class Encoding:
    sources: tuple[Source, ...]
    combinations: tuple[tuple[Axis, ...], ...] = ()

    @classmethod
    def learn(cls, frame: pd.DataFrame, names: Sequence[str], monotone: Sequence[int]) -> Self:
        return cls(
            tuple(
                source
                for position, name in enumerate(names)
                for source in _sources(frame.iloc[:, position], position, name, monotone[position])
            )
        )

    def with_combinations(self, found: Sequence[Sequence[Part]]) -> Self:
        index = {source.feature.name: i for i, source in enumerate(self.sources)}

        def axis(part: Part) -> Axis:
            return Axis(index[part.feature], tuple(part.edges) or None, part.levels)

        return replace(self, combinations=tuple(tuple(map(axis, parts)) for parts in found))

    @property
    def features(self) -> list[Feature]:
        features = [source.feature for source in self.sources]
        for axes in self.combinations:
            parts = [features[axis.feature].name for axis in axes]
            cells = [str(cell) for cell in np.ndindex(*(axis.size for axis in axes))]
            features.append(Feature(name=str(parts), kind="combination", parts=parts, levels=cells))
        return features

    def matrix(self, frame: pd.DataFrame) -> Floats:
        return self.combined(np.array([source.values(frame) for source in self.sources]).T)

    def combined(self, x: Floats) -> Floats:
        """The sources' columns `x`, then one for each combination."""
        cells = [Located(x).cells(axes) for axes in self.combinations]
        return np.vstack([x.T, *cells]).T if cells else x

    def columns_of(self, features: Sequence[int]) -> tuple[str, ...]:
        """The frame's columns behind these features, in the frame's order."""
        if features[0] >= len(self.sources):
            features = [a.feature for a in self.combinations[features[0] - len(self.sources)]]
        return tuple(dict.fromkeys(self.sources[i].feature.column for i in sorted(features)))


def _sources(column: pd.Series, position: int, name: str, monotone: int) -> Iterator[Source]:
    held = types.infer_dtype(column, skipna=True)
    if held in DATES:
        readings = ["days"] if monotone else ["days", *DATE_PARTS]
    elif held in NUMBERS or types.is_timedelta64_dtype(column):
        readings = ["number"]
    elif monotone:
        raise ValueError(f"{name!r} is not a number or a date, so it cannot be monotonic.")
    else:
        readings = ["category"]
    for reading in readings:
        described = {"name": f"{position} {reading}", "column": name, "monotone": monotone}
        if reading == "category":
            counts = _text(column.dropna()).value_counts().sort_index()
            levels = counts.sort_values(ascending=False, kind="stable").index[:MOST_LEVELS]
            described |= {"kind": "category", "levels": list(levels)}
        yield Source(position, reading, Feature.model_validate({"kind": "number"} | described))


def _text(column: pd.Series) -> pd.Series:
    """A level is its text. Whole numbers are spelt alike whether or not blanks made them floats."""
    if types.is_float_dtype(column) or isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object).map(_whole_as_text, na_action="ignore")
    return column.astype(str)


def _whole_as_text(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
