"""A slow loss of accuracy, which each retrain alone would pass, and the column behind it."""

from dataclasses import replace

import numpy as np

from ..bundle.explain import features_reading
from ..bundle.manifest import Manifest
from ..models.metrics.paired import LOSS_NAMES, Paired, as_figure, losses_on, record_of
from ..models.predictor import Predictor
from ..models.rows import Floats, Rows
from ..spec.config import Loss
from ..spec.results import Record
from ..spec.table import Alert
from .baseline import best_guess
from .champion import ChampionOnNewData
from .error_jump import is_below_record
from .limits import LEAST_ROWS, SURE

COLUMNS, ROWS, SHUFFLES = 8, 3000, 4  # the work that finding the column may take


def best_record(manifest: Manifest) -> Record:
    """Of a version and those before it. A small holdout may have been lucky."""
    records = [one for one in (manifest.best, manifest.record) if one]
    records = [one for one in records if one.loss == manifest.record.loss]
    return min(records, key=lambda one: one.mean + one.deviation / np.sqrt(one.rows))


def find_decay(champion: ChampionOnNewData, old: Rows, tested: Rows, new: Rows) -> Alert | None:
    """`old` are the champion's rows, `tested` those of its holdout, and `new` the others."""
    bundle, best = champion.bundle, best_record(champion.bundle.manifest)
    if min(len(tested), len(new)) < 2 * LEAST_ROWS:
        return None
    guess = best_guess(best.loss, old, new, champion.problem)[1]
    losses = losses_on(best.loss, new, bundle.served.predict(new))
    on_new, own = record_of(Paired(best.loss, guess, losses, new)), bundle.manifest.record
    if on_new.mean <= best.mean or not any(is_below_record(best, now) for now in (on_new, own)):
        return None
    columns = _weakened(champion, tested, new) or bundle.manifest.decaying
    # With no column to show for it, one hard batch is no decay.
    if not (columns or all(is_below_record(best, now, SURE) for now in (on_new, own))):
        return None
    now, then = (as_figure(best.loss, record.mean) for record in (on_new, best))
    cause = "No one column is the cause, so check how the outcome is recorded"
    if columns:
        cause = f"{columns[0]!r} tells less about the outcome than it did, so check its source"
    message = (
        f"The accuracy is decaying: {LOSS_NAMES[best.loss]} {now:.4g} on {len(new):,} new rows, "
        f"against {then:.4g} at its best. {cause}. --accept-data makes this the normal."
    )
    return Alert(kind="decay", columns=columns, message=message)


def _weakened(champion: ChampionOnNewData, tested: Rows, new: Rows) -> list[str]:
    """The column that most clearly misleads the model now, or has ceased to help it."""
    bundle, evidence = champion.bundle, {}
    tested, new = (rows.take(slice(None, None, 1 + len(rows) // ROWS)) for rows in (tested, new))
    loss, readers = bundle.manifest.record.loss, features_reading(bundle.recipe)
    # The new rows differ in their date by nature.
    columns = [name for name in bundle.manifest.importance if name != bundle.manifest.split.arrival]
    for column in columns[:COLUMNS]:
        before = _effect(bundle.holdout_model, tested, readers[column], loss)[0]
        after, overshoot = _effect(bundle.served, new, readers[column], loss)
        noise = np.hypot(_error(before), _error(after))
        evidence[column] = max(
            (before.mean() - after.mean()) / noise, overshoot.mean() / _error(overshoot)
        )
    return [
        name for name in sorted(evidence, key=evidence.__getitem__)[-1:] if evidence[name] > SURE
    ]


def _effect(model: Predictor, rows: Rows, features: list[int], loss: Loss) -> tuple[Floats, Floats]:
    """For each row: the loss that the features save, and how far their effect overshoots."""
    random, shuffled, family = np.random.default_rng(0), [], model.family
    for _ in range(SHUFFLES):
        x = rows.x.copy(order="F")
        x[:, features] = x[:, features][random.permutation(len(x))]
        shuffled.append(model.scores(replace(rows, x=x)))
    scores, blind = model.scores(rows), np.mean(shuffled, axis=0)
    with_them, without = (
        losses_on(loss, rows, model.predictions_from(one, rows)) for one in (scores, blind)
    )
    errors = family.gradient(family.targets(rows.outcome), family.mean(scores), 1.0)
    return without - with_them, (errors * (blind - scores)).sum(axis=1)


def _error(values: Floats) -> float:
    return float(values.std() / np.sqrt(len(values))) + 1e-100
