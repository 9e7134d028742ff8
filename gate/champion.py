"""The champion on the challenger's data: its error on new rows, and its losses for the duel."""

from dataclasses import dataclass, replace
from functools import cached_property

import duckdb
import numpy as np

from ..bundle.bundle import Bundle
from ..data.batch import retype
from ..data.split import Labelled, sampled
from ..features.encoder import scoring_matrix
from ..features.matrix import BATCH_ROWS, matrix_columns, to_rows
from ..features.training_rows import TrainingRows
from ..models.metrics.paired import Paired, losses_on
from ..models.predictor import Predictor
from ..models.rows import Floats, Rows
from ..spec.config import Loss
from ..spec.errors import InputError
from ..spec.table import Target
from ..sql.engine import literal, render
from ..sql.table import Table
from .error_jump import error_jump, segment_jump
from .verdict import Champion

MOST_ROWS = 200_000  # that an error check reads
FAIR_SHARE = 0.5  # of the holdout, and of the champion's rows, that must still be recognised


@dataclass(frozen=True)
class ChampionOnNewData:
    bundle: Bundle
    labelled: Labelled  # the challenger's

    @cached_property
    def _typed(self) -> Table | None:
        """The rows as the champion reads them, if it can, and predicts the same target."""
        ours, theirs = self.bundle.target, self.labelled.dataset.target
        if (ours.column, _labels(ours, True)) != (theirs.column, _labels(theirs, True)):
            return None
        try:
            return retype(self.labelled.raw, self.bundle.recipe.inputs)
        except InputError:
            return None

    @cached_property
    def _seen(self) -> Table:
        return Table.of_arrow(self.labelled.rows.db, "_sf_seen", self.bundle.seen)

    @property
    def _untrained(self) -> str:
        """A condition for the rows that its holdout model was not fitted on."""
        trained = self._seen.where("_sf_trained")
        keys = ("_sf_key", "_sf_print")
        return " and ".join(f"{key} not in (select {key} from {trained})" for key in keys)

    def objection_to_data(self) -> str | None:
        """Why the champion's errors on this data say that something is wrong with the data."""
        if not self._typed:
            return None
        new = self._rows(sampled(self.labelled.rows, MOST_ROWS, "_sf_new"), holdout=False)
        tested = sampled(self.labelled.rows, MOST_ROWS, f"not _sf_new and {self._untrained}")
        old = self._rows(tested, holdout=True)
        new = new.take(_familiar(self.bundle, new))
        order = np.arange(len(new)) if new.time is None else np.argsort(new.time, kind="stable")
        newest, record = new.take(order[-max(len(new) // 5, 30) :]), self.bundle.manifest.record
        on_new, on_old = self.bundle.served.predict(new), self.bundle.holdout_model.predict(old)
        jumped = f"Version {self.bundle.version}'s error has jumped"
        for where, rows, predictions in (
            ("the rows that are new to it", new, on_new),
            ("the newest rows", newest, self.bundle.served.predict(newest)),
            ("the rows that it was tested on", old, on_old),
        ):
            if found := error_jump(record, rows, predictions):
                return f"{jumped} on {where}: {found}."
        labels = self.bundle.recipe.segment_labels
        found = segment_jump(record, (old, on_old), (new, on_new), labels)
        return found and f"{jumped} on the new rows of {found}."

    def duel(self, loss: Loss, rows: TrainingRows, challenger: Floats) -> Champion:
        """`challenger` holds its holdout model's loss on each holdout row."""
        manifest = self.bundle.manifest
        same_recipe = (
            manifest.config.for_training().recipe_digest() == self.labelled.config.recipe_digest()
        )
        same_rows = (
            manifest.dataset.rows_used == self.labelled.dataset.rows_used
            and not self.labelled.rows.count("_sf_new")
        )
        same_data = manifest.dataset.fingerprint == self.labelled.dataset.fingerprint
        champion = Champion(
            self.bundle.version or 0,
            manifest.record,
            None,
            same_data or (same_rows and not same_recipe),
            same_recipe,
            same_clock=bool(
                self.labelled.config.time and self.labelled.config.time == manifest.split.time
            ),
        )
        if not self._typed:
            return champion
        holdout, holdout_model = "_sf_split = 'holdout'", self.bundle.holdout_model
        if self._holdout_model_is_fair(len(rows.holdout)):
            holdout += f" and {self._untrained}"
        elif same_recipe:  # its refit would be the challenger itself
            return replace(
                champion, paired=Paired(loss, challenger, challenger, rows.holdout), refitted=True
            )
        else:
            holdout_model, champion = self._refit_recipe(), replace(champion, refitted=True)
        before, met = np.zeros(len(challenger)), np.zeros(len(challenger), dtype=bool)
        for batch in self._matrix(self.labelled.rows.where(holdout), holdout=True).to_arrow_reader(
            BATCH_ROWS
        ):
            own = to_rows(self.bundle.recipe, batch)
            places = rows.holdout_numbers.searchsorted(batch["_sf_row"].to_numpy())
            before[places], met[places] = losses_on(loss, own, holdout_model.predict(own)), True
        return replace(champion, paired=Paired(loss, before, challenger, rows.holdout).take(met))

    def _holdout_model_is_fair(self, holdout_rows: int) -> bool:
        """Not when few holdout rows are unseen by it, or when its rows return in another guise."""
        unseen = self.labelled.rows.count(f"_sf_split = 'holdout' and {self._untrained}")
        split = self.bundle.manifest.split
        recognised = self.labelled.rows.count("not _sf_new") + self.labelled.rows.count(
            f"_sf_new and _sf_key in (select _sf_key from {self._seen})"
        )
        expected = min(self.bundle.manifest.dataset.rows_used, self.labelled.dataset.rows_used)
        sliding = bool(
            split.time
            and split.time == self.labelled.config.time
            and self.labelled.config.gate.rolling_window
        )
        return unseen >= FAIR_SHARE * holdout_rows and (
            sliding or recognised >= FAIR_SHARE * expected
        )

    def _refit_recipe(self) -> Predictor:
        from ..models.segments.routing import choose_segments
        from ..models.selection.leaderboard import run_leaderboard

        manifest, problem = self.bundle.manifest, self.bundle.problem
        config = manifest.config.for_training().model_copy(
            update={"algorithm": [manifest.algorithm]}
        )
        rows = self.labelled.rows.where("_sf_split = 'train'")
        try:
            training = self._rows(rows, holdout=True, filters=config.filters)
        except duckdb.BinderException:  # a filter's column has gone
            training = self._rows(rows, holdout=True)
        return choose_segments(
            run_leaderboard(training, problem, config), training, problem, config
        ).holdout_model

    def _rows(self, rows: Table, holdout: bool, filters: list[str] | None = None) -> Rows:
        table = self._matrix(rows, holdout, filters).order("_sf_row").to_arrow_table()
        return to_rows(self.bundle.recipe, table)

    def _matrix(
        self, rows: Table, holdout: bool, filters: list[str] | None = None
    ) -> duckdb.DuckDBPyRelation:
        outcome = "labelled._sf_outcome"
        if labels := _labels(self.bundle.target):
            codes = [labels.index(label) for label in _labels(self.labelled.dataset.target)]
            outcome = f"{literal(codes)}[{outcome}::integer + 1]"
        source = render(
            "gate/champion_rows",
            source=self.labelled.rows,
            chosen=rows,
            typed=self._typed,
            outcome=outcome,
            weight=self.labelled.config.weight,
            filters=filters or [],
        )
        columns = ["_sf_row", "_sf_outcome", "_sf_trainable", "(_sf_key // 5)::ubigint as _sf_key"]
        columns += ["_sf_weight"] * bool(self.labelled.config.weight) + matrix_columns(
            self.bundle.recipe
        )
        matrix = scoring_matrix(self.bundle.recipe, Table(rows.db, f"({source})"), holdout)
        return matrix.select(", ".join(columns))


def _labels(target: Target, ordered: bool = False) -> list[str]:
    labels = [label.strip().casefold() for label in target.classes]
    return sorted(labels) if ordered else labels


def _familiar(bundle: Bundle, rows: Rows) -> np.ndarray:
    """A new store or product is no fault of the data, however badly it is predicted."""
    familiar = np.ones(len(rows), dtype=bool)
    for index, feature in enumerate(bundle.recipe.features):
        matters = bundle.manifest.importance.get(feature.column, 1) > 0.01
        if feature.kind == "category" and (matters or feature.column in bundle.recipe.segment_by):
            familiar &= rows.x[:, index] != len(feature.levels)
    return familiar
