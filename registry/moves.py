"""The history of the champion alias. MLflow keeps none, so it is tags of the registered model."""

import getpass
import os
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, Field, ValidationError

if TYPE_CHECKING:
    from mlflow import MlflowClient

TAG = "history."
GATE, OUTSIDER = "the gate, run by ", "someone outside Stratafit"


class Move(BaseModel):
    action: Literal["promote", "rollback"]
    version: int
    previous: int | None
    who: str
    when: datetime = Field(default_factory=lambda: datetime.now(UTC))
    why: str

    @property
    def is_outside(self) -> bool:
        """Made in MLflow itself. Its time is when we noticed."""
        return self.who == OUTSIDER

    def record(self, client: "MlflowClient", name: str) -> None:
        tag = f"{TAG}{self.when:%Y%m%dT%H%M%S.%f}"
        client.set_registered_model_tag(name, tag, self.model_dump_json())


def moves_in(tags: dict[str, str]) -> list[Move]:
    moves: list[Move] = []
    for key in sorted(key for key in tags if key.startswith(TAG)):
        with suppress(ValidationError):  # the user's own tag, such as `history.note`
            move = Move.model_validate_json(tags[key])
            # A reader may notice a move before its maker has recorded it, or with another reader.
            last = moves[-1] if moves else None
            is_same = last and (last.previous, last.version) == (move.previous, move.version)
            if is_same and moves[-1].is_outside:
                moves[-1] = move
            elif not (is_same and move.is_outside):
                moves.append(move)
    return moves


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # as in a container that runs under any id
        return f"user {os.getuid()}"
