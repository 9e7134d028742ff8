"""The description of the models' inputs, shared by the SQL that makes them and the models."""

from typing import Literal

from pydantic import BaseModel

LEVEL_CAP = 99  # where a model needs a cap, codes from here on are one level, "other"
BLANK = "(blank)"
TIMES = " \N{MULTIPLICATION SIGN} "  # between the parts of a combination or a term


class Feature(BaseModel):
    """One column of the model matrix. A blank is NaN.

    number       the value; `edges` cut it into buckets (edge <= value) for the models that ask
    bucket       the index of the user's own bucket; `levels` are the labels, in order
    category     the index in `levels`, which run from the most frequent to the least; an unseen
                 value has the code len(levels)
    combination  the index in `levels` of the cell of its `parts`; a rare or unseen cell is NaN
                 and has no effect
    """

    name: str
    kind: Literal["number", "bucket", "category", "combination"]
    column: str = ""  # the user's name for it: a date part's is its date column
    levels: list[str] = []
    edges: list[float] = []
    parts: list[str] = []  # feature names
    monotone: Literal[-1, 0, 1] = 0

    @property
    def ordered(self) -> bool:
        return self.kind in ("number", "bucket")

    @property
    def cycle(self) -> float:
        """The days after which a part of a date repeats; 0 for any other feature."""
        return 0


class Part(BaseModel):
    """How a feature takes part in a combination: cut at coarse `edges` (number or bucket), or
    with its first `levels` codes apart and the rest together (category). A blank stands apart."""

    feature: str
    edges: list[float] = []
    levels: int = 0


class Phrase(BaseModel):
    """A word or two that move the prediction, and the rows that mention them."""

    text: str
    label: str | None  # the class that it speaks for, of more than two
    raises: bool
    rows: int
    outcome: float  # their mean, or their share of the class
    usual: float  # the same of all rows
