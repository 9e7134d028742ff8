"""The SQL that turns a column of any type into the values that its format describes."""

import re
from collections.abc import Collection
from functools import partial

from ...spec.spelling import ordinary
from ...spec.table import ColumnFormat, Target
from ...sql.engine import ident, literal, macro, render
from ...sql.table import Table
from ..limits import MAX_OUTCOME

_EXACT_NUMBERS = "U?(?:TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DOUBLE"
_NUMBERS = rf"{_EXACT_NUMBERS}|FLOAT|DECIMAL\(.*\)"
_ZONED = "TIMESTAMP WITH TIME ZONE"
_SQL_TYPES = {"number": "double", "date": "timestamp"}
_cells = partial(macro, "reading/cells")


def is_number_type(sql_type: str) -> bool:
    return bool(re.fullmatch(_NUMBERS, sql_type))


def is_date_type(sql_type: str) -> bool:
    return bool(re.fullmatch(r"DATE|TIMESTAMP[\w ]*", sql_type))


def typed_sql(column_sql: str, format: ColumnFormat) -> str:
    """One expression for a column whose type is not known yet: text, or already typed."""
    # Each of these stands for the types that are read as it is.
    families = {"DECIMAL(18,3)": _NUMBERS, "BOOLEAN": "BOOLEAN", _ZONED: _ZONED}
    families["TIMESTAMP"] = "DATE|TIMESTAMP.*"
    as_text = value_sql(f"{column_sql}::varchar", "VARCHAR", format)
    branches = [
        f"when regexp_full_match(typeof({column_sql}), {literal(pattern)}) then {value}"
        for sql_type, pattern in families.items()
        if (value := value_sql(column_sql, sql_type, format)) != as_text
    ]
    return f"case {' '.join(branches)} else {as_text} end"


def value_sql(column: str, sql_type: str, format: ColumnFormat) -> str:
    """The typed value of a column of `sql_type`."""
    if format.kind == "number":
        value = _number(column, sql_type, format)
    elif format.kind == "date":
        value = _date(column, sql_type, format)
    else:
        value = _cells("label", text_sql(column, sql_type, format.is_narrowed), format)
    return unless_missing(value, column, sql_type, format.missing)


def unless_missing(value: str, column: str, sql_type: str, missing: list[str]) -> str:
    return f"if({missing_sql(column, sql_type, missing)}, null, {value})" if missing else value


def text_sql(column: str, sql_type: str, narrows: bool = True) -> str:
    """The cell as trimmed text, which is the same for 7 and 7.0."""
    if sql_type == _ZONED:
        column = f"timezone('UTC', try_cast({column} as timestamptz))"
    if is_date_type(sql_type):
        return f"replace({column}::varchar, ' 00:00:00', '')"
    if is_number_type(sql_type):
        return f"nullif(regexp_replace({column}::varchar, '\\.0+$', ''), 'nan')"
    return _cells("trimmed", f"{column}::varchar", narrows)


def missing_sql(column: str, sql_type: str, missing: list[str]) -> str:
    """Whether the cell is one of the configured blanks: -200 is also -200.0 and -200,0."""
    text, missing = text_sql(column, sql_type), list(map(ordinary, missing))
    number = f"try_cast(replace({text}, ',', '.') as double)"
    numbers = [float(value) for value in missing if re.fullmatch(r"-?\d+(\.\d+)?", value)]
    return f"({text} in {literal(missing)} or {number} in {literal(numbers)}::double[]) is true"


def typed_query(
    source: Table,
    types: dict[str, str],
    formats: dict[str, ColumnFormat],
    plain: Collection[str] = (),
    target: Target | None = None,
    found_as: dict[str, str] | None = None,
) -> str:
    """The `formats` columns of `source`, of which `plain` are known to need a bare cast at most.

    Rows to score come with `found_as`, each column's name in `source`, and get a warning.
    """
    values, checked = {}, {}
    for name, format in formats.items():
        own_name = found_as[name] if found_as else name
        column, sql_type = f"{source}.{ident(own_name)}", types[own_name]
        bare = f"{column}::{_SQL_TYPES.get(format.kind, 'varchar')}"
        values[name] = bare if name in plain else value_sql(column, sql_type, format)
        is_feature = not target or name != target.column
        if found_as and is_feature and format.kind in _SQL_TYPES:
            checked[name] = _unread(column, sql_type, format)
    return render(
        "reading/typed",
        source=source,
        values=values,
        checked={name: cell for name, cell in checked.items() if cell},
        warns=found_as is not None,
        target=target,
        max_outcome=MAX_OUTCOME,
    )


def _unread(column: str, sql_type: str, format: ColumnFormat) -> str | None:
    """The text to show where the value is blank, unless every cell of this type can be read."""
    if format.kind == "number" and is_number_type(sql_type):
        return None if "INT" in sql_type else f"if(isinf({column}), {column}::varchar, null)"
    return unless_missing(text_sql(column, sql_type), column, sql_type, format.missing)


def _number(column: str, sql_type: str, format: ColumnFormat) -> str:
    if sql_type == "BOOLEAN" or re.fullmatch(_EXACT_NUMBERS, sql_type):
        return _cells("finite", f"try_cast({column} as double)")
    text = f"{column}::varchar"
    if is_number_type(sql_type):
        # By way of its text, a 32-bit 0.1 is the 0.1 of a CSV file and not 0.10000000149.
        return _cells("finite", f"try_cast({text} as double)")
    return _cells("number", text, format.decimal, format.counts_percent, format.duration)


def _date(column: str, sql_type: str, format: ColumnFormat) -> str:
    if sql_type == _ZONED:
        local = f"timezone({literal(format.zone)}, try_cast({column} as timestamptz))"
        moment = _cells("finite", local)
        return _cells("local_day", moment) if format.is_days else moment
    if is_date_type(sql_type):
        return _cells("finite", f"try_cast({column} as timestamp)")
    text = text_sql(column, sql_type)
    text = _cells("as_utc", text) if format.is_days else text
    return _cells("date", text, format.date_patterns, format.date_words, format.zone)
