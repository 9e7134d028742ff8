"""The entry point. A command imports its libraries as it runs, so mistakes answer at once."""

import gc
import sys
from collections.abc import Callable

import typer

from ..spec.environment import refuse_windows
from . import deciding, improving, scoring, servers, training, upkeep, versions
from .terminal import failure

app = typer.Typer(
    help="Explainable per-segment models from a table, retrained and promoted on a schedule.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Build": (training.demo, training.init, training.check, training.train, improving.improve),
    "Use": (
        scoring.score,
        scoring.forecast,
        deciding.simulate,
        deciding.recommend,
        deciding.export,
    ),
    "Versions": (versions.status, versions.compare, versions.promote, versions.rollback),
    "Operate": (servers.serve, servers.deploy, upkeep.monitor, upkeep.prune, servers.ui),
}
for panel, commands in PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


def run() -> None:
    gc.set_threshold(20_000)  # imports make millions of objects and no garbage
    try:
        refuse_windows()
        app()
    except Exception as error:
        sys.exit(failure(error, as_json="--json" in sys.argv))
    finally:
        gc.freeze()  # or Python would search them all again as it exits


if __name__ == "__main__":
    run()
