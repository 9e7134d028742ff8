"""What a run finds: the values behind the JSON, the terminal summary and the report."""

from typing import Any, Literal

from pydantic import BaseModel

from .config import FamilyName, Kind, Loss, Task
from .table import Alert


class Figures(BaseModel):
    """The metrics of one set of rows. An undefined one is None, with its reason in `undefined`."""

    metrics: dict[str, float | None] = {}
    undefined: dict[str, str] = {}
    confusion: list[list[int]] | None = None  # [actual][predicted], in the order of the classes


class LeaderboardRow(Figures):
    """A line of the leaderboard. Its own figures are cross-validated."""

    algorithm: str  # or "baseline"
    holdout: Figures | None = None
    folds: list[Figures] = []
    parameters: dict[str, Any] = {}
    seconds: float = 0
    note: str = ""  # says so where it was raced on a sample or dropped early


class Segment(Figures):
    """Its own figures are on the holdout."""

    value: str
    rows: int
    model: Literal["own", "pooled", "global"]
    reason: str = ""
    gain: float = 0  # the share of the global model's validation loss that the choice saves
    losses: dict[str, float] = {}  # the validation loss of each choice that was measured
    drivers: dict[str, float] = {}  # each column's share of the importance in it, largest first
    clear_drivers: list[str] = []  # those that are beyond chance, and not tiny
    drivers_note: str = ""  # why none is
    training: Figures | None = None
    folds: list[Figures] = []


class CombinationGain(BaseModel):
    """The share of the holdout's loss that is saved by what the columns do only all together."""

    columns: list[str]
    gain: float
    low: float  # its 95% interval
    high: float
    rows: int


class Newcomers(Figures):
    """For rows whose `column`, such as a customer, training has not seen. Cross-validated."""

    column: str
    holdout_share: float  # of the holdout's rows that are such


class Comparison(BaseModel):
    """Two models on the same rows. `change` is by what share the challenger's loss is higher."""

    loss: Loss
    rows: int
    champion: float
    challenger: float
    change: float
    low: float  # the 95% interval of `change`
    high: float


class Forecast(BaseModel):
    series: list[str]  # the columns
    period: str
    ahead: int


class Backtest(BaseModel):
    """Of a forecast. Its holdout is what came after the later origins."""

    last_period: str  # that the served forecast knows
    series: int
    origins: list[str]  # each is the last period that was known
    rule: str  # the best rule of thumb there, which is the baseline
    against_rule: Comparison
    by_distance: list[Figures]  # from one period ahead on
    rule_by_distance: list[Figures]
    unplanned: Figures | None = None  # of a forecast without the planned columns


class Evaluation(Figures):
    """How good the holdout model is. Its own figures are on the holdout."""

    algorithm: str
    metric: str  # the one that chose the winner
    choice: str = ""  # why it won, in words
    threshold: float | None = None
    thresholds: list[dict[str, float | None]] = []  # a binary model's figures at each threshold
    baseline: Figures
    training: Figures
    folds: list[Figures]
    leaderboard: list[LeaderboardRow]
    segments: list[Segment] = []
    combination_gains: list[CombinationGain] = []
    newcomers: Newcomers | None = None  # where their figures differ from the holdout's
    backtest: Backtest | None = None


class Record(BaseModel):
    """The holdout model's mean row loss: what is expected of the version on unseen rows."""

    loss: Loss
    rows: int
    mean: float
    deviation: float
    baseline: float
    worst: float | None = None  # the mean in the worst quarter of a holdout by time
    reached: float | None = None  # a time among its newest rows; a stray late date does not move it


class Change(BaseModel):
    """A change in the world that two batches have shown."""

    factor: float  # their outcomes over what was expected of them; of classes, the last one's rows
    rows: int
    message: str


class Verdict(BaseModel):
    promote: bool
    reason: str
    champion: int | None = None  # the version that was live
    baseline: str = ""  # the best guess without a model, in words
    against_baseline: Comparison | None = None
    against_champion: Comparison | None = None
    champion_refitted: bool = False
    segments_judged: int = 0  # those with enough holdout rows
    segments_behind: int = 0  # of them, those in which the baseline does better
    change: Change | None = None


class Remedy(BaseModel):
    """Something that `improve` tried. `gain` is the share of the validation loss that it saves."""

    kind: str
    columns: list[str]
    description: str
    settings: dict[str, Any]  # what it merges into the configuration
    loss: str
    gain: float
    low: float
    high: float
    recommended: bool
    applied: bool = False
    note: str = ""
    shift: float | None = None  # how far the target's outliers pushed ordinary predictions up


class ImproveResult(BaseModel):
    name: str
    algorithm: str  # the learner that measured each remedy alone
    validation_rows: int
    remedies: list[Remedy]  # the largest gain first
    joint: Comparison | None  # with and without all that is recommended


class CheckResult(BaseModel):
    rows_read: int
    rows_used: int
    task: Task
    target: str
    classes: list[str]
    family: FamilyName | None = None  # of a number
    family_reason: str = ""
    exposure: str | None = None
    columns: dict[str, Kind]
    excluded: dict[str, str]
    alerts: list[Alert]
    strengths: dict[str, float]  # each column's own out-of-fold R² or AUC, strongest first
    combinations: list[list[str]]
    forecast: Forecast | None = None
    planned: list[str] = []


class TrainResult(CheckResult, Evaluation):
    name: str
    version: int
    run_id: str
    promoted: bool
    reason: str
    verdict: Verdict
    skipped: bool = False  # the data and the configuration were those of `version`
    fingerprint: str
    segment_by: list[str]
    report: str
    warehouse: str
    seconds: dict[str, float] = {}
