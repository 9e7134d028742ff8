"""A check, its outcome, and the alerts or the stop that a run's checks add up to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..spec.errors import ValidationError, safe_message
from ..spec.table import Alert, AlertKind

Json = dict[str, Any]

LISTED = 4  # more failures of one rule than this become a single alert


@dataclass(frozen=True)
class Rule:
    """What the checks of one name share. `unit` follows a number; after %, that is a share."""

    name: str
    kind: AlertKind
    remedy: str
    low: float = float("-inf")
    high: float = float("inf")
    unit: str = ""
    stops: bool = False

    def judge(self, columns: list[str], value: float, evidence: str) -> "Check":
        is_floor = self.low > float("-inf")
        limit = f"at least {self.show(self.low)}" if is_floor else f"at most {self.show(self.high)}"
        fails = not self.low <= value <= self.high
        return Check(self, columns, self.show(value), limit, fails, evidence)

    def found(self, columns: list[str], measured: str, evidence: str) -> "Check":
        """Something that should not be there at all."""
        return Check(self, columns, measured, "none", True, evidence)

    def show(self, value: float) -> str:
        value *= 100 if self.unit.startswith("%") else 1
        return (f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}") + self.unit


@dataclass(frozen=True)
class Check:
    rule: Rule
    columns: list[str]
    measured: str
    limit: str
    fails: bool
    evidence: str = ""  # what to say should it fail
    expectation: Json | None = None  # where there is one, Great Expectations has the last word

    @property
    def outcome(self) -> Literal["passed", "alert", "stop"]:
        return "passed" if not self.fails else "stop" if self.rule.stops else "alert"

    def of(self, subject: str) -> "Check":
        return replace(self, measured=f"{self.measured} ({subject})")

    def expecting(self, expectation: str, /, **kwargs: Any) -> "Check":
        severity = "critical" if self.rule.stops else "warning"
        written = {"type": expectation, "kwargs": kwargs, "severity": severity}
        notes = f"{self.rule.name}: {self.limit}. {self.rule.remedy}"
        return replace(self, expectation=written | {"notes": notes})


Checks = Iterator[Check]


@dataclass(frozen=True)
class Validation:
    checks: list[Check] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    stop: str | None = None  # why the run cannot go on
    suites: dict[str, tuple[Json, Json]] = field(default_factory=dict)  # each with its result

    @classmethod
    def of(cls, checks: list[Check], **suites: tuple[Json, Json]) -> "Validation":
        failures: dict[Rule, list[Check]] = {}
        for check in checks:
            if check.fails:
                failures.setdefault(check.rule, []).append(check)
        stops = (_alert(found).message for rule, found in failures.items() if rule.stops)
        alerts = [
            _alert(group)
            for found in failures.values()
            for group in ([found] if len(found) > LISTED else [[one] for one in found])
        ]
        return cls(checks, alerts, next(stops, None), suites)

    @classmethod
    def of_reading(cls, alerts: list[Alert]) -> "Validation":
        """What was found while the rows were read and split belongs on the page too."""
        checks = [Rule("Reading", a.kind, "").found(a.columns, a.message, "") for a in alerts]
        return cls(checks, alerts)

    def __add__(self, later: "Validation") -> "Validation":
        checks, alerts = self.checks + later.checks, self.alerts + later.alerts
        return Validation(checks, alerts, self.stop or later.stop, self.suites | later.suites)

    def passed(self) -> "Validation":
        if self.stop:
            raise FailedValidation(self.stop, self)
        return self

    def stopped_by(self, error: BaseException) -> "Validation":
        if isinstance(error, FailedValidation):
            return error.validation
        return replace(self, stop=safe_message(error))


NO_CHECKS = Validation()


class FailedValidation(ValidationError):
    def __init__(self, message: str, validation: Validation = NO_CHECKS) -> None:
        super().__init__(message)
        self.validation = validation


def or_none_found(checks: Iterable[Check], *rules: Rule) -> list[Check]:
    """A search that finds nothing is a check too."""
    checks = list(checks)
    met = {check.rule.name for check in checks}
    return checks + [Check(r, [], "none found", "none", False) for r in rules if r.name not in met]


def listing(findings: list[str]) -> str:
    rest = len(findings) - LISTED
    return "; ".join(findings[:LISTED]) + f"; and {rest:,} more" * (rest > 0)


def quoted(columns: Iterable[str]) -> str:
    return " and ".join(map(repr, columns))


def _alert(found: list[Check]) -> Alert:
    return Alert(
        kind=found[0].rule.kind,
        columns=list(dict.fromkeys(column for one in found for column in one.columns)),
        message=f"{listing([one.evidence for one in found])}. {found[0].rule.remedy}".rstrip(),
    )
