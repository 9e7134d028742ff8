"""Loss and speed on public tables, against AutoGluon and InterpretML's EBM."""

import sys
from collections.abc import Iterable
from pathlib import Path
from statistics import geometric_mean

from processes import HERE, peer_python, row, timed
from tables import DESIGN, HELD_BACK


def accuracy(_: Path) -> None:
    """The published figures. Needs the extra `peers`."""
    _beside_autogluon(HELD_BACK, ["glassbox", "leaderboard", "ebm"])


def design_tables(_: Path) -> None:
    _beside_autogluon(DESIGN, ["glassbox"])


def _beside_autogluon(tables: Iterable[str], contenders: list[str]) -> None:
    python = peer_python("autogluon", "autogluon.tabular[lightgbm,catboost]==1.6.3", "xgboost-cpu")
    everyone = [*contenders, "autogluon"]
    row("table", "AutoGluon's loss", *contenders, *(f"{name}, seconds" for name in everyone))
    figures = []
    for table in tables:
        ours = [timed(sys.executable, HERE / "fit_one.py", name, table).json for name in contenders]
        peer = timed(python, HERE / "fit_one.py", "autogluon", table).json
        ratios = [fit["loss"] / peer["loss"] for fit in ours]
        figures.append([*ratios, *(fit["seconds"] for fit in (*ours, peer))])
        row(table, peer["loss"], *(round(figure, 3) for figure in figures[-1]))
    means = (round(geometric_mean(column), 3) for column in zip(*figures, strict=True))
    row("geometric mean", "", *means)
