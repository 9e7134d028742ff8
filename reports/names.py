"""What the report calls a column: the user's `label` for it, or else its name."""

from collections import Counter

from ..bundle.manifest import Manifest
from ..features.recipe import Derived
from ..spec.results import TrainResult


class Names:
    def __init__(self, manifest: Manifest) -> None:
        settings = (manifest.config.model_extra or {}).get("columns", {})
        labels = {column: own["label"] for column, own in settings.items() if own.get("label")}
        columns = dict.fromkeys([*manifest.dataset.formats, *labels])
        uses = Counter(labels.get(column, column) for column in columns)
        self._labels = {
            column: label if uses[label] == 1 else f"{label} ({column})"
            for column, label in labels.items()
        }

    def __call__(self, column: str) -> str:
        return self._labels.get(column, column)

    def of_all(self, columns: list[str]) -> list[str]:
        return [*map(self, columns)]

    def of_feature(self, feature: Derived) -> str:
        """A part of a date is named after its column."""
        if feature.date_part:
            return self(feature.column) + feature.name.removeprefix(feature.column)
        return self(feature.name)

    def in_result(self, result: TrainResult) -> TrainResult:
        """The alerts keep the columns' own names, since they say what to type."""
        segments = [
            segment.model_copy(
                update={
                    "drivers": {self(column): share for column, share in segment.drivers.items()},
                    "clear_drivers": self.of_all(segment.clear_drivers),
                }
            )
            for segment in result.segments
        ]
        named = result.model_copy(update={"segments": segments, "target": self(result.target)})
        named.exposure = result.exposure and self(result.exposure)
        named.segment_by, named.planned = map(self.of_all, (result.segment_by, result.planned))
        named.combination_gains = [
            gain.model_copy(update={"columns": self.of_all(gain.columns)})
            for gain in result.combination_gains
        ]
        if new := result.newcomers:
            named.newcomers = new.model_copy(update={"column": self(new.column)})
        if kind := result.forecast:
            named.forecast = kind.model_copy(update={"series": self.of_all(kind.series)})
        return named
