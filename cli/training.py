"""The commands that read a table with an outcome."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import AcceptData, AsJson, Expectations, checked_config, with_settings, with_suite
from .terminal import emit, say, show_progress

if TYPE_CHECKING:
    from ..spec.config import Config

NOT_PROMOTED = 4


@with_settings
def train(
    config: "Config",
    expectations: Expectations = None,
    accept_data: AcceptData = False,
    force: Annotated[bool, typer.Option("--force", help="Train although nothing changed.")] = False,
    fail_if_not_promoted: Annotated[
        bool, typer.Option("--fail-if-not-promoted", help="Exit with 4 unless it goes live.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Train a version, compare it with the champion, and promote it or say why not."""
    from .flow_runs import run_retrain

    result = run_retrain(with_suite(config, expectations), accept_data, force)
    from .summary import show_training  # only now, so that the server starts sooner

    emit(result, as_json, show_training)
    if fail_if_not_promoted and not result.promoted:
        raise typer.Exit(NOT_PROMOTED)


@with_settings
def check(
    config: "Config",
    expectations: Expectations = None,
    accept_data: AcceptData = False,
    as_json: AsJson = False,
) -> None:
    """Read and validate a table. Trains and registers nothing."""
    from .summary import show_check

    config = with_suite(config, expectations)
    show_progress()
    from ..flows import checking

    emit(checking.check(config, accept_data), as_json, show_check)


@with_settings
def init(config: "Config", expectations: Expectations = None, as_json: AsJson = False) -> None:
    """Write a commented NAME.toml with what was inferred from a table."""
    from ..spec.errors import InputError

    path = Path(f"{config.name}.toml")
    if path.exists():
        raise InputError(f"{path} exists already. Remove it, or pass another --name.")
    from .starter import starter_config
    from .summary import show_check

    config = with_suite(config, expectations)
    show_progress()
    from ..flows import checking

    result = checking.check(config, against_champion=False)
    path.write_text(starter_config(config, result), "utf-8")
    emit(result, as_json, show_check)
    say(f"\nWrote {path}. Next: stratafit train --config '{path}'", stderr=as_json)


def demo(as_json: AsJson = False) -> None:
    """Make a table of sales opportunities, and run the whole pipeline on it."""
    from ..spec.home import Home
    from .demo_table import SETTINGS, write_opportunities
    from .flow_runs import run_retrain
    from .summary import show_training

    path = Home().own("demo", "opportunities.csv")
    write_opportunities(path)
    emit(run_retrain(checked_config(None, data=path, **SETTINGS)), as_json, show_training)
    say(f"\nThe table is {path}. `stratafit ui` shows the runs.", stderr=as_json)
