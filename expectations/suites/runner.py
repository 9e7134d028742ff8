"""Running expectations on pandas frames. Great Expectations loads late, as it takes seconds."""

import json
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any

from ...sql.engine import ident
from ...sql.table import Table
from ..checks import Check, Json, Validation

if TYPE_CHECKING:
    import pandas as pd

MAX_CELLS = 500_000  # in pandas at a time, unless one column has more
MAX_ROWS = 2_000_000  # of that column
SAMPLE_SHARE = 10  # a sample has a tenth of those cells
MAX_UNFLAGGED = 200  # each expectation takes some milliseconds, however few the rows


class SuiteRun:
    """A suite whose expectations, known by their place, may each see another frame."""

    def __init__(self, written: Json) -> None:
        import great_expectations as gx
        from great_expectations.data_context.types import base
        from great_expectations.expectations.expectation_configuration import (
            ExpectationConfiguration,
        )

        quiet = base.DataContextConfig(
            store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            progress_bars=base.ProgressBarsConfig(globally=False),
            analytics_enabled=False,
        )
        sources = gx.get_context(project_config=quiet, mode="ephemeral").data_sources
        asset = sources.add_pandas("stratafit").add_dataframe_asset("rows")
        self.batches = asset.add_batch_definition_whole_dataframe("rows")
        # Given the dictionaries, a suite would drop the invalid ones and go on.
        unowned = (one | {"id": None} for one in written["expectations"])
        built = [ExpectationConfiguration(**one).to_domain_obj() for one in unowned]
        self.suite = gx.ExpectationSuite(**{**written, "expectations": built})
        self.written = _strict(self.suite.to_json_dict())
        self.results: dict[int, Json] = {}

    def run(self, places: list[int], frame: "pd.DataFrame") -> None:
        # The results come in another order.
        every = self.suite.expectations
        chosen = [every[at].copy(update={"meta": {"place": at}}) for at in places]
        try:
            found = self.batches.get_batch({"dataframe": frame}).validate(
                type(self.suite)(self.suite.name, chosen),
                expectation_parameters=self.suite.suite_parameters,
            )
            listed = _strict(found.to_json_dict())["results"]
            results = {one["expectation_config"]["meta"]["place"]: one for one in listed}
        except Exception as error:
            if len(places) > 1:  # find the one that raises
                for at in places:
                    self.run([at], frame)
                return
            raised = {"raised_exception": True, "exception_message": str(error)}
            results = {places[0]: {"success": False, "result": {}, "exception_info": raised}}
        for at, result in results.items():
            own = {"expectation_config": self.written["expectations"][at]}
            self.results[at] = result | own | {"meta": {"rows_seen": len(frame)}}

    def validation(self, name: str, checks: list[Check]) -> Validation:
        results = [self.results[at] for at in sorted(self.results)]
        passed = sum(bool(result["success"]) for result in results)
        statistics = {
            "evaluated_expectations": len(results),
            "successful_expectations": passed,
            "unsuccessful_expectations": len(results) - passed,
        }
        whole = {"success": passed == len(results), "meta": {}, "suite_name": self.suite.name}
        result = whole | {"statistics": statistics, "results": results}
        return Validation.of(checks, **{name: (self.written, result)})


def run_checks(name: str, table: Table, rows: int, checks: list[Check]) -> Validation:
    """Those with an expectation get its outcome on all the `rows` of the table.

    A large table is sampled, but what SQL's counts flag, or the sample fails, sees every row.
    Beyond `MAX_ROWS`, SQL's counts of all rows decide, and a sample may only bear them out.
    """
    expected = [check for check in checks if check.expectation]
    if not expected:
        return Validation.of(checks)
    suite = SuiteRun({"name": name, "expectations": [check.expectation for check in expected]})
    column = [one["kwargs"].get("column") for one in suite.written["expectations"]]

    def run(places: list[int], source: Table) -> None:
        if places:
            names = dict.fromkeys(filter(None, (column[at] for at in places)))
            selected = source.select(", ".join(map(ident, names)) or "true")
            suite.run(places, selected.to_arrow_table().to_pandas(strings_to_categorical=True))

    whole = [at for at, check in enumerate(expected) if check.fails or not column[at]]
    others = sorted({*range(len(expected))} - {*whole})[:MAX_UNFLAGGED]
    if (cells := rows * len({column[at] for at in others})) > MAX_CELLS:
        run(others, table.where(f"_sf_row % {SAMPLE_SHARE * cells // MAX_CELLS} = 0"))
        others = [at for at in others if not suite.results[at]["success"]]
    if rows > MAX_ROWS:
        flagged = [at for at in whole if column[at]]
        for at in flagged:
            run([at], table.where(f"_sf_row % {rows // MAX_CELLS} = 0"))
        for at in flagged + others:
            if suite.results[at]["success"] == expected[at].fails:
                del suite.results[at]
        whole, others = [], []
    whole = sorted(whole + others)
    names, width = list(dict.fromkeys(column[at] for at in whole)), MAX_CELLS // (rows or 1) or 1
    for start in range(0, len(names), width):
        run([at for at in whole if column[at] in names[start : start + width]], table)
    if raised := next(filter(None, map(raised_in, suite.results.values())), None):
        raise RuntimeError(f"An expectation could not be judged: {raised}")
    places = count()

    def judged(check: Check) -> Check:
        if result := check.expectation and suite.results.get(next(places)):
            return replace(check, fails=not result["success"])
        return replace(check, expectation=None)

    return suite.validation(name, [judged(check) for check in checks])


def raised_in(result: Json) -> str | None:
    """GX gives one record of an exception, or one for each metric that raised."""
    info = result.get("exception_info") or {}
    records = [info] if "raised_exception" in info else info.values()
    return next((one["exception_message"] for one in records if one["raised_exception"]), None)


def _strict(document: Any) -> Json:
    return dict(json.loads(json.dumps(document, default=str), parse_constant=lambda _: None))
