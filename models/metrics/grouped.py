"""What the figures are taken on. Each figure comes from sums, which add up over parts."""

from typing import NamedTuple

from ..groups import Groups
from ..predictor import Predictions
from ..rows import Floats


class Grouped(NamedTuple):
    predictions: Predictions
    y: Floats
    groups: Groups
