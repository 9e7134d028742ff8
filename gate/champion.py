"""The champion on the challenger's data: the rows as it reads them, and its losses in the duel."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter, itemgetter
from typing import NamedTuple, Self

import duckdb
import numpy as np

from ..bundle.bundle import Bundle
from ..bundle.events import event_sources
from ..data.batch import retype
from ..data.events.columns import beside, derive
from ..data.events.feed import as_stored, open_feed
from ..data.revisions import FAULTY, written_outcome
from ..data.split import Labelled, sampled
from ..features.encoder import scoring_matrix
from ..features.matrix import BATCH_ROWS, matrix_columns, problem_of, to_rows
from ..features.training_rows import Tested, coded_parts, in_parts
from ..models.family import Gamma, Tweedie
from ..models.folds import part_limit
from ..models.metrics.paired import Contrast, Paired, losses_on
from ..models.parts import Parts
from ..models.predictor import Predictor
from ..models.rows import Problem, Rows
from ..models.segments.refit import Selection
from ..spec.config import Loss
from ..spec.errors import InputError
from ..spec.table import Target
from ..sql.engine import literal, render
from ..sql.table import Table
from .limits import MOST, TOLERANCE
from .verdict import Champion


class Sample(NamedTuple):
    rows: Rows
    prints: np.ndarray

    def take(self, chosen: np.ndarray) -> Self:
        return type(self)(self.rows.take(chosen), self.prints[chosen])


@dataclass(frozen=True)
class ChampionOnNewData:
    bundle: Bundle
    labelled: Labelled  # the challenger's

    @cached_property
    def typed(self) -> Table | None:
        """The rows as the champion reads them, if it can, and predicts the same target."""
        ours, theirs = self.bundle.target, self.labelled.dataset.target
        if (ours.column, sorted(_labels(ours))) != (theirs.column, sorted(_labels(theirs))):
            return None
        try:
            typed = retype(self.labelled.raw, self.bundle.recipe.own_inputs)
            return self._with_events(typed) if self.bundle.recipe.events else typed
        except InputError:
            return None

    def _with_events(self, typed: Table) -> Table:
        """By its own summaries, from this run's events, or else from those that it reads."""
        db, recipe, name = typed.db, self.bundle.recipe, f"_sf_version_{self.bundle.version}"
        if Table(db, "duckdb_tables").count(f"table_name = '{name}'"):  # by an earlier step
            return Table(db, name)
        feeds, sources = self.labelled.feeds, event_sources(self.bundle, {})
        cells = {
            t.name: feeds[t.name].raw if t.name in feeds else open_feed(db, t, sources[t.name])
            for t in recipe.events
        }
        events = {table.name: as_stored(cells[table.name], table) for table in recipe.events}
        added = derive(typed, str(recipe.time), recipe.events, events, name)
        return typed.create("table", name, beside(typed, added))

    @cached_property
    def problem(self) -> Problem:
        """With the date along which the rows arrive now, which it may not have known."""
        recipe = self.bundle.recipe
        arrival = None if recipe.time else self.labelled.arrival
        return problem_of(
            recipe.model_copy(update={"arrival": arrival}),
            self.bundle.target,
            self.bundle.manifest.config.seed,
        )

    @cached_property
    def _seen(self) -> Table:
        return self.bundle.seen.table(self.labelled.rows.db)

    @property
    def untrained(self) -> str:
        """A condition for the rows that its holdout model was not fitted on."""
        trained = self._seen.where("_sf_trained")
        keys = ("_sf_key", "_sf_print")
        return " and ".join(f"{key} not in (select {key} from {trained})" for key in keys)

    @property
    def unchanged(self) -> str:
        """A condition for its rows that have kept their outcome. Format 1 kept no outcomes."""
        if not self.bundle.seen.has_outcomes:
            return "not _sf_new"
        written = written_outcome(self.labelled.dataset.target)
        return (
            f"hash(_sf_print, {written}) in (select hash(_sf_print, _sf_written) from {self._seen})"
        )

    @property
    def returned(self) -> str:
        """A condition for the rows that it left out for a change that has since been undone."""
        if not self.bundle.revisions:
            return "false"
        stored = Table.of_arrow(self.labelled.rows.db, "_sf_its_revisions", self.bundle.revisions)
        left_out = stored.where(f"_sf_change != {FAULTY} and _sf_scale is null")
        written = written_outcome(self.labelled.dataset.target)
        return (
            f"hash(_sf_print, {written}) in (select hash(_sf_print, _sf_written) from {left_out})"
        )

    @cached_property
    def rewritten(self) -> float:
        """The share of its rows in this data whose outcome is another now."""
        old = self.labelled.rows.count("not _sf_new")
        return 1 - self.labelled.rows.count(self.unchanged) / old if old else 0

    def read(self, condition: str, limit: int | None = None, holdout: bool = False) -> Sample:
        """As its served model reads the rows, or else its holdout model."""
        rows = self.labelled.rows
        chosen = sampled(rows, limit, condition) if limit else rows.where(condition)
        table = self._filtered_matrix(chosen, holdout).select().order("_sf_row").to_arrow_table()
        return Sample(to_rows(self.bundle.recipe, table), table["_sf_print"].to_numpy())

    def refitted(self, rows: Rows, parts: Parts[Rows] | None = None) -> Selection:
        """Its recipe and its algorithm, on other rows. `parts` hold all, if these are a sample."""
        from ..models.segments.routing import choose_segments
        from ..models.selection.leaderboard import run_leaderboard

        manifest, problem = self.bundle.manifest, self.problem
        config = manifest.config.for_training().model_copy(
            update={"algorithm": [manifest.algorithm]}
        )
        has_zeros = any((part.outcome <= 0).any() for part in parts or [rows])
        if isinstance(problem.family, Gamma) and has_zeros:  # it knows none
            problem = replace(problem, distribution=Tweedie())
        board = run_leaderboard(rows, problem, config)
        return choose_segments(board, rows, problem, config, parts=parts)

    def duel(self, loss: Loss, tested: Parts[Tested], among: str = "true") -> Champion:
        """`tested` is the holdout, by the challenger's holdout model."""
        manifest, labelled = self.bundle.manifest, self.labelled
        same_recipe = (
            manifest.config.for_training().recipe_digest() == labelled.config.recipe_digest()
        )
        same_rows = (
            manifest.dataset.rows_used == labelled.dataset.rows_used
            and not labelled.rows.count("_sf_new")
        )
        same_data = manifest.dataset.fingerprint == labelled.dataset.fingerprint
        champion = Champion(
            self.bundle.version or 0,
            manifest.record,
            None,
            same_data or (same_rows and not same_recipe and not self.rewritten),
            same_recipe,
        )
        if not self.typed:
            return champion
        champion = replace(champion, rewritten=self.rewritten > TOLERANCE)
        holdout, model = f"_sf_split = 'holdout' and {among}", self.bundle.holdout_model
        if self._holdout_model_is_fair(sum(len(part.rows) for part in tested)):
            holdout += f" and {self.untrained}"
        elif same_recipe:  # its refit would be the challenger itself
            itself = tested.map(partial(_against_itself, loss))
            return replace(champion, contrast=Contrast.of(itself), refitted=True)
        else:
            model, champion = self._refitted_on_training(), replace(champion, refitted=True)
        tables = in_parts(self._matrix(labelled.rows.where(holdout), True, []), len(tested))
        found = tested.kept(partial(self._paired, loss, model), tables)
        if not any(len(is_new) for _, is_new in found):
            return champion
        contrast = Contrast.of(found.map(itemgetter(0)))
        # A champion that took the date for any column has hindsight on the old rows.
        has_new = any(is_new.any() for _, is_new in found)
        has_hindsight = labelled.arrival != self.bundle.recipe.arrival and has_new
        if has_hindsight and contrast.compare().low > 0:
            contrast = Contrast.of(found.map(lambda part: part[0].take(part[1])))
        return replace(champion, contrast=contrast)

    def _paired(
        self, loss: Loss, model: Predictor, tested: Tested, matrix: Table
    ) -> tuple[Paired, np.ndarray]:
        """On those of the `tested` rows that are in its `matrix`; and which of them are new."""
        before, met, is_new = (np.zeros(len(tested.rows), kind) for kind in (float, bool, bool))
        for batch in matrix.select().to_arrow_reader(BATCH_ROWS):
            own = to_rows(self.bundle.recipe, batch)
            places = tested.numbers.searchsorted(batch["_sf_row"].to_numpy())
            assert np.array_equal(tested.numbers[places], batch["_sf_row"]), "dealt differently"
            before[places], met[places] = losses_on(loss, own, model.predict(own)), True
            is_new[places] = batch["_sf_new"].to_numpy(zero_copy_only=False)
        return replace(_against_itself(loss, tested), before=before).take(met), is_new[met]

    def _refitted_on_training(self) -> Predictor:
        training = self.labelled.rows.where("_sf_split = 'train'")
        matrix, limit = self._filtered_matrix(training, True), part_limit(self.problem)
        some, parts = coded_parts(matrix, self.bundle.recipe, training.count(), limit)
        return self.refitted(some.training, parts.map(attrgetter("training"))).holdout_model

    def _holdout_model_is_fair(self, holdout_rows: int) -> bool:
        """Not when few holdout rows are unseen by it, or when its rows return in another guise."""
        rows, config = self.labelled.rows, self.labelled.config
        unseen = rows.count(f"_sf_split = 'holdout' and {self.untrained}")
        recognised = rows.count(f"not _sf_new or _sf_key in (select _sf_key from {self._seen})")
        sliding = config.gate.rolling_window and config.time
        return unseen >= MOST * holdout_rows and (
            (bool(sliding) and config.time == self.bundle.manifest.split.time)
            or recognised >= MOST * min(len(self.bundle.seen), rows.count())
        )

    def _filtered_matrix(self, rows: Table, holdout: bool) -> Table:
        matrix = self._matrix(rows, holdout, self.bundle.manifest.config.for_training().filters)
        try:
            matrix.select()
        except duckdb.BinderException:  # a filter's column has gone
            return self._matrix(rows, holdout, [])
        return matrix

    def _matrix(self, rows: Table, holdout: bool, filters: list[str]) -> Table:
        outcome = "labelled._sf_outcome"
        if labels := _labels(self.bundle.target):
            codes = [labels.index(label) for label in _labels(self.labelled.dataset.target)]
            outcome = f"{literal(codes)}[{outcome}::integer + 1]"
        source = render(
            "gate/champion_rows",
            source=self.labelled.rows,
            chosen=rows,
            typed=self.typed,
            outcome=outcome,
            weight=self.labelled.config.weight,
            filters=filters,
        )
        columns = ["_sf_row", "_sf_print", "_sf_split", "_sf_new", "_sf_outcome", "_sf_trainable"]
        columns += ["(_sf_key // 5)::ubigint as _sf_key", *matrix_columns(self.bundle.recipe)]
        columns += ["_sf_weight"] * bool(self.labelled.config.weight)
        learnt_from = f"not ({self.untrained})" if holdout else "not _sf_new"
        matrix = scoring_matrix(
            self.bundle.recipe, Table(rows.db, f"({source})"), holdout, learnt_from
        )
        return Table(rows.db, f"(select {', '.join(columns)} from {matrix})")


def _against_itself(loss: Loss, tested: Tested) -> Paired:
    losses = losses_on(loss, tested.rows, tested.predictions)
    return Paired(loss, losses, losses, tested.rows)


def _labels(target: Target) -> list[str]:
    return [label.strip().casefold() for label in target.classes]
