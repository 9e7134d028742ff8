"""What the new rows are: ordinary, a bad batch, the proof of a bad champion, or a changed world.

The champion's served model has never seen them, so its error on them is a true test. Rows that
fail it are suspects, and the next batch decides about them.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from ..bundle.bundle import Bundle
from ..data.revisions import FAULTY, revised, revision
from ..data.split import Labelled
from ..models.metrics.paired import losses_on
from ..models.timeline import clock_of
from ..spec.results import Change, Record
from ..spec.table import Alert
from .champion import ChampionOnNewData, Sample
from .change import LARGEST, NOTABLE, Lesson, Levels, is_only_level, learn_change, measured_on
from .decay import best_record, find_decay
from .error_jump import Yardstick, error_jump
from .inputs import Guard, broken_input
from .limits import LEAST_ROWS, SURE, TOLERANCE
from .second_opinion import second_opinion
from .suspects import Batches, Suspects

MOST_ROWS = 100_000  # that a check reads


@dataclass(frozen=True)
class Review:
    objection: str | None = None  # why the run must stop
    suspects: Suspects | None = None  # for the next run
    revisions: list[pa.Table] = field(default_factory=list)
    change: Change | None = None
    alerts: list[Alert] = field(default_factory=list)
    best: Record | None = None  # of the earlier versions, unless their records count no more
    is_champion_at_fault: bool = False
    has_moved: bool = False  # the level has left the champion behind

    @property
    def decaying(self) -> list[str]:
        return [name for alert in self.alerts if alert.kind == "decay" for name in alert.columns]


def review_new_rows(
    labelled: Labelled, bundle: Bundle, suspects: Suspects | None, guard: Guard
) -> Review:
    champion = ChampionOnNewData(bundle, labelled)
    if not champion.typed:
        return Review()
    tested = champion.read(f"not _sf_new and {champion.untrained}", MOST_ROWS, holdout=True).rows
    record, labels = bundle.manifest.record, bundle.recipe.segment_labels
    on_tested = tested, bundle.holdout_model.predict(tested)
    yardstick = Yardstick(bundle.served, record, on_tested, champion.problem, labels)
    batches = Batches.of(champion, suspects, MOST_ROWS)
    review = Review(best=best_record(bundle.manifest))
    jumped = f"Version {bundle.version}'s error has jumped on"
    on_old, on_new = error_jump(record, *on_tested), batches.objection(yardstick)
    if on_old or on_new:
        # Without the old outcomes, a mended history cannot be told from a spoilt one.
        is_blind = on_old and not bundle.seen.has_outcomes
        fresh = None if is_blind else second_opinion(champion)
        if on_old and (not fresh or error_jump(fresh.record, tested, fresh.served.predict(tested))):
            return Review(f"{jumped} the rows that it was tested on: {on_old}.")
        if fresh and (on_old or not batches.objection(fresh)):
            message = (
                f"Version {bundle.version} misses its record on this data, but its recipe, fitted "
                "and tested afresh on the old rows, finds nothing wrong. The data is accepted."
            )
            yardstick, review = fresh, replace(review, is_champion_at_fault=True)
            review.alerts.append(Alert(kind="drift", columns=[], message=message))
    old = champion.read(f"not _sf_new and not {batches.is_suspect}", MOST_ROWS // 5).rows
    levels = Levels.of(yardstick.served, old)
    review = _settled(champion, yardstick, levels, batches, review)
    if review.change and (fault := broken_input(champion, batches, guard)):
        review = Review(f"the rows that are new to it: {fault}", batches.as_suspects(1))
    if review.objection:
        return replace(review, objection=f"{jumped} {review.objection}.")
    if review.best and not (review.revisions or review.has_moved):
        decay = find_decay(champion, old, tested, batches.new.rows)
        return replace(review, alerts=[*review.alerts, *filter(None, [decay])])
    return review


def with_findings(split: Labelled, bundle: Bundle, accept_data: bool) -> Labelled:
    """The rows with their arrival date and the champion's revisions, and without strays."""
    target = split.dataset.target
    split = replace(split, arrival=_arrival(split, bundle))
    stored = bundle.revisions if bundle.target.column == target.column else None
    if accept_data and stored:
        stored = stored.filter(stored["_sf_change"].to_numpy() != FAULTY)
    labelled = revised(split, stored)
    if accept_data or target.classes:
        return labelled
    unchanged = ChampionOnNewData(bundle, labelled).unchanged
    found = labelled.rows.run("gate/strays", unchanged=unchanged, most=LEAST_ROWS // 2)
    strays = found.fetchnumpy()["_sf_print"]
    return with_revisions(labelled, split, [_left_out(labelled, strays)] if len(strays) else [])


def with_revisions(labelled: Labelled, split: Labelled, more: list[pa.Table]) -> Labelled:
    """`labelled` has been revised from `split`."""
    if not more:
        return labelled
    every = pa.concat_tables([*filter(None, [labelled.revisions]), *more])
    return revised(replace(split, arrival=labelled.arrival), every)


def _arrival(labelled: Labelled, bundle: Bundle) -> str | None:
    """A date is taken for the clock once new rows have come later in it than the old ones."""
    column = None if labelled.config.time else labelled.split.arrival
    if not column or column == bundle.recipe.arrival:
        return column
    found = labelled.rows.run("gate/come_later", column=column, least_rows=LEAST_ROWS)
    return column if found.fetchall()[0][0] else None


def _settled(
    champion: ChampionOnNewData,
    yardstick: Yardstick,
    levels: Levels,
    batches: Batches,
    review: Review,
) -> Review:
    latest, objection = batches.latest, batches.objection(yardstick)
    jump, has_moved = yardstick.objection(latest.rows), levels.has_moved(latest.rows)
    size = levels.overall(latest.rows)[0]
    # Along a clock, the model follows a level that moves without a jump.
    is_followed = not objection and clock_of(latest.rows, champion.problem) is not None
    if is_followed:
        review = replace(review, change=_followed(champion, levels, batches))
    elif (jump or has_moved) and champion.rewritten <= TOLERANCE:
        if first := batches.first:
            if lesson := learn_change(champion, yardstick, levels, first.rows, latest.rows):
                return _changed(champion, yardstick, levels, batches, lesson)
        elif _has_moved_on(champion, levels, batches):
            return Review(change=_change(champion, size, len(latest.prints), "follows it"))
    if objection:
        bad = [one for one in batches.earlier if _is_worse(yardstick, one, latest)]
        prints = np.concatenate([latest.prints[:0], *(one.prints for one in bad)])
        rest = batches.new.take(~np.isin(batches.new.prints, prints))
        if jump or not bad or yardstick.objection(rest.rows):
            return Review(jump or objection, batches.as_suspects(size))
        review = replace(review, revisions=[_left_out(champion.labelled, batches.whole(bad))])
    suspects = batches.as_suspects(size, alone=True) if has_moved and not review.change else None
    return replace(review, suspects=suspects, has_moved=has_moved)


def _is_worse(yardstick: Yardstick, batch: Sample, latest: Sample) -> bool:
    """A latest batch that is too small to show a jump does not show that the jump is over."""
    then, now = (
        losses_on(yardstick.record.loss, one.rows, yardstick.served.predict(one.rows))
        for one in (batch, latest)
    )
    noise = np.hypot(*(one.std() / np.sqrt(len(one)) for one in (then, now)))
    return bool(yardstick.objection(batch.rows) and then.mean() - now.mean() > 2 * noise)


def _followed(champion: ChampionOnNewData, levels: Levels, batches: Batches) -> Change | None:
    """The champion may have learnt the suspects' level since, so they are the measure."""
    if not (batches.suspects and batches.earlier):
        return None
    first, later = (levels.overall(one.rows)[0] for one in (batches.earlier[-1], batches.latest))
    learnt = champion.labelled.rows.count(f"{batches.is_suspect} and {champion.unchanged}")
    seen = batches.suspects.size
    if learnt < (1 - TOLERANCE) * len(batches.suspects.prints):  # they may have been mended
        seen = first if levels.has_moved(batches.earlier[-1].rows) else 1
    size = seen * later / first if first else 1
    if abs(size - seen) > abs(size - 1) or min(abs(size - 1), abs(seen - 1)) < NOTABLE:
        return None
    return _change(champion, seen, len(batches.earlier[-1].prints), "follows it")


def _has_moved_on(champion: ChampionOnNewData, levels: Levels, batches: Batches) -> bool:
    """Where each file holds only its own batch, the level of the last one is all that is left."""
    if not batches.suspects or champion.labelled.rows.count(f"not _sf_new or {batches.is_suspect}"):
        return False
    size, seen = levels.overall(batches.latest.rows)[0], batches.suspects.size
    is_near = abs(size - seen) < abs(size - 1) / 2
    return is_near and levels.has_moved(batches.latest.rows) and 1 / LARGEST < size < LARGEST


def _changed(
    champion: ChampionOnNewData,
    yardstick: Yardstick,
    levels: Levels,
    batches: Batches,
    lesson: Lesson,
) -> Review:
    labelled, target, rows = champion.labelled, champion.bundle.target, champion.read("true")
    size, error = levels.overall(batches.latest.rows)
    found_at = [(one, *levels.overall(one.rows)) for one in batches.earlier]
    apart = [found for found in found_at if abs(found[1] - size) > SURE * np.hypot(found[2], error)]
    shows = np.setdiff1d(batches.prints, batches.whole([one for one, *_ in apart]))
    shown = batches.everything.take(np.isin(batches.everything.prints, shows)).rows
    lesson, is_shown = (
        measured_on(lesson, levels, shown, not target.classes),
        np.isin(rows.prints, shows),
    )
    scales = np.where(is_shown, 1, lesson.scale_of(rows.rows))
    for batch, own, _ in apart:  # on the way to the new level, or with a fault of its own
        is_sound = is_only_level(yardstick, batch.rows, yardstick.served.predict(batch.rows))
        factor = (1 if target.classes else 1 / own) if is_sound and own else np.nan
        scales[np.isin(rows.prints, batches.whole([batch]))] *= factor
    earlier = labelled.revisions["_sf_change"].to_numpy().max() if labelled.revisions else FAULTY
    found = revision(labelled, _scales(rows.prints, scales, is_shown), int(earlier) + 1)
    how = "learns from these rows alone, as the old ones would mislead it"
    if lesson.scales is not None:
        how = "follows it" if target.classes else "has the older outcomes restated at that level"
    if lesson.feature is not None and lesson.scales is not None:
        feature, most = champion.problem.features[lesson.feature], abs(lesson.scales - 1).argmax()
        level = [*feature.levels, "new", "blank"][most]
        how += f", for each {feature.name!r}: {lesson.scales[most]:.3g} times for {level!r}"
    change = _change(champion, levels.overall(shown)[0], len(shows), how)
    return Review(revisions=[found], change=change, has_moved=True)


def _change(champion: ChampionOnNewData, factor: float, rows: int, how: str) -> Change:
    target = champion.bundle.target
    subject = repr(target.column)
    if target.classes:
        subject = f"the share of {target.classes[-1]!r} in {subject}"
    message = (
        f"A later batch has borne out a real change: in {rows:,} rows, {subject} is "
        f"{factor:.3g} times what was expected ({factor - 1:+.1%}). The model {how}."
    )
    return Change(factor=factor, rows=rows, message=message)


def _left_out(labelled: Labelled, prints: np.ndarray) -> pa.Table:
    nothing = np.full(len(prints), np.nan)
    return revision(labelled, _scales(prints, nothing, np.zeros(len(prints), bool)), FAULTY)


def _scales(prints: np.ndarray, scales: np.ndarray, shows: np.ndarray) -> pa.Table:
    scale = pa.array(scales, mask=np.isnan(scales))
    return pa.table({"_sf_print": prints, "_sf_scale": scale, "_sf_shows": shows})
