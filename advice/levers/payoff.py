"""The user's value and cost of a row, as SQL over its columns and its prediction."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...bundle.bundle import Bundle
from ...bundle.scoring import predicted_columns
from ...data.batch import Batch, retype
from ...data.expressions import type_of
from ...data.formats.inference import learn_formats
from ...data.formats.survey import survey
from ...data.sources.cells import refusing
from ...models.predictor import Predictions
from ...models.rows import Floats
from ...spec.errors import InputError
from ...spec.table import ColumnFormat
from ...sql.engine import ident, render
from ...sql.table import Table
from .formulas import OLD, Formulas

ROUNDING = 1e-12  # a gain below this share of the value is none


@dataclass(frozen=True)
class Outlook:
    """Typed rows, and what is expected of them."""

    typed: pa.Table
    predictions: Predictions


@dataclass(frozen=True)
class Priced:
    """For each row. NaN where an expression gives no finite number."""

    value: Floats
    cost: Floats
    is_allowed: np.ndarray

    def beats(self, other: "Priced") -> np.ndarray:
        return self.gain_over(other) > ROUNDING * np.abs(other.value)

    def gain_over(self, other: "Priced") -> Floats:
        return (self.value - other.value) - (self.cost - other.cost)


class Payoff:
    def __init__(self, batch: Batch, bundle: Bundle, formulas: Formulas, assumed: list[str]):
        self._db, self._bundle = batch.raw.db, bundle
        self._columns = [*formulas.columns, *assumed]
        others = _other_formats(batch.raw, bundle, formulas.columns)
        typed = retype(batch.raw, bundle.recipe.inputs | others)
        undone = "".join(f", 0::bigint as {ident(name)}" for name in assumed)
        self.typed = Table(
            self._db, f"(select *{undone} from {typed})"
        )  # all that is read of a row
        self._booleans = batch.booleans(formulas.columns)
        nothing = _of_no_rows(self.typed, bundle)
        source = self._source(nothing, nothing)
        type_of(source, formulas.value, "--value")
        type_of(source, formulas.cost, "--cost")
        if any(type_of(source, sql, "--allow") != "BOOLEAN" for sql in formulas.conditions):
            raise InputError("--allow must be true or false in each row: price <= old.price.")
        self._query = render("levers/payoff", source=source, formulas=formulas)

    def of(self, after: Outlook, before: Outlook) -> Priced:
        self._source(after, before)
        with refusing("--value and --cost must give a number for each row, and --allow a verdict"):
            found = self._db.sql(self._query).to_arrow_table()
        value, cost, is_allowed = (column.to_numpy() for column in found.columns)
        known = np.isfinite(value) & np.isfinite(cost)
        return Priced(np.where(known, value, np.nan), np.where(known, cost, np.nan), is_allowed)

    def _source(self, after: Outlook, before: Outlook) -> Table:
        old = {OLD + name: values for name, values in self._read(before).items()}
        return Table.of_arrow(self._db, "_sf_after", pa.table(self._read(after) | old))

    def _read(self, outlook: Outlook) -> dict[str, pa.Array]:
        columns = {name: outlook.typed[name] for name in self._columns}
        columns |= {name: columns[name].cast(pa.bool_()) for name in self._booleans}
        return columns | predicted_columns(self._bundle.target, outlook.predictions)


def predicted_names(batch: Batch, bundle: Bundle) -> list[str]:
    return list(predicted_columns(bundle.target, _of_no_rows(batch.typed, bundle).predictions))


def _of_no_rows(typed: Table, bundle: Bundle) -> Outlook:
    nothing = typed.select().limit(0).to_arrow_table()
    return Outlook(nothing, bundle.predictor.predict(bundle.encode(typed.db, nothing)))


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
