"""Whether a version's error on some rows is out of line with its record."""

import numpy as np

from ..bundle.bundle import Record
from ..models.predictor import Predictions
from ..models.rows import Rows
from .paired import LOSS_NAMES, as_figure, guess_losses, losses_on

LEAST_ROWS = 10
SURE = 3.5  # standard errors
JUMP = 1.5
JUMP_IN_TIME = 2.0  # rows further ahead are honestly harder, and seasons move the level
JUMP_WITHOUT_SKILL = 1.1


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
    return (
        f"{LOSS_NAMES[record.loss]} {now:.4g} on {len(rows):,} rows, against {then:.4g} on record"
    )


def _no_skill(record: Record, rows: Rows, predictions: Predictions) -> bool:
    assert rows.y is not None
    if predictions.probabilities is None:
        # Spread, not size: a level that has moved leaves the ranking of the rows right.
        return bool(np.var(rows.y - predictions.values) >= np.var(rows.y))
    guess = guess_losses("log_loss", rows.y, rows.y, predictions.probabilities.shape[1])
    return bool(losses_on(record.loss, rows, predictions).mean() >= guess.mean())
