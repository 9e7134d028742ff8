"""What `simulate` and `recommend` print."""

from itertools import groupby
from typing import TYPE_CHECKING, Any

from .terminal import Share, figure, say, table

if TYPE_CHECKING:
    from ..advice.levers.simulate import Shift
    from ..advice.levers.summary import Recommended
    from ..flows.simulating import Simulation

SHOWN = 20
BAR = 30  # characters, at the most profit


def show_simulation(found: "Simulation") -> None:
    say(f"With {found.action}: the mean {found.measure}", "bold")
    lines = _lines("all rows", found)
    lines += [line for shift in found.segments[:SHOWN] for line in _lines(shift.value, shift)]
    table(["", "rows", "now", "then", "change", "rows without evidence"], lines)
    if len(found.segments) > SHOWN:
        say(f"These are the largest of {len(found.segments):,} segments; --json gives all.")
    before, after = found.total_before, found.total_after
    if before is not None and after is not None:
        share = f" ({figure(Share(after / before - 1))})" if before > 0 else ""
        say(f"In total: {figure(before)} now, and {figure(after)} then{share}.")
    for warning in found.warnings:
        say(warning, "yellow")
    say(found.note, "dim")


def show_recommended(done: "Recommended") -> None:
    say(f"Act on {done.rows_changed:,} of {done.rows:,} rows: {done.output}", "bold")
    limit = "" if done.budget is None else f" of a budget of {figure(done.budget)}"
    gain = figure(done.expected_gain) + " if the assumption holds" * bool(done.assumed)
    say(f"Expected gain {gain}, after spending {figure(done.spent)}{limit}.")
    if done.moves:
        _show_moves(done)
    if done.no_action:
        say()
        table(["why no action", "rows"], done.no_action.items())
    if len(done.curve) > 1:
        _show_curve(done)
    say()
    for warning in done.warnings:
        say(warning, "yellow")
    say(done.note, "yellow" if done.assumed else "dim")
    if done.report:
        say(f"Report: {done.report}")


def _show_moves(done: "Recommended") -> None:
    by_lever = groupby(done.moves, lambda move: move.lever)
    shown = [move for _, moves in by_lever for move in list(moves)[:SHOWN]]
    say()
    table(
        ["lever", "move", "rows", "expected gain", "added cost"],
        [
            [
                m.label,
                f"{m.before} \N{RIGHTWARDS ARROW} {m.after}",
                m.rows,
                m.expected_gain,
                m.expected_cost,
            ]
            for m in shown
        ],
    )
    if len(shown) < len(done.moves):
        say(f"These are the commonest of {len(done.moves):,} moves; --json gives all.")
    if sum(move.rows for move in done.moves) > done.rows_changed:
        say("A row that moves several levers counts under each.", "dim")


def _show_curve(done: "Recommended") -> None:
    top = done.peak.profit or 1
    lines = [
        [p.rows, p.spent, p.profit, "\N{FULL BLOCK}" * round(BAR * p.profit / top), done.mark(p)]
        for p in done.landmarks
    ]
    say()
    table(["rows acted on, best first", "spent", "profit", "", ""], lines)


def _lines(label: str, shift: "Shift") -> list[list[Any]]:
    means: list[Any] = [shift.before, shift.after, shift.change]
    named = {label: means}
    if isinstance(shift.change, dict):
        named = {f"{label}: {name}": [mean[name] for mean in means] for name in shift.change}
    return [[name, shift.rows, *own, shift.rows_without_evidence] for name, own in named.items()]
