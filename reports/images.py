"""The main charts as PNG files with fixed names, so that MLflow can show runs side by side."""

import textwrap
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .wording import number, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Charts = dict[str, Any]

MAIN, PALE, WARM, MUTED = "#2d5fb8", "#b9c9e6", "#d9772b", "#a3acbb"
MOST_BARS = 10
MOST_LABELLED = 10  # classes
LINE = 20  # characters that fit beside a chart
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name with two dollar signs stays text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.titlelocation": "left",
    "axes.titley": 1.03,  # placing it automatically measures every label again
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}


def write_images(folder: Path, charts: Charts) -> None:
    """`charts` is what `write_report` returns."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    drawings: dict[str, Callable[[Axes, Charts], None]] = {
        "algorithms": _algorithms,
        "importance": _importance,
    }
    if "origins" in charts:
        drawings = {"forecast": _forecast, "error_by_distance": _by_distance}
    elif charts["classes"]:
        drawings |= {"confusion": _confusion, "roc": _roc}
    else:
        drawings |= {"predicted_against_actual": _fit, "residuals": _residuals}
    folder.mkdir(parents=True, exist_ok=True)
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # scripts the font lacks
        for name, draw in drawings.items():
            figure = Figure(figsize=(7, 4.2), dpi=100)
            draw(figure.add_axes((0.27, 0.15, 0.66, 0.73)), charts)
            figure.savefig(folder / f"{name}.png", pil_kwargs={"compress_level": 1})


def _forecast(axes: "Axes", charts: Charts) -> None:
    line, known = charts["groupings"][0]["lines"][0], charts["known"]
    axes.plot(line["past"], color=MUTED)
    for origin, values in zip(charts["origins"], line["tested"], strict=True):
        axes.plot(origin + np.arange(len(values)), values, color=WARM, linewidth=1)
    axes.plot(known + np.arange(len(line["forecast"])), line["forecast"], ".-", color=MAIN)
    ticks = np.linspace(0, len(charts["times"]) - 1, 4).astype(int)
    axes.set_xticks(ticks, [charts["times"][tick] for tick in ticks])
    label = textwrap.fill(f"Total {charts['target']}", 2 * LINE)
    axes.set(title="Past, backtests and forecast", ylabel=label)


def _by_distance(axes: "Axes", charts: Charts) -> None:
    for key, label, colour in (("own", "Served", MAIN), ("rule", "Rule of thumb", MUTED)):
        values = 100 * np.array(charts["distance"][key], float)
        axes.plot(np.arange(len(values)) + 1, values, ".-", color=colour, label=label)
    axes.legend(frameon=False)
    axes.set(
        title="WAPE by distance", xlabel=f"{charts['period']} ahead", ylabel="%", ylim=(0, None)
    )


def _algorithms(axes: "Axes", charts: Charts) -> None:
    metric, lines = charts["metrics"][0], charts["candidates"]
    values = [line["metrics"].get(metric["name"]) for line in lines]
    colours = [MAIN if line["role"] == "winner" else PALE for line in lines]
    _bars(axes, [line["label"] for line in lines], values, colours, number)
    axes.set_title(f"{metric['label']} of each algorithm, cross-validated")


def _importance(axes: "Axes", charts: Charts) -> None:
    effects = charts["importance"][:MOST_BARS]
    colours = [WARM if effect["lever"] else MAIN for effect in effects]
    _bars(axes, [e["column"] for e in effects], [e["share"] for e in effects], colours, percent)
    axes.set_title("Permutation importance on the holdout")


def _bars(
    axes: "Axes", labels: list[str], values: list[Any], colours: list[str], write: Callable
) -> None:
    bars = axes.barh(range(len(labels)), [value or 0 for value in values], 0.65, color=colours)
    axes.bar_label(bars, [write(value) for value in values], padding=4)
    if max(map(len, labels), default=0) > LINE:
        axes.set_position((0.42, 0.04, 0.53, 0.84))
        axes.tick_params(labelsize=8)
    axes.set_yticks(range(len(labels)), [textwrap.fill(label, 2 * LINE) for label in labels])
    axes.set(xticks=[], ylim=(len(labels) - 0.5, -0.5), xmargin=0.15)
    axes.spines["bottom"].set_visible(False)


def _fit(axes: "Axes", charts: Charts) -> None:
    quality = charts["quality"]
    actual, predicted = quality["actual"], quality["predicted"]
    span = [predicted.min(), predicted.max()]
    axes.plot(
        predicted,
        actual,
        ".",
        color=MAIN,
        alpha=1 if quality["banded"] else 0.35,
        markeredgewidth=0,
    )
    axes.plot(span, span, "--", color=MUTED)
    if quality["log"]:
        _log_scale(axes, "xy")
    rows = quality["banded"]
    axes.set_title("Predicted against actual, on the holdout")
    axes.set(xlabel="Predicted" + f", in bands of {rows:,} rows" * bool(rows), ylabel="Actual")


def _residuals(axes: "Axes", charts: Charts) -> None:
    errors = charts["quality"]["errors"]
    axes.stairs(errors["counts"], errors["edges"], fill=True, color=MAIN)
    axes.set(
        title="Residuals on the holdout", xlabel=charts["quality"]["error_name"], ylabel="Rows"
    )
    if errors["log"]:
        _log_scale(axes, "x")


def _log_scale(axes: "Axes", sides: str) -> None:
    """With plain numbers: Matplotlib's own labels are formulas, which `STYLE` turns off."""
    from matplotlib.ticker import LogLocator

    axes.set(**{f"{side}scale": "log" for side in sides})
    axes.minorticks_off()
    for axis in (getattr(axes, f"{side}axis") for side in sides):
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
        axis.set_major_formatter(lambda value, _: f"{value:,.10g}")


def _confusion(axes: "Axes", charts: Charts) -> None:
    counts = np.array(charts["quality"]["confusion"])
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    labels = [textwrap.fill(c, min(max(60 // len(counts), 1), LINE)) for c in charts["classes"]]
    if len(labels) > MOST_LABELLED:
        labels = []
    for row, column in np.ndindex(len(labels), len(labels)):
        ink = "white" if shares[row, column] > 0.55 else "black"
        text = f"{counts[row, column]:,}"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=ink)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(np.arange(len(labels)) + 0.5, labels)
    axes.invert_yaxis()
    axes.set(title="Confusion matrix on the holdout", xlabel="Predicted", ylabel="Actual")


def _roc(axes: "Axes", charts: Charts) -> None:
    axes.plot([0, 1], [0, 1], "--", color=MUTED)
    for curves in charts["quality"]["curves"]:
        axes.plot(curves["roc"]["x"], curves["roc"]["y"], color=MAIN, alpha=0.8)
    axes.set(title="ROC on the holdout", xlabel="False positive rate", ylabel="True positive rate")
