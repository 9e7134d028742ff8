"""More rows than belong in memory: like parts on disk, of which one is read at a time."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from .rows import Floats, Rows

Part = TypeVar("Part")
Other = TypeVar("Other")


@dataclass(frozen=True)
class Parts(Generic[Part]):
    """It can be gone through any number of times. A single part stays in memory."""

    readers: Sequence[Callable[[], Part]]
    folder: Path | None = None

    @staticmethod
    def whole(part: Other) -> "Parts[Other]":
        return Parts([lambda: part])

    @staticmethod
    def written(parts: Iterable[Other], folder: Path) -> "Parts[Other]":
        """Their arrays are mapped when read, so a column that is not used takes no memory."""
        import joblib

        def write(part: Other) -> Callable[[], Other]:
            joblib.dump(part, file := folder / uuid.uuid4().hex)
            return partial(joblib.load, file, mmap_mode="c")

        return Parts(list(map(write, parts)), folder)

    def __len__(self) -> int:
        return len(self.readers)

    def __iter__(self) -> Iterator[Part]:
        return (read() for read in self.readers)

    def map(self, function: Callable[..., Other]) -> "Parts[Other]":
        """For cheap work, which is done again whenever a part is read."""
        if not self.folder:
            return self.kept(function)
        return Parts([partial(_applied, function, read) for read in self.readers], self.folder)

    def kept(self, function: Callable[..., Other], *others: Iterable[Any]) -> "Parts[Other]":
        """For costly work, which is done once. `others` have an argument for each part."""
        results = map(function, self, *others)
        return Parts.written(results, self.folder) if self.folder else Parts.whole(*results)


def _applied(function: Callable[[Part], Other], read: Callable[[], Part]) -> Other:
    return function(read())


def totals(sums: Iterable[dict[str, Any]]) -> dict[str, Floats]:
    """What each part gives under each name, added up."""
    found: dict[str, Floats] = {}
    for part in sums:
        found = {name: found.get(name, 0) + np.asarray(value) for name, value in part.items()}
    return found


def gathered(parts: Iterable[Rows], limit: int) -> Iterator[Rows]:
    """Parts that a filter has left small are joined, as far as the `limit` allows."""
    waiting: list[Rows] = []
    for part in filter(len, parts):
        if waiting and sum(map(len, waiting)) + len(part) > limit:
            yield Rows.joined(waiting)
            waiting = []
        waiting.append(part)
    if waiting:
        yield Rows.joined(waiting)
