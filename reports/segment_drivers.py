"""The numbers behind the heat map of segments by their drivers."""

from collections import defaultdict
from typing import Any

from ..spec.results import Segment

MOST_COLUMNS = 12
LEADING = 3  # so many of a segment's clear drivers ask for a place among the columns


def segment_driver_charts(segments: list[Segment]) -> dict[str, Any]:
    """A column that leads in one segment alone goes before one that is minor in all."""
    largest = sorted(segments, key=lambda segment: -segment.rows)
    measured = _most_unusual_first([segment for segment in largest if segment.drivers])
    leading = {column for segment in measured for column in segment.clear_drivers[:LEADING]}
    shares: dict[str, list[float]] = {}
    for segment in measured:
        for column in segment.clear_drivers:
            shares.setdefault(column, []).append(segment.drivers[column])
    kept = sorted(shares, key=lambda column: (column not in leading, -max(shares[column])))
    columns = sorted(kept[:MOST_COLUMNS], key=lambda column: -sum(shares[column]))
    rows = [
        {
            "label": segment.value,
            "shares": [round(segment.drivers.get(column, 0), 5) for column in columns],
            "clear": [column in segment.clear_drivers for column in columns],
        }
        for segment in measured
    ]
    left_out: dict[str, list[str]] = {}
    for segment in largest:
        if not segment.drivers and segment.drivers_note:
            left_out.setdefault(segment.drivers_note, []).append(segment.value)
    return {"segment_drivers": {"columns": columns, "rows": rows, "left_out": left_out}}


def _most_unusual_first(segments: list[Segment]) -> list[Segment]:
    """By how far their clear drivers exceed the average shares, so that noise does not lead."""
    rows = sum(segment.rows for segment in segments)
    usual: dict[str, float] = defaultdict(float)
    for segment in segments:
        for column, share in segment.drivers.items():
            usual[column] += share * segment.rows / rows
    return sorted(
        segments, key=lambda s: -sum(max(s.drivers[c] - usual[c], 0) for c in s.clear_drivers)
    )
