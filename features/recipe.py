"""The stored feature logic: all that was learnt about the columns."""

from collections.abc import Iterable, Sequence
from itertools import chain, count
from typing import Any

from pydantic import BaseModel, Field

from ..data.expressions import Expression
from ..models.forecasting.calendar import Calendar
from ..spec.config import FamilyName, Kind
from ..spec.events import EventColumn, EventTable
from ..spec.features import Feature, Part, Phrase
from ..spec.results import Forecast
from ..spec.table import ColumnFormat

SEGMENT_SEPARATOR = "\x1f"
LACKS = "-"  # before a mention: the text does not have that phrase
FAR_SPANS, FAR_DAYS = 10, 3650
CYCLES = {"month": 365, "week": 365, "day": 31, "isodow": 7, "hour": 1}


class Derived(Feature):
    """A feature, and how it comes from its column."""

    source_kind: Kind = "number"
    date_part: str | None = None
    score: str | None = None  # of the words in a text: the column of the query that holds it
    range: tuple[float, float] | None = None  # of the labelled rows
    cuts: list[float] = Field(default_factory=list)  # the edges of the user's own buckets
    edge_labels: list[str] = Field(default_factory=list)
    axes: list[Part] = Field(default_factory=list)
    cells: list[int] = Field(default_factory=list)  # of a combination, in the order of its levels

    @property
    def cycle(self) -> float:
        return CYCLES.get(self.date_part or "", 0)


class HistoryFeature(BaseModel):
    name: str
    by: dict[str, Kind]
    statistic: str


class Text(BaseModel):
    """A column whose words are read. Their weights are a lookup."""

    column: str
    place: int
    classes: list[str] = []  # of more than two: each has a score
    phrases: list[Phrase] = []  # those that matter most

    @property
    def lookup(self) -> str:
        return f"phrases_{self.place}"

    def chief_phrase(self, raises: bool) -> str | None:
        return next((one.text for one in self.phrases if one.raises == raises), None)

    @property
    def score_columns(self) -> list[str]:
        return [f"_sf_words{self.place}_{output}" for output in range(len(self.classes) or 1)]

    @property
    def mention_column(self) -> str:
        return f"_sf_mention{self.place}"


class PlannedInput(BaseModel):
    """A number that a forecast reads from a planned feature: its value, or else a flag."""

    feature: int
    is_log: bool = False
    low: float = 0  # of the values or their logs
    span: float = 1
    level: int | None = None
    takes_blank: bool = False  # a blank is none of the levels, and not unknown
    marks_blank: bool = False


class SeriesRecipe(BaseModel):
    """Of a forecast. Its series are the recipe's segments."""

    calendar: Calendar
    ahead: int
    multiplies: bool
    planned: list[str]  # the first of the recipe's features; series columns follow
    inputs: list[PlannedInput]
    groups: list[str]  # other columns that say which series are alike

    def inputs_of(self, names: set[str]) -> list[int]:
        return [i for i, one in enumerate(self.inputs) if self.planned[one.feature] in names]

    @property
    def needed(self) -> list[int]:
        """The planned features in which a blank is unknown."""
        return sorted({one.feature for one in self.inputs if not one.takes_blank})


class Recipe(BaseModel):
    inputs: dict[str, ColumnFormat] = {}  # the typed columns that the matrix is made from
    events: list[EventTable] = []  # they give some of the inputs
    expressions: dict[str, Expression] = {}
    texts: list[Text] = []
    histories: list[HistoryFeature] = []
    # With a time: one origin, and the time between two. A tested row sees up to the one before it.
    origins: tuple[float, float] | None = None
    known_until: float | None = None  # the time of the newest row of the histories
    features: list[Derived] = []  # the combinations come last
    segment_by: dict[str, Kind] = {}
    segments: list[str] = []
    time: str | None = None
    time_kind: Kind = "number"
    arrival: str | None = None  # without a time: the date along which new rows have come
    family: FamilyName = "normal"  # of a number
    family_reason: str = ""
    exposure: str | None = None
    usual_exposure: float = 1  # it gives no offset, and stands in for a blank
    entity: dict[str, Kind] = {}  # the column whose new values get a model of their own
    # Of the numbers with a few outliers, whose range therefore says too little.
    fences: dict[str, tuple[float, float]] = {}
    forecast: SeriesRecipe | None = None
    # The Arrow tables that the SQL joins as `_sf_<name>`. Each is stored as a file of its own.
    lookups: dict[str, Any] = Field(default_factory=dict, exclude=True)

    @property
    def lookup_names(self) -> list[str]:
        if self.forecast:
            return ["series", "plan"]
        histories = [f"history_{index}" for index in range(len(self.histories))]
        return histories + ["entities"] * bool(self.entity) + [one.lookup for one in self.texts]

    @property
    def event_columns(self) -> dict[str, EventColumn]:
        return {column.name: column for table in self.events for column in table.columns}

    @property
    def own_inputs(self) -> dict[str, ColumnFormat]:
        """The columns that are read from a row itself."""
        own = {name: one for name, one in self.inputs.items() if name not in self.event_columns}
        return own | {k: one for t in self.events for k, one in t.keys.items() if k not in own}

    @property
    def columns(self) -> set[str]:
        """All that the matrix reads: columns of the data, expressions and histories."""
        names = {self.time, self.exposure, *(feature.column for feature in self.features)}
        grouped = (self.segment_by, self.entity, *(history.by for history in self.histories))
        return {name for name in names if name}.union(*grouped)

    @property
    def forecast_summary(self) -> Forecast | None:
        if not self.forecast:
            return None
        period, ahead = self.forecast.calendar.name, self.forecast.ahead
        return Forecast(series=list(self.segment_by), period=period, ahead=ahead)

    @property
    def series(self) -> SeriesRecipe:
        assert self.forecast, "this is no forecast"
        return self.forecast

    @property
    def segment_labels(self) -> list[str]:
        if len(self.segment_by) == 1:
            return self.segments
        return [join_labels(segment.split(SEGMENT_SEPARATOR), " / ") for segment in self.segments]

    @property
    def combinations(self) -> list[list[str]]:
        return [feature.parts for feature in self.features if feature.kind == "combination"]

    def index(self, feature: str) -> int:
        return [candidate.name for candidate in self.features].index(feature)

    def name_beside(self, feature: Feature, view: str, target: str) -> str:
        """For a coarser view of a feature, in a table of the features and the target."""
        return free_name(f"{feature.name} ({view})", [target, *(f.name for f in self.features)])

    def usual_range(self, feature: Derived) -> tuple[float, float] | None:
        """Beyond it, a row gets a warning. Time moves on, but not by ages."""
        if feature.range:
            low, high = self.fences.get(feature.column, feature.range)
            return max(low, feature.range[0]), min(high, feature.range[1])
        is_date = feature.source_kind == "date"
        if feature.date_part or not feature.edges or not (is_date or feature.column == self.time):
            return None
        if feature.kind != "number":
            return None
        reach = max(
            FAR_SPANS * (feature.edges[-1] - feature.edges[0]), FAR_DAYS if is_date else FAR_SPANS
        )
        return feature.edges[0] - reach, feature.edges[-1] + reach

    def part_size(self, part: Part) -> int:
        return (part.levels or len(part.edges)) + 2


def free_name(name: str, taken: Iterable[str]) -> str:
    """A name of our making steps aside for the user's own. SQL tells no names apart by case."""
    folded = {other.casefold() for other in taken}
    numbered = (f"{name} {number}" for number in count(2))
    return next(free for free in chain([name], numbered) if free.casefold() not in folded)


def join_labels(labels: Sequence[str], separator: str) -> str:
    """Parts that hold the separator are quoted, so that two cells never read alike."""
    marks = (separator.strip(), '"')
    return separator.join(
        '"' + label.replace('"', '""') + '"' if any(mark in label for mark in marks) else label
        for label in labels
    )
