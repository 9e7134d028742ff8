"""The configuration: every key of the TOML file, and its default."""

import codecs
import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from .addresses import BUCKETS, FRAME, has_secret, is_address
from .errors import InputError, find_column, nearest

Task = Literal["regression", "binary", "multiclass"]
Kind = Literal["number", "category", "date", "id", "text"]
# From the most explainable to the least: a tie goes to the earlier one.
Algorithm = Literal["glassbox", "glm", "forest", "boosting", "blend"]
ALGORITHMS: tuple[Algorithm, ...] = get_args(Algorithm)
Metric = Literal[
    "r2", "rmse", "mse", "mae", "rmsle", "deviance",
    "f1", "f1_macro", "f1_weighted", "auc", "log_loss", "accuracy", "mcc",
]  # fmt: skip
Loss = Literal[
    "rmse", "mae", "rmsle", "rmsse", "log_loss",
    "root_poisson_deviance", "root_gamma_deviance", "root_tweedie_deviance",
]  # fmt: skip
NUMBER_METRICS = ("r2", "rmse", "mse", "mae", "rmsle", "deviance")
FamilyName = Literal["normal", "poisson", "gamma", "tweedie"]


def _as_list(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple) else [value]


def _as_text(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float | Path) else value


def _as_pairs(value: Any) -> Any:
    return value if isinstance(value, dict) else {str(name): name for name in _as_list(value)}


def _as_source(value: Any) -> Any:
    return {"data": value} if isinstance(value, str | Path) else value


def _as_switch(value: Any) -> Any:
    return ("on" if value else "off") if isinstance(value, bool) else value


def _codec(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, UnicodeError):
        raise ValueError(f"{name!r} is not an encoding such as utf-8, cp1250 or gbk") from None
    return codecs.lookup(name).name


def without_password(location: str) -> str:
    """Configurations are logged and stored, so a URL may only name its password's variable."""
    if has_secret(location):
        # Not a ValueError, to which pydantic would add the URL itself.
        raise InputError(
            "A URL holds a password or a token, and would be logged. Put the secret in an "
            "environment variable, and write its name in the URL: user:${DB_PASSWORD}@host."
        )
    return location


Text = Annotated[str, BeforeValidator(_as_text)]
Location = Annotated[Text, AfterValidator(without_password)]
Texts = Annotated[list[Text], BeforeValidator(_as_list)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        # A key may be spelt as its flag is: segment-by.
        given = {str(key).replace("-", "_"): value for key, value in given.items()}
        for key in given.keys() - cls.model_fields.keys():
            raise ValueError(f"{key!r} is not a setting. {nearest(key, cls.model_fields)}")
        return given


class Buckets(Section):
    method: Literal["count", "width", "manual", "recommended"] = "count"
    count: int = Field(10, ge=2, le=100)
    edges: list[float] = []

    @model_validator(mode="after")
    def _edges_mean_manual(self) -> Self:
        if self.method == "manual" and not self.edges:
            raise ValueError("manual buckets need `edges`")
        if self.edges:
            self.method, self.edges = "manual", sorted(set(self.edges))
        return self


class ColumnSettings(Section):
    label: str | None = None  # what reasons and reports call the column
    type: Kind | None = None
    date_format: str | None = None  # a strptime pattern
    decimal: Literal[".", ","] | None = None
    missing: Texts = []  # values that stand for a blank, such as -200
    merge_case: bool = False
    buckets: Buckets | None = None
    monotone: Literal["increasing", "decreasing"] | None = None


class History(Section):
    """A summary of the outcomes of earlier rows that share the `by` columns."""

    by: Texts = Field(min_length=1)
    statistic: Literal["mean", "sum", "count"] = "mean"
    last: int | None = Field(None, ge=1)  # only the newest outcomes: a moving average


class Limits(Section):
    """Past any of these, the run stops with exit 3."""

    min_rows: int = Field(30, ge=10)
    max_levels: int | None = Field(None, ge=1)
    max_features: int | None = Field(None, ge=1)
    max_missing_share: float | None = Field(None, ge=0, le=1)
    max_outlier_share: float | None = Field(None, ge=0, le=1)


class Costs(Section):
    false_positive: float = Field(gt=0)
    false_negative: float = Field(gt=0)


class Gate(Section):
    require_approval: bool = False
    rolling_window: bool = False  # old rows leave the data, so it may shrink
    max_age_days: float = Field(30, gt=0)


class Source(Section):
    """Where a table is. `data` is a file, a folder, a glob, a database URL or a .sql file."""

    data: Location = ""
    encoding: Annotated[str, AfterValidator(_codec)] | None = None  # of a text file
    sheet: str | None = None
    table: str | None = None
    query: str | None = None
    totals: Literal["drop", "keep"] | None = None  # settles the rows that may be totals
    sources: dict[str, "Source"] = {}  # the tables that a .sql file in `data` may join
    columns: dict[str, ColumnSettings] = {}
    _trained_encoding: str | None = None

    @property
    def trained_encoding(self) -> str | None:
        """Of rows to score: the model's `encoding`, which holds unless they are in Unicode."""
        return self._trained_encoding

    @trained_encoding.setter
    def trained_encoding(self, name: str | None) -> None:
        self._trained_encoding = name


class Events(Source):
    """A related table. A row sees those of its events that are strictly before its own time."""

    on: Annotated[dict[str, Text], BeforeValidator(_as_pairs)] = Field(min_length=1)
    time: Text
    ignore: Texts = []
    keep: bool = False  # its summaries are used although they look like leaks
    snapshot: Location | None = None  # to train on in place of `data`, which scoring still reads

    @model_validator(mode="after")
    def _found_from_anywhere(self) -> Self:
        if not self.data:
            raise ValueError("name the events' `data`")
        if not is_address(self.data):
            self.data = str(Path(self.data).expanduser().absolute())
        return self


class Job(Source):
    """A scheduled scoring or monitoring run."""

    # To read in place of the sources that the model was trained on.
    events: dict[str, Annotated[Source, BeforeValidator(_as_source)]] = {}
    cron: str | None = None
    output: Location | None = None  # a file or a database URL
    output_table: str | None = None
    explain: bool = False
    retrain_on_drift: bool = False


class ForecastJob(Job):
    """Its `data` is the plan, if there is one."""

    ahead: int | None = Field(None, ge=1)


class Schedule(Section):
    cron: str | None = None  # of the retrain
    timezone: str = "UTC"
    score: Job | None = None
    monitor: Job | None = None
    forecast: ForecastJob | None = None


class Config(Source):
    target: Text
    name: Text = ""
    task: Task | None = None
    positive: Text | None = None
    outcomes: Texts = []  # the target values that count; the others are still open
    segment_by: Texts = []
    time: Text | None = None
    id: Text | None = None
    weight: Text | None = None
    exposure: Text | None = None  # what the outcome is proportional to
    ignore: Texts = []
    keep: Texts = []
    levers: Texts = []
    sensitive: Texts = []

    forecast: Annotated[Literal["auto", "on", "off"], BeforeValidator(_as_switch)] = "auto"
    series: Texts = []  # the columns that tell one history from another
    planned: Texts = []  # the inputs of a forecast that are known ahead
    ahead: int | None = Field(None, ge=1)  # periods
    absent: Literal["zero", "unknown"] | None = None  # what a period without a row means

    expressions: dict[str, str] = {}
    combinations: list[Texts] = []
    find_combinations: bool = True
    max_combination_levels: int = Field(100, ge=2, le=10_000)
    history: dict[str, History] = {}
    events: dict[str, Events] = {}
    outcome_time: Text | None = None  # the column that says when each outcome became known
    horizon: float = Field(0, ge=0)  # or: how long after `time` (days, for dates)
    # How old a row must be for its outcome to count (days, for dates). Measured, unless given.
    maturity: float | None = Field(None, ge=0, allow_inf_nan=False)
    filters: Texts = []  # SQL conditions that a training row must meet

    algorithm: Annotated[list[Algorithm], BeforeValidator(_as_list)] = list(ALGORITHMS)
    family: Literal["auto"] | FamilyName = "auto"
    segment_models: Literal["best", "own"] = "best"
    metric: Metric | None = None
    costs: Costs | None = None
    time_budget: float | None = Field(None, gt=0)  # seconds
    seed: int = Field(0, ge=0, lt=2**31 - 1000)
    dask_address: str | None = None

    expectations: Text | None = None  # the file of the user's own Great Expectations suite
    limits: Limits = Limits()
    gate: Gate = Gate()
    schedule: Schedule = Schedule()

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.data:
            raise ValueError("name the data: a file on the command line, or the key `data`")
        if not self.name:
            stem = self.table or Path(self.data.removesuffix(".gz")).stem
            if self.data == FRAME:
                raise ValueError("a model of a DataFrame needs a `name`")
            if "://" in self.data and not (self.table or self.data.startswith(BUCKETS)):
                raise ValueError("a model of a database query needs a `name`")
            self.name = re.sub(r"[^\w .()+-]", "_", stem).strip(" .") or "model"
        if not re.fullmatch(r"[\w(][\w .()+-]{0,99}", self.name):
            raise ValueError(
                f"the name {self.name!r} may hold letters, digits, spaces and _.()+- (at most 100)"
            )
        if any(not 2 <= len(set(parts)) == len(parts) <= 3 for parts in self.combinations):
            raise ValueError("each of `combinations` names two or three different columns")
        if (self.outcome_time or self.horizon) and not self.time:
            raise ValueError("`outcome_time` and `horizon` need `time`")
        if self.events and not self.time:
            raise ValueError("`events` need `time`, or a row could see what happened after it")
        if not self.time and (self.forecast == "on" or self.series or self.planned or self.ahead):
            raise ValueError("a forecast, `series`, `planned` and `ahead` need `time`")
        if self.exposure and self.family == "normal":
            raise ValueError("`exposure` needs the family poisson, gamma, tweedie or auto")
        if self.segment_models == "own" and not self.segment_by:
            raise ValueError('`segment_models = "own"` needs `segment_by`')
        if not self.algorithm:
            raise ValueError("`algorithm` names no algorithm")
        self.algorithm = [name for name in ALGORITHMS if name in self.algorithm]
        return self

    def resolved(self, header: Iterable[str]) -> Self:
        """This configuration with each column named as the data spells it."""
        header = list(header)
        known = [*header, *self.expressions, *self.history]

        def find(names: Iterable[str], key: str) -> list[str]:
            return list(dict.fromkeys(find_column(name, known, f"{key} column") for name in names))

        found: dict[str, Any] = {}
        for key in ("target", "time", "id", "weight", "exposure", "outcome_time"):
            if (name := getattr(self, key)) is not None:
                found[key] = find([name], key)[0]
        for key in ("segment_by", "series", "planned", "ignore", "keep", "levers", "sensitive"):
            found[key] = find(getattr(self, key), key)
        # The columns that events give are not known yet, and take a label only.
        labels = {k for k, v in self.columns.items() if v == ColumnSettings(label=v.label)}
        later = labels - set(known) if self.events else set()
        found["columns"] = {
            k if k in later else find([k], "configured")[0]: v for k, v in self.columns.items()
        }
        found["combinations"] = [find(parts, "combination") for parts in self.combinations]
        found["history"] = {
            name: history.model_copy(update={"by": find(history.by, "history")})
            for name, history in self.history.items()
        }
        found["events"] = {
            name: events.model_copy(
                update={
                    "on": {find_column(k, header, "key column"): v for k, v in events.on.items()}
                }
            )
            for name, events in self.events.items()
        }
        config = self.model_copy(update=found)
        config._check_roles()
        return config

    def _check_roles(self) -> None:
        inputs: dict[str, Sequence[str | None]] = {
            "segment_by": self.segment_by,
            "series": self.series,
            "planned": self.planned,
            "time": [self.time],
            "exposure": [self.exposure],
            "levers": self.levers,
            "combinations": [part for parts in self.combinations for part in parts],
            "history": [name for history in self.history.values() for name in history.by],
            "on": [name for events in self.events.values() for name in events.on],
        }
        for key, names in {**inputs, "id": [self.id], "weight": [self.weight]}.items():
            if self.target in names:
                raise InputError(f"{self.target!r} is the target, so it cannot be in `{key}`.")
        for key in ("segment_by", "series", "planned", "levers", "combinations", "exposure"):
            for name in set(inputs[key]) & set(self.ignore):
                raise InputError(f"{name!r} is in both `ignore` and `{key}`. Choose one.")
        for name in set(self.series) & {self.time, *self.planned}:
            raise InputError(f"{name!r} is in `series`, so it cannot be the time or planned.")

    def recipe_digest(self) -> str:
        """Equal for two configurations that would build the same model from the same data."""
        place = Source.model_fields.keys() - {"columns"}
        apart: dict[str, Any] = dict.fromkeys(
            (*place, "name", "dask_address", "expectations", "gate", "schedule"), True
        )
        apart["events"] = {"__all__": {*place, "snapshot"}}
        recipe = self.model_dump(mode="json", exclude_defaults=True, exclude=apart)
        return hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:16]

    def settings(self, column: str) -> ColumnSettings:
        return self.columns.get(column) or ColumnSettings()
