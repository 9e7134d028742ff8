"""The user's own suite, on every row of the source."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ...spec.errors import InputError
from ...sql.engine import ident
from ..checks import Check, Json, Rule, Validation
from .runner import SuiteRun, raised_in

if TYPE_CHECKING:
    import pandas as pd

    from ...data.ingest import Ingested

ABOUT_HEADER = re.compile("table_column|column_to_exist")
ABOUT_TEXT = re.compile(
    r"regex|like_pattern|strftime|lengths|parseable|json"
    r"""|'value_set': \[['"]|'type_(list)?': [^:]*'(str|string|object|O)'"""
)
ABOUT_DAYS = re.compile(r"to_be_between.*_value': '\d{4}-\d\d-\d\d'")
BLANKS = ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "None", "<NA>"]  # pandas'
COLUMN_KEYS = ("column", "column_A", "column_B", "column_list")
REMEDY = "Mend the data, or the suite."


def load_suite(path: str) -> SuiteRun:
    try:
        written = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the expectations {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not (isinstance(written, dict) and isinstance(written.get("expectations"), list)):
        raise InputError(f"{path} is not a Great Expectations suite: it lists no `expectations`.")
    try:
        return SuiteRun({"name": Path(path).stem} | written)
    except Exception as error:  # GX's own, pydantic's, or a TypeError
        why = " ".join(str(error).split())
        raise InputError(f"{path} is not a valid Great Expectations 1.x suite: {why}") from None


def run_user_suite(ingested: "Ingested", path: str) -> Validation:
    import pandas as pd

    suite, dataset = load_suite(path), ingested.dataset
    expectations = suite.written["expectations"]
    named = json.dumps([expectations, suite.suite.suite_parameters])
    # By the name that the suite uses: a header's padding is not part of ours.
    padded = {name: cell for name, cell in dataset.padded.items() if json.dumps(cell) in named}
    header = {padded.get(name, name): name for name in dataset.formats}
    on_header = [at for at, one in enumerate(expectations) if ABOUT_HEADER.search(one["type"])]
    suite.run(on_header, pd.DataFrame(columns=list(header)))
    on_rows = {at: one for at, one in enumerate(expectations) if at not in on_header}
    named = json.dumps([[*one["kwargs"].values()] for one in on_rows.values()], sort_keys=True)
    named += json.dumps(suite.suite.suite_parameters)
    values, texts = {}, {}
    for cell, name in header.items():
        if json.dumps(cell)[1:-1] in named:  # perhaps within a row condition
            texts[cell], values[cell] = _read(ingested, name)
    frame = pd.DataFrame(values, index=range(dataset.rows_read), copy=False)
    for at, one in on_rows.items():
        column, changed = one["kwargs"].get("column"), frame.copy(deep=False)
        asked = f"{one['type']} {one['kwargs'] | {'column': ''}}"
        if column in texts and ABOUT_TEXT.search(asked):
            changed[column] = texts[column]
            suite.run([at], changed)
        elif column in texts and ABOUT_DAYS.search(asked) and values[column].dtype.kind == "M":
            changed[column] = values[column].dt.date  # pandas does not compare a time with a day
            suite.run([at], changed.dropna(subset=column))
    suite.run([at for at in on_rows if at not in suite.results], frame)
    return suite.validation("user", [_check(suite.results[at]) for at in range(len(expectations))])


def _read(ingested: "Ingested", name: str) -> tuple["pd.Series", "pd.Series"]:
    """A column as it is written, and as values of the type that pandas would give them."""
    import pandas as pd

    cells, typed = (
        table.select(f"_sf_row, {ident(name)}").order("_sf_row").to_arrow_table()[1].to_pandas()
        for table in (ingested.raw, ingested.typed)
    )
    kind, types = ingested.dataset.formats[name].kind, ingested.raw.types
    if types[name] != "VARCHAR":
        return (typed, typed) if types[name].startswith("DECIMAL") else (cells, cells)
    if all(types[column] == "VARCHAR" for column in ingested.dataset.formats):  # a text file
        cells = cells.mask(cells.isin(BLANKS))
    if kind == "number":
        is_whole = (typed % 1 == 0).all() and typed.abs().max() < 2**53
        is_integer = is_whole and not cells.str.contains(r"\.0+$").any()
        return cells, typed.astype("int64") if is_integer else typed
    if kind == "date":
        return cells, typed
    if cells.dropna().str.lower().isin(["true", "false"]).all():
        return cells, cells.str.lower().map({"true": True, "false": False})
    with suppress(ValueError):
        return cells, pd.to_numeric(cells)
    return cells, cells


def _check(result: Json) -> Check:
    expectation, found = result["expectation_config"], result["result"]
    name, kwargs = expectation["type"], expectation["kwargs"]
    columns = kwargs.get("column_list") or [kwargs[key] for key in COLUMN_KEYS if key in kwargs]
    if raised := raised_in(result):
        measured = f"could not be judged: {raised.removeprefix('Error: ').rstrip('.')}"
    elif "unexpected_count" in found:
        measured = f"{found['unexpected_count']:,} of {found['element_count']:,} rows unexpected"
        if examples := list(dict.fromkeys(map(repr, found.get("partial_unexpected_list", [])))):
            measured += f", such as {', '.join(examples[:3])}"
    else:
        measured = f"observed {found.get('observed_value', bool(result['success']))}"
    limit = ", ".join(f"{key} = {value}" for key, value in kwargs.items() if key not in COLUMN_KEYS)
    measured, limit = (text[:300] + "…" * (len(text) > 300) for text in (measured, limit))
    where = f" on {', '.join(map(repr, columns))}" * bool(columns)
    evidence = f"{name}{f' ({limit})' * bool(limit)} fails{where}: {measured}"
    rule = Rule(name, "expectation", REMEDY, stops=expectation["severity"] == "critical")
    fails = not result["success"]
    return Check(rule, columns, measured, limit or "as named", fails, evidence, expectation)
