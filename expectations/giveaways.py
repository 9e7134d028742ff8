"""Columns that tell only some of several classes, which a mean over the classes would hide."""

import numpy as np
from pydantic import BaseModel

from ..spec.table import OUTCOME
from ..sql.table import Table
from .sample import Sample
from .strength import LEAK, MIN_CLASS_ROWS, SUSPECT, measure


class Giveaway(BaseModel):
    classes: list[str]
    strength: float  # the AUC of these classes against the rest


def by_blanks(rows: Table, columns: list[str], classes: list[str]) -> dict[str, Giveaway]:
    """The columns that are filled in some classes and blank in the others, with the former."""
    counts = np.array(rows.run("profile/filled_by_class", columns=columns).fetchall())
    labels, sizes, found = counts[:, 0], counts[:, 1], {}
    for name, filled in zip(columns, counts[:, 2:].T, strict=True):
        full = filled > sizes / 2
        if min(sizes[full].sum(), sizes[~full].sum()) >= MIN_CLASS_ROWS:
            inside, outside = (filled[side].sum() / sizes[side].sum() for side in (full, ~full))
            if (area := round((1 + inside - outside) / 2, 4)) >= SUSPECT:
                found[name] = Giveaway(classes=[classes[i] for i in labels[full]], strength=area)
    return found


def by_values(sample: Sample, columns: list[str], classes: list[str]) -> dict[str, Giveaway]:
    """The columns that set one class apart, as an honest measurement may do too."""
    if not columns:
        return {}
    return {
        columns[place - 1]: Giveaway(classes=[classes[int(label)]], strength=area)
        for place, _, area, label in sorted(measure(sample, columns, OUTCOME, classes=True))
        if area >= LEAK
    }
