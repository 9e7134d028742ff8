"""What `check` and `train` tell a person."""

from collections.abc import Mapping, Sequence

from ..models.algorithms import BLEND
from ..reports.findings import (
    against_guessing,
    cautions,
    family_text,
    gains,
    multiplies,
    newcomers_text,
)
from ..reports.forecast_wording import inferred
from ..spec.results import CheckResult, LeaderboardRow, Segment, TrainResult
from .forecast_summary import show_forecast
from .terminal import Share, say, show_alerts, table

SHOWN_SEGMENTS = 12
SHOWN_STRENGTHS = 8
SHOWN_DRIVERS = 3
LEAST_OF_CLASS = 5
_FIGURES = {
    "regression": ("r2", "rmse", "mae"),
    "binary": ("f1", "auc", "log_loss"),
    "multiclass": ("f1_macro", "accuracy", "log_loss"),
}
_MULTIPLIED_FIGURES = ("deviance", "bias", "mae", "r2")


def show_check(result: CheckResult) -> None:
    _show_data(result)
    if result.strengths:
        say("\nStrongest columns, each on its own", "bold")
        strongest = list(result.strengths.items())[:SHOWN_STRENGTHS]
        measure = "R²" if result.task == "regression" else "AUC"
        table(["column", measure], [(name, round(value, 3)) for name, value in strongest])
    show_alerts(result.alerts)


def show_training(result: TrainResult) -> None:
    if not result.skipped:
        if result.forecast:
            _show_data(result)
            show_forecast(result)
        else:
            _show_data(result, [against_guessing(result), *cautions(result)])
            _show_quality(result)
            _show_segments(result)
            _show_gains(result)
        show_alerts(result.alerts)
        verdict = "promoted" if result.promoted else "not promoted"
        style = "bold green" if result.promoted else "bold yellow"
        say(f"\nVersion {result.version} of {result.name}: {verdict}", style)
    elif own := [alert for alert in result.alerts if alert.kind == "expectation"]:
        show_alerts(own)
    say(result.reason)
    say(f"Report: {result.report}")


def _names(result: TrainResult) -> list[str]:
    usual = _MULTIPLIED_FIGURES if multiplies(result) else _FIGURES[result.task]
    return list(dict.fromkeys([result.metric, *usual, *["bias"] * (result.metric == "mae")]))


def _show_data(result: CheckResult, standing: Sequence[str] = ()) -> None:
    positive = f", positive class {result.classes[-1]}" if result.task == "binary" else ""
    say(f"\nPredicting {result.target} ({result.task}{positive})", "bold")
    for line in standing:
        say(line)
    say(f"{result.rows_used:,} of {result.rows_read:,} rows have an outcome.")
    if result.forecast:
        say(inferred(result))
        say(f"Planned columns: {', '.join(result.planned) or 'none'}")
    elif result.family:
        say(f"Family: {family_text(result)}")
    for name, why in result.excluded.items():
        say(f"Left out: {name} ({why})")
    for parts in result.combinations:
        say(f"Combination: {', '.join(parts)}")


def _show_quality(result: TrainResult) -> None:
    say("\nHow good it is, on rows that it has not seen", "bold")
    if text := newcomers_text(result):
        say(text, "yellow")
    rows = []
    for line in result.leaderboard:
        won = line.algorithm == result.algorithm
        holdout = result.metrics if won else line.holdout.metrics if line.holdout else {}
        label = line.algorithm + " (winner)" * won
        if line.algorithm == BLEND and (same := _same_as(line, result)):
            label += f" (= {same})"
        rows.append([label, line.metrics.get(result.metric), *_cells(holdout, _names(result))])
    table(
        ["algorithm", f"{result.metric} in the folds", *(f"holdout {n}" for n in _names(result))],
        rows,
    )


def _same_as(blend: LeaderboardRow, result: TrainResult) -> str | None:
    others = (line for line in result.leaderboard if line is not blend)
    return next((line.algorithm for line in others if line.metrics == blend.metrics), None)


def _show_segments(result: TrainResult) -> None:
    if not result.segments:
        return
    say(f"\nSegments by {', '.join(result.segment_by)}", "bold")
    largest = sorted(result.segments, key=lambda segment: -segment.rows)[:SHOWN_SEGMENTS]
    table(
        ["segment", "rows", "model", "gain", "holdout rows", *_names(result)],
        [
            [s.value, s.rows, s.model, _gain(s), *_segment_figures(s, _names(result))]
            for s in largest
        ],
    )
    if hidden := len(result.segments) - len(largest):
        say(f"The report has the other {hidden:,}.", "dim")
    say("\nWhat matters most in each", "bold")
    table(["segment", "drivers, with their shares"], [[s.value, _drivers(s)] for s in largest])


def _gain(segment: Segment) -> Share | None:
    return None if segment.model == "global" else Share(segment.gain)


def _drivers(segment: Segment) -> str:
    top = segment.clear_drivers[:SHOWN_DRIVERS]
    shares = ", ".join(f"{column} {segment.drivers[column]:.0%}" for column in top)
    return shares or f"({segment.drivers_note or 'not measured'})"


def _show_gains(result: TrainResult) -> None:
    if found := gains(result):
        say("\nWhat each addition gained", "bold")
    for name, text in found:
        say(f"- {name}: {text}")


def _segment_figures(segment: Segment, names: list[str]) -> list[float | None]:
    """F1 and AUC say nothing about a class that the holdout has hardly any rows of."""
    is_thin = (
        bool(segment.confusion) and sorted(map(sum, segment.confusion or []))[-2] < LEAST_OF_CLASS
    )
    figures = {k: v for k, v in segment.metrics.items() if k == "log_loss" or not is_thin}
    return [int(segment.metrics.get("observations") or 0), *_cells(figures, names)]


def _cells(figures: Mapping[str, float | None], names: list[str]) -> list[float | None]:
    cells = [(name, figures.get(name)) for name in names]
    return [
        Share(value) if name == "bias" and value is not None else value for name, value in cells
    ]
