"""Judging measurements with a Great Expectations suite, and wording the ones that fail.

The suite's table has a row for each thing measured and a column for each statistic, so a rule is
one expectation however wide the user's table is.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..spec.errors import ValidationError
from ..spec.table import Alert, AlertKind

LISTED = 4  # more findings of one rule than this become a single alert


@dataclass(frozen=True)
class Rule:
    """A statistic is expected to be at least `low` and at most `high`."""

    statistic: str
    kind: AlertKind
    remedy: str
    low: float | None = None
    high: float | None = None
    stops: bool = False


@dataclass(frozen=True)
class Measurement:
    rule: Rule
    columns: list[str]
    value: float
    evidence: str  # what to say should it fail


@dataclass(frozen=True)
class Validation:
    alerts: list[Alert] = field(default_factory=list)
    stop: str | None = None  # why the run cannot go on
    documents: dict[str, Any] = field(default_factory=dict)  # suites and results, by file name

    def __add__(self, later: "Validation") -> "Validation":
        documents = self.documents | later.documents
        return Validation(self.alerts + later.alerts, self.stop or later.stop, documents)

    def passed(self) -> "Validation":
        if self.stop:
            raise FailedValidation(self.stop, self)
        return self


class FailedValidation(ValidationError):
    def __init__(self, message: str, validation: Validation | None = None) -> None:
        super().__init__(message)
        self.validation = validation or Validation()


def validate(name: str, measurements: Iterable[Measurement]) -> Validation:
    measured = list(measurements)
    suite, result = _run_suite(name, measured)
    failed_rows = sorted(
        row
        for outcome in result["results"]
        for row in outcome["result"].get("unexpected_index_list", [])
    )
    failures: dict[Rule, list[Measurement]] = {}
    for row in failed_rows:
        failures.setdefault(measured[row].rule, []).append(measured[row])
    stops = [_one_alert(found).message for rule, found in failures.items() if rule.stops]
    alerts = [alert for found in failures.values() for alert in _alerts(found)]
    result["meta"]["failed_rows"] = {str(row): measured[row].columns for row in failed_rows}
    return Validation(
        alerts, stops[0] if stops else None, {f"{name}_suite": suite, f"{name}_result": result}
    )


def listing(findings: list[str]) -> str:
    rest = len(findings) - LISTED
    return "; ".join(findings[:LISTED]) + f"; and {rest:,} more" * (rest > 0)


def quoted(columns: Iterable[str]) -> str:
    return " and ".join(map(repr, columns))


def _alerts(found: list[Measurement]) -> list[Alert]:
    return [_one_alert(found)] if len(found) > LISTED else [_one_alert([one]) for one in found]


def _one_alert(found: list[Measurement]) -> Alert:
    rule = found[0].rule
    return Alert(
        kind=rule.kind,
        columns=list(dict.fromkeys(column for one in found for column in one.columns)),
        message=f"{listing([one.evidence for one in found])}. {rule.remedy}",
    )


def _run_suite(name: str, measured: list[Measurement]) -> tuple[dict[str, Any], dict[str, Any]]:
    import great_expectations as gx
    import pandas as pd
    from great_expectations.data_context.types import base
    from great_expectations.expectations.metadata_types import FailureSeverity

    expectations = [
        gx.expectations.ExpectColumnValuesToBeBetween(
            column=rule.statistic,
            min_value=rule.low,
            max_value=rule.high,
            severity=FailureSeverity.CRITICAL if rule.stops else FailureSeverity.WARNING,
            notes=rule.remedy,
        )
        for rule in dict.fromkeys(one.rule for one in measured)
    ]
    suite = gx.ExpectationSuite(name=name, expectations=expectations)
    quiet = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    context = gx.get_context(project_config=quiet, mode="ephemeral")
    asset = context.data_sources.add_pandas("stratafit").add_dataframe_asset("statistics")
    table = pd.DataFrame([{one.rule.statistic: float(one.value)} for one in measured])
    batch = asset.add_batch_definition_whole_dataframe(name).get_batch({"dataframe": table})
    result = batch.validate(
        suite, result_format={"result_format": "COMPLETE", "return_unexpected_index_query": False}
    )
    for outcome in result.results:
        if "unexpected_count" not in outcome.result:
            raise RuntimeError(f"An expectation could not be judged: {outcome.exception_info}")
    return _strict(suite.to_json_dict()), _strict(result.to_json_dict())


def _strict(document: Any) -> dict[str, Any]:
    return dict(json.loads(json.dumps(document), parse_constant=lambda _: None))
