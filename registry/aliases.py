"""Moving the aliases, with a history of who moved them, when and why."""

import getpass
from datetime import UTC, datetime
from typing import Literal

from ..spec.errors import InputError
from ..spec.home import Home
from .catalog import CHALLENGER, CHAMPION, MOVE_TAG, Catalog, Move, existing_catalog, read_catalog
from .store import reaching, tracking_client
from .stored import open_version


def promote(home: Home, name: str, wanted: int | str, why: str) -> Move:
    """A person's decision: no gate applies."""
    with home.lock(f"alias-{name}"):
        catalog = existing_catalog(home, name)
        number = catalog.version(wanted).number
        if number == catalog.champion:
            raise InputError(f"Version {number} of {name!r} is the champion already.")
        return _move(home, catalog, "promote", number, why, getpass.getuser(), catalog.champion)


def rollback(home: Home, name: str, why: str) -> Move:
    with home.lock(f"alias-{name}"):
        catalog = existing_catalog(home, name)
        if not (earlier := catalog.earlier_champions()):
            raise InputError(f"{name!r} has no earlier champion to go back to.")
        return _move(
            home, catalog, "rollback", earlier[-1], why, getpass.getuser(), catalog.champion
        )


def promote_over(home: Home, name: str, number: int, beaten: int | None, why: str) -> None:
    """The gate's decision, which may be repeated. It lapses if someone has replaced `beaten`."""
    with home.lock(f"alias-{name}"):
        catalog = read_catalog(home, name)
        is_done = any(move.version == number for move in catalog.history)
        if catalog.champion in (beaten, number) and not is_done:
            _move(
                home,
                catalog,
                "promote",
                number,
                why,
                f"the gate, run by {getpass.getuser()}",
                beaten,
            )


def await_approval(home: Home, name: str, number: int) -> None:
    with reaching(home):
        tracking_client(home).set_registered_model_alias(name, CHALLENGER, str(number))


def _move(
    home: Home,
    catalog: Catalog,
    action: Literal["promote", "rollback"],
    number: int,
    why: str,
    who: str,
    previous: int | None,
) -> Move:
    name, now = catalog.name, datetime.now(UTC)
    move = Move(action=action, version=number, previous=previous, who=who, when=now, why=why[:2000])
    # Only a version that opens may go live.
    open_version(home, name, catalog.version(number)).predictor  # noqa: B018
    with reaching(home):
        client = tracking_client(home)
        client.set_registered_model_alias(name, CHAMPION, str(number))
        tag = f"{MOVE_TAG}{now:%Y%m%dT%H%M%S.%f}"
        client.set_registered_model_tag(name, tag, move.model_dump_json())
        if catalog.aliases.get(CHALLENGER, number + 1) <= number:
            client.delete_registered_model_alias(name, CHALLENGER)
    read_catalog(home, name)  # refreshes what scoring falls back on while a server is away
    return move
