"""The journal of a retrain, by which a later command concludes it should it die."""

import time
from pathlib import Path
from typing import Literal, Self
from uuid import UUID, uuid4

from pydantic import BaseModel, Field

from ..spec.home import Home, replacing

Outcome = Literal["promoted", "pending", "refused", "skipped", "failed", "cancelled"]


class Ending(BaseModel, frozen=True):
    outcome: Outcome  # the name of its event
    reason: str
    status: Literal["FINISHED", "FAILED", "KILLED"] = "FINISHED"  # of its MLflow run

    @property
    def is_finished(self) -> bool:
        return self.status == "FINISHED"

    @property
    def word(self) -> str:
        return "killed" if (self.outcome, self.status) == ("failed", "KILLED") else self.outcome


CANCELLED = Ending(outcome="cancelled", reason="The run was cancelled.", status="KILLED")


class Attempt(BaseModel, frozen=True):
    name: str
    flow_run_id: UUID | None  # none where the steps are called without Prefect
    id: UUID = Field(default_factory=uuid4)  # a flow run can be tried more than once
    started: float = Field(default_factory=time.time)
    version: int | None = None  # once that has its result, and an alias may move to it
    ending: Ending | None = None
    is_concluded: bool = False  # the files, MLflow and the event all tell the ending

    @property
    def file(self) -> Path:
        return Home().folder("attempts", self.name) / f"{self.id}.json"

    def saved(self, **changes: object) -> Self:
        attempt = self.model_copy(update=changes)
        with replacing(self.file) as draft:
            draft.write_text(attempt.model_dump_json(), "utf-8")
        return attempt

    def reloaded(self) -> Self:
        return self.model_validate_json(self.file.read_bytes()) if self.file.exists() else self


def read_attempts(home: Home, name: str | None) -> list[Attempt]:
    files = (home.root / "attempts").glob(f"{name or '*'}/????????-????-????-????-*.json")
    return [Attempt.model_validate_json(file.read_bytes()) for file in files]
