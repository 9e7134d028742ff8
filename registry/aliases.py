"""Moving the aliases, with a history of who moved them, when and why."""

import logging
from typing import Literal

from ..spec.errors import InputError
from ..spec.home import Home
from .catalog import CHALLENGER, CHAMPION, Catalog, existing_catalog, read_catalog
from .labels import relabel
from .moves import GATE, Move, user_name
from .store import reaching, tracking_client
from .stored import open_version

log = logging.getLogger("stratafit")


def promote(home: Home, name: str, wanted: int | str, why: str) -> Move:
    """A person's decision: no gate applies."""
    with home.lock(f"alias-{name}"):
        catalog = existing_catalog(home, name)
        number = catalog.version(wanted).number
        if number == catalog.champion:
            raise InputError(f"Version {number} of {name!r} is the champion already.")
        return _move(home, catalog, "promote", number, why, user_name(), catalog.champion)


def rollback(home: Home, name: str, why: str) -> Move:
    with home.lock(f"alias-{name}"):
        catalog = existing_catalog(home, name)
        if not (earlier := catalog.earlier_champions()):
            raise InputError(f"{name!r} has no earlier champion to go back to.")
        if catalog.history[-1].is_outside and catalog.history[-1].previous == earlier[-1]:
            log.warning(
                "The alias was moved in MLflow, which keeps no history of that. Version %d is the "
                "champion that Stratafit saw before; `stratafit promote` goes to any other.",
                earlier[-1],
            )
        return _move(home, catalog, "rollback", earlier[-1], why, user_name(), catalog.champion)


def promote_over(home: Home, name: str, number: int, beaten: int | None, why: str) -> None:
    """The gate's decision, which may be repeated. It lapses if someone has replaced `beaten`."""
    with home.lock(f"alias-{name}"):
        catalog = read_catalog(home, name)
        is_done = any(move.version == number and not move.is_outside for move in catalog.history)
        if catalog.champion in (beaten, number) and not is_done:
            _move(home, catalog, "promote", number, why, GATE + user_name(), beaten)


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
    name = catalog.name
    # Only a version that opens may go live.
    open_version(home, name, catalog.version(number)).predictor  # noqa: B018
    move = Move(action=action, version=number, previous=previous, who=who, why=why[:2000])
    with reaching(home):
        client = tracking_client(home)
        client.set_registered_model_alias(name, CHAMPION, str(number))
        move.record(client, name)
        if catalog.aliases.get(CHALLENGER, number + 1) <= number:
            client.delete_registered_model_alias(name, CHALLENGER)
    relabel(home, name)  # which also refreshes what scoring falls back on while a server is away
    return move
