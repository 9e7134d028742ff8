"""The user's value and cost of a row, as SQL over its columns and its prediction."""

import numpy as np
import pyarrow as pa

from ...bundle.bundle import Bundle
from ...bundle.scoring import predicted_columns
from ...data.batch import Batch, retype
from ...data.expressions import columns_read, type_of
from ...data.formats.inference import learn_formats
from ...data.formats.survey import survey
from ...data.sources.cells import refusing
from ...models.rows import Floats, Rows
from ...spec.errors import InputError
from ...spec.table import ROW, ColumnFormat
from ...sql.engine import render
from ...sql.table import Table


class Payoff:
    def __init__(self, batch: Batch, bundle: Bundle, value: str, cost: str | None) -> None:
        self._db, self._bundle = batch.raw.db, bundle
        expressions = {"--value": value, "--cost": cost or "0"}
        nothing = bundle.encode(self._db, batch.typed.select().limit(0).to_arrow_table())
        ours = self._predicted(nothing)
        self._columns = _columns_read(batch.raw, bundle, expressions, list(ours))
        others = _other_formats(batch.raw, bundle, self._columns)
        self.typed = retype(batch.raw, bundle.recipe.inputs | others)  # all that is read of a row
        types = {name.casefold(): kind for name, kind in batch.raw.types.items()}
        self._booleans = {n for n in self._columns if types[n.casefold()] == "BOOLEAN"}
        after = self._after(self.typed.select().limit(0).to_arrow_table(), nothing)
        for flag, sql in expressions.items():
            type_of(after, sql, flag)
        self._query = render("levers/payoff", source=after, value=value, cost=cost or "0")

    def of(self, typed: pa.Table, rows: Rows) -> tuple[Floats, Floats]:
        """Each row's value and cost. NaN where an expression gives no finite number."""
        self._after(typed, rows)
        with refusing("--value and --cost must give a number for each row"):
            found = self._db.sql(self._query).to_arrow_table()
        value, cost = (column.to_numpy() for column in found.columns)
        known = np.isfinite(value) & np.isfinite(cost)
        return np.where(known, value, np.nan), np.where(known, cost, np.nan)

    def _after(self, typed: pa.Table, rows: Rows) -> Table:
        columns = {name: typed[name] for name in self._columns}
        columns |= {name: columns[name].cast(pa.bool_()) for name in self._booleans}
        return Table.of_arrow(self._db, "_sf_after", pa.table(columns | self._predicted(rows)))

    def _predicted(self, rows: Rows) -> dict[str, pa.Array]:
        return predicted_columns(self._bundle.target, self._bundle.predictor.predict(rows))


def _columns_read(
    raw: Table, bundle: Bundle, expressions: dict[str, str], ours: list[str]
) -> list[str]:
    """The data's own columns, spelt as in training. Ours hide those of the same name."""
    trained = {name.casefold(): name for name in bundle.manifest.dataset.formats}
    hidden = {ROW, *map(str.casefold, ours)}
    names = [name for name in raw.types if name.casefold() not in hidden]
    known = {*ours, bundle.target.column, *(trained.get(name.casefold(), name) for name in names)}
    read = [
        c
        for flag, sql in expressions.items()
        for c in columns_read(raw.db, sql, sorted(known), flag)
    ]
    if bundle.target.column in read and bundle.target.column not in ours:
        raise InputError(
            f"{bundle.target.column!r} is the target, which is unknown after an action. Use what "
            f"the model expects: {', '.join(ours)}."
        )
    return [name for name in dict.fromkeys(read) if name not in ours]


def _other_formats(raw: Table, bundle: Bundle, columns: list[str]) -> dict[str, ColumnFormat]:
    """As in training, but for new columns and for supposed ids, which may well be amounts."""
    trained = bundle.manifest.dataset.formats
    others = [name for name in columns if name not in bundle.recipe.inputs]
    formats = {n: trained[n] for n in others if n in trained and trained[n].kind != "id"}
    wanted = {name.casefold(): name for name in others if name not in formats}
    if names := [name for name in raw.types if name.casefold() in wanted]:
        learnt, _ = learn_formats(survey(raw, {}, names), False, stored={}, needed=names)
        formats |= {wanted[name.casefold()]: format for name, format in learnt.items()}
    return formats
