"""What the report calls a column: the user's `label` for it, or else its name."""

from collections import Counter

from ..bundle.bundle import Bundle
from ..bundle.naming import label_of
from ..features.recipe import Derived
from ..spec.results import TrainResult


class Names:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._uses = Counter(label_of(bundle, column) for column in bundle.manifest.dataset.formats)

    def __call__(self, column: str) -> str:
        """A label that two columns share would not tell them apart."""
        label = label_of(self._bundle, column)
        return f"{label} ({column})" if label != column and self._uses[label] > 1 else label

    def of_all(self, columns: list[str]) -> list[str]:
        return [*map(self, columns)]

    def of_feature(self, feature: Derived) -> str:
        """A part of a date, or the score of a text, is named after its column."""
        if feature.date_part or feature.score:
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
