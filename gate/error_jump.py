"""Whether a version's error on some rows is out of line with its record."""

from dataclasses import dataclass

import numpy as np

from ..models.groups import Groups
from ..models.metrics.paired import LOSS_NAMES, as_figure, guess_losses, losses_on
from ..models.predictor import Predictions, Predictor
from ..models.rows import Floats, Problem, Rows
from ..models.timeline import clock_of
from ..spec.results import Record
from .limits import JUMP, LEAST_ROWS, SURE, TOLERANCE

WILD = 10  # deviations at which a row's loss is capped, so that no single row makes a jump


def error_jump(record: Record, rows: Rows, predictions: Predictions) -> str | None:
    """The figures, where the error is surely higher, and far higher or no better than a guess."""
    if len(rows) < LEAST_ROWS or rows.y is None:
        return None
    losses = losses_on(record.loss, rows, predictions)
    capped = np.average(losses.clip(max=record.mean + WILD * record.deviation), weights=rows.weight)
    if capped - record.mean < SURE * record.deviation * np.sqrt(1 / len(rows) + 1 / record.rows):
        return None
    now = as_figure(record.loss, np.average(losses, weights=rows.weight))
    then, worst = (
        as_figure(record.loss, one) for one in (record.mean, record.worst or record.mean)
    )
    is_far = now > JUMP * worst or (
        now > (1 + TOLERANCE) * worst and _no_skill(record, rows, predictions)
    )
    return (
        _figures(record, now, then, len(rows)) if is_far and _matters(record, now, then) else None
    )


@dataclass(frozen=True)
class Yardstick:
    """A served model, and what its backtest leads one to expect of it."""

    served: Predictor
    record: Record
    tested: tuple[Rows, Predictions]  # the backtest's rows, which give each segment a record
    problem: Problem
    segment_labels: list[str]

    def objection(self, new: Rows) -> str | None:
        """Where and how far its error on the new rows has jumped."""
        clock, predictions = clock_of(new, self.problem), self.served.predict(new)
        order = np.arange(len(new)) if clock is None else np.argsort(clock, kind="stable")
        newest = new.take(order[-max(len(new) // 5, LEAST_ROWS) :])
        if found := error_jump(self.record, new, predictions):
            return f"the rows that are new to it: {found}"
        if found := error_jump(self.record, newest, self.served.predict(newest)):
            return f"the newest rows: {found}"
        return self._in_a_segment(new, predictions)

    def _in_a_segment(self, rows: Rows, predictions: Predictions) -> str | None:
        """One place may honestly boom, so the bar is higher."""
        record, size = self.record, len(self.segment_labels)
        if rows.segment is None or self.tested[0].segment is None:
            return None
        before, after = (Groups.of(one, size) for one in (self.tested[0].segment, rows.segment))
        usual, usual_noise = before.mean_and_error(losses_on(record.loss, *self.tested))
        average, noise = after.mean_and_error(losses_on(record.loss, rows, predictions))
        sure = average - usual > (SURE + 1) * np.hypot(noise, usual_noise)
        for code in np.flatnonzero(sure & (np.minimum(before.rows, after.rows) >= 2 * LEAST_ROWS)):
            now, then = (as_figure(record.loss, means[code]) for means in (average, usual))
            own = rows.segment == code
            is_far = predictions.probabilities is not None or (
                now > JUMP**2 * then and _far_off(rows.outcome[own], predictions.values[own])
            )
            if is_far and now > JUMP * then and _matters(record, now, then):
                figures = _figures(record, now, then, own.sum())
                return f"the new rows of the segment {self.segment_labels[code]!r}: {figures}"
        return None


def is_below_record(then: Record, now: Record, sure: float = 2) -> bool:
    """A smaller rise than a jump. Rows that are harder for the baseline too are no sign of one."""
    if then.loss != now.loss or not (then.mean and then.baseline):
        return False
    noise = np.hypot(*(record.deviation / np.sqrt(record.rows) for record in (then, now)))
    expected = then.mean * max(now.baseline / then.baseline, 1)
    is_sure = now.mean - expected > sure * noise
    return bool(is_sure and as_figure(now.loss, now.mean / expected) > 1 + TOLERANCE)


def _matters(record: Record, now: float, then: float) -> bool:
    """Beside a near-perfect record, any slip would count as a jump."""
    return now - then > TOLERANCE * as_figure(record.loss, record.baseline)


def _far_off(y: Floats, predicted: Floats) -> bool:
    """By half of the prediction's size, or further than the outcomes' own average is."""
    errors = y - predicted
    return bool(np.mean(errors**2) > np.mean(predicted**2) / 4 or errors.var() > JUMP * y.var())


def _figures(record: Record, now: float, then: float, rows: int) -> str:
    return f"{LOSS_NAMES[record.loss]} {now:.4g} on {rows:,} rows, against {then:.4g} on record"


def _no_skill(record: Record, rows: Rows, predictions: Predictions) -> bool:
    if predictions.probabilities is None:
        # Spread, not size: a level that has moved leaves the ranking of the rows right.
        return bool(np.var(rows.outcome - predictions.values) >= np.var(rows.outcome))
    guess = guess_losses("log_loss", rows, rows, predictions.probabilities.shape[1])
    return bool(losses_on(record.loss, rows, predictions).mean() >= guess.mean())
