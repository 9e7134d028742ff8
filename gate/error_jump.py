"""Whether a version's error on some rows is out of line with its record."""

import numpy as np

from ..models.groups import Groups
from ..models.metrics.paired import LOSS_NAMES, as_figure, guess_losses, losses_on
from ..models.predictor import Predictions
from ..models.rows import Floats, Rows
from ..spec.results import Record

LEAST_ROWS = 10
SURE = 3.5  # standard errors
JUMP = 1.5
JUMP_IN_TIME = 2.0  # rows further ahead are honestly harder, and seasons move the level
JUMP_WITHOUT_SKILL = 1.1
SEGMENT_ROWS = 20
SEGMENT_SURE = 4.5  # there may be thousands of segments
SEGMENT_JUMP, SEGMENT_JUMP_OF_CLASSES = 3.0, 2.0

Predicted = tuple[Rows, Predictions]


def error_jump(record: Record, rows: Rows, predictions: Predictions) -> str | None:
    """The figures, where the error is surely higher, and far higher or no better than a guess."""
    if len(rows) < LEAST_ROWS or rows.y is None:
        return None
    losses = losses_on(record.loss, rows, predictions)
    average = np.average(losses, weights=rows.weight)
    now, then = (as_figure(record.loss, mean) for mean in (average, record.mean))
    noise = np.sqrt(losses.var() / len(losses) + record.deviation**2 / record.rows)
    # Beside a near-perfect record, any slip would count as a jump.
    least = 0.03 * as_figure(record.loss, record.baseline)
    if now - then < least:
        return None
    jump = JUMP if rows.time is None else JUMP_IN_TIME
    sure = average - record.mean > SURE * noise
    # A few wild rows inflate the noise and so hide themselves, but not when they are this many.
    wild = np.count_nonzero(losses > record.mean + 10 * record.deviation)
    sure = sure or wild >= max(5, 0.05 * len(losses))
    no_skill = now > JUMP_WITHOUT_SKILL * then and _no_skill(record, rows, predictions)
    if not (sure and (now > jump * then or no_skill)):
        return None
    return _figures(record, now, then, len(rows))


def segment_jump(
    record: Record, tested: Predicted, new: Predicted, labels: list[str]
) -> str | None:
    """A segment whose new outcomes are beyond what a boom or a slump in one place explains."""
    (old_rows, _), (rows, predictions) = tested, new
    if old_rows.segment is None or rows.segment is None or rows.y is None:
        return None
    before, after = (Groups.of(s, len(labels)) for s in (old_rows.segment, rows.segment))
    usual, usual_noise = before.mean_and_error(losses_on(record.loss, *tested))
    average, noise = after.mean_and_error(losses_on(record.loss, *new))
    sure = average - usual > SEGMENT_SURE * np.hypot(noise, usual_noise)
    least = 0.03 * as_figure(record.loss, record.baseline)
    for code in np.flatnonzero(sure & (np.minimum(before.rows, after.rows) >= SEGMENT_ROWS)):
        now, then = (as_figure(record.loss, means[code]) for means in (average, usual))
        jump = SEGMENT_JUMP_OF_CLASSES if record.loss == "log_loss" else SEGMENT_JUMP
        if now < max(jump * then, then + least):
            continue
        own = rows.segment == code
        if predictions.probabilities is not None or _far_off(rows.y[own], predictions.values[own]):
            return f"the segment {labels[code]!r}: {_figures(record, now, then, own.sum())}"
    return None


def _far_off(y: Floats, predicted: Floats) -> bool:
    """By half of the prediction's size, or further than the outcomes' own average is."""
    errors = y - predicted
    return bool(np.mean(errors**2) > np.mean(predicted**2) / 4 or errors.var() > 1.5 * y.var())


def _figures(record: Record, now: float, then: float, rows: int) -> str:
    return f"{LOSS_NAMES[record.loss]} {now:.4g} on {rows:,} rows, against {then:.4g} on record"


def _no_skill(record: Record, rows: Rows, predictions: Predictions) -> bool:
    assert rows.y is not None
    if predictions.probabilities is None:
        # Spread, not size: a level that has moved leaves the ranking of the rows right.
        return bool(np.var(rows.y - predictions.values) >= np.var(rows.y))
    guess = guess_losses("log_loss", rows, rows, predictions.probabilities.shape[1])
    return bool(losses_on(record.loss, rows, predictions).mean() >= guess.mean())
