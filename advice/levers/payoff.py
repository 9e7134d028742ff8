"""The user's value and cost of a row, as SQL over its columns and its prediction."""

import numpy as np
import pyarrow as pa

from ...bundle.bundle import Bundle
from ...bundle.scoring import predicted_columns
from ...data.batch import retype
from ...data.expressions import columns_read, type_of
from ...data.formats.inference import learn_formats
from ...data.formats.survey import survey
from ...data.sources.parts import column_types, refusing
from ...models.rows import Floats, Rows
from ...spec.errors import InputError
from ...spec.table import ROW, ColumnFormat
from ...sql.engine import Connection, render

PRICED = "_sf_priced"  # a view: `typed`, with the other columns that the expressions read
_AFTER = "_sf_after"


class Payoff:
    def __init__(self, db: Connection, bundle: Bundle, value: str, cost: str | None) -> None:
        self._db, self._bundle = db, bundle
        expressions = {"--value": value, "--cost": cost or "0"}
        nothing = bundle.encode(db, db.sql("from typed limit 0").to_arrow_table())
        ours = self._predicted(nothing)
        self._columns = _columns_read(db, bundle, expressions, list(ours))
        retype(db, bundle.recipe.inputs | _other_formats(db, bundle, self._columns), view=PRICED)
        types = {name.casefold(): kind for name, kind in column_types(db, "raw").items()}
        self._booleans = {n for n in self._columns if types[n.casefold()] == "BOOLEAN"}
        self._register(db.sql(f"from {PRICED} limit 0").to_arrow_table(), nothing)
        for flag, sql in expressions.items():
            type_of(db, sql, _AFTER, flag)
        self._query = render("levers/payoff", source=_AFTER, value=value, cost=cost or "0")

    def of(self, typed: pa.Table, rows: Rows) -> tuple[Floats, Floats]:
        """Each row's value and cost. NaN where an expression gives no finite number."""
        self._register(typed, rows)
        with refusing("--value and --cost must give a number for each row"):
            found = self._db.sql(self._query).to_arrow_table()
        value, cost = (column.to_numpy() for column in found.columns)
        known = np.isfinite(value) & np.isfinite(cost)
        return np.where(known, value, np.nan), np.where(known, cost, np.nan)

    def _register(self, typed: pa.Table, rows: Rows) -> None:
        columns = {name: typed[name] for name in self._columns}
        columns |= {name: columns[name].cast(pa.bool_()) for name in self._booleans}
        self._db.register(_AFTER, pa.table(columns | self._predicted(rows)))

    def _predicted(self, rows: Rows) -> dict[str, pa.Array]:
        return predicted_columns(self._bundle.target, self._bundle.served.predict(rows))


def _columns_read(
    db: Connection, bundle: Bundle, expressions: dict[str, str], ours: list[str]
) -> list[str]:
    """The data's own columns, spelt as in training. Ours hide those of the same name."""
    trained = {name.casefold(): name for name in bundle.manifest.dataset.formats}
    hidden = {ROW, *map(str.casefold, ours)}
    names = [name for name in column_types(db, "raw") if name.casefold() not in hidden]
    known = {*ours, bundle.target.column, *(trained.get(name.casefold(), name) for name in names)}
    read = [
        c for flag, sql in expressions.items() for c in columns_read(db, sql, sorted(known), flag)
    ]
    if bundle.target.column in read and bundle.target.column not in ours:
        raise InputError(
            f"{bundle.target.column!r} is the target, which is unknown after an action. Use what "
            f"the model expects: {', '.join(ours)}."
        )
    return [name for name in dict.fromkeys(read) if name not in ours]


def _other_formats(db: Connection, bundle: Bundle, columns: list[str]) -> dict[str, ColumnFormat]:
    """As in training, but for new columns and for supposed ids, which may well be amounts."""
    trained = bundle.manifest.dataset.formats
    others = [name for name in columns if name not in bundle.recipe.inputs]
    formats = {n: trained[n] for n in others if n in trained and trained[n].kind != "id"}
    wanted = {name.casefold(): name for name in others if name not in formats}
    if names := [name for name in column_types(db, "raw") if name.casefold() in wanted]:
        learnt, _ = learn_formats(survey(db, "raw", {}, names), False, stored={}, needed=names)
        formats |= {wanted[name.casefold()]: format for name, format in learnt.items()}
    return formats
