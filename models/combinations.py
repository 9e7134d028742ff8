"""The search for three-way effects."""

from ..spec.features import Part
from .rows import Problem, Rows


def find_combinations(rows: Rows, problem: Problem, max_levels: int) -> list[list[Part]]:
    return []
