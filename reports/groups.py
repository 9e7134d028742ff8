"""The numbers and sentences of the section "Why it happened", and the least sure groups."""

from typing import Any

import numpy as np

from ..advice.explain.groups import Contrast, Grouping, GroupStudy
from ..advice.explain.labels import date_text, is_date
from ..spec.table import Target
from .drivers import change_text, output_labels, output_text
from .names import Names
from .tables import Cell, SortableTable, column, number_cell
from .wording import number, percent

REST, UNEXPLAINED = "Other and joint effects", "Not explained"
NOTABLE = 0.2  # of the longest bar
SURE_ROWS = 30  # a group's figures are uncertain on fewer holdout rows
MOST_DOUBTS = 40
DOUBT_ROWS = 10  # smaller groups would top the list by chance


def group_charts(study: GroupStudy, target: Target, names: Names) -> dict[str, Any]:
    return {
        "groupings": [
            {
                "name": grouping_name(grouping, names),
                "left_out": grouping.left_out,
                "first": most_different(grouping)[0],
                "groups": [
                    _group(study, grouping, place, target, names)
                    for place in range(len(grouping.labels))
                ],
            }
            for grouping in study.groupings
        ],
        "doubts": _doubts(study, target, names),
    }


def most_different(grouping: Grouping) -> list[int]:
    """The groups, by how far they lie from the average. A few rows must lie further to count."""
    gaps = np.abs(grouping.actual - grouping.overall) * grouping.rows / (grouping.rows + SURE_ROWS)
    return [*map(int, np.argsort(-gaps, kind="stable"))]


def grouping_name(grouping: Grouping, names: Names) -> str:
    return " / ".join(names.of_all(grouping.columns))


def group_name(grouping: Grouping, place: int, names: Names) -> str:
    return f"{grouping_name(grouping, names)} is {grouping.labels[place]}"


def _group(
    study: GroupStudy, grouping: Grouping, place: int, target: Target, names: Names
) -> dict[str, Any]:
    overall, actual = grouping.overall[place], grouping.actual[place]
    *shares, rest = grouping.shares[place].tolist()
    steps = sorted(zip(names.of_all(study.drivers), shares, strict=True), key=lambda s: -abs(s[1]))
    if abs(rest) > 1e-9 * np.abs(shares).sum():
        steps.append((REST, rest))
    steps.append((UNEXPLAINED, actual - overall - sum(shares) - rest))
    label, output = grouping.labels[place], output_labels(target)[grouping.output[place]]
    where = group_name(grouping, place, names)
    what = f"the share with {output} is" if target.classes else f"{output} averages"
    return {
        "label": label,
        "output": output,
        "overall": overall,
        "actual": actual,
        "steps": steps,
        "summary": (
            f"Where {where} ({grouping.rows[place]:,.0f} rows), "
            f"{what} {output_text(target, actual)}, against {output_text(target, overall)} overall."
            f"{largest_steps(steps, target)}"
        ),
        "differences": {
            "columns": [column(name, numeric=False) for name in ("Driver", "Group", "Others")],
            "rows": [_difference(contrast, place, names) for contrast in grouping.contrasts],
        },
    }


def largest_steps(steps: list[tuple[str, float]], target: Target) -> str:
    """The longest bar in the direction of the gap, and the longest against it if that counts."""
    sign = 1 if sum(size for _, size in steps) >= 0 else -1
    along, against = (pick(steps, key=lambda step: sign * step[1]) for pick in (max, min))
    ends = [along, against] if -sign * against[1] > NOTABLE * abs(along[1]) else [along]
    return "".join(
        f" The largest step {'up' if size > 0 else 'down'} is “{name}”, by "
        f"{change_text(target, abs(size))}."
        for name, size in ends
        if size
    )


def _difference(contrast: Contrast, place: int, names: Names) -> list[Cell]:
    feature, values = contrast.feature, (contrast.inside[place], contrast.outside[place])
    if contrast.levels is not None:
        note, texts = f"is {feature.levels[contrast.levels[place]]}", [percent(v) for v in values]
    else:
        write = (lambda days: date_text(days // 1)) if is_date(feature) else number
        note, texts = "on average", ["all blank" if np.isnan(v) else write(v) for v in values]
    return [{"text": names(feature.name), "note": note}, {"text": texts[0]}, {"text": texts[1]}]


def _doubts(study: GroupStudy, target: Target, names: Names) -> SortableTable:
    places = [(g, int(p)) for g in study.groupings for p in np.flatnonzero(g.rows >= DOUBT_ROWS)]
    places.sort(key=lambda pair: -pair[0].doubt[pair[1]])
    doubt, error = (
        ("Doubt", "Classed wrongly") if target.classes else ("Interval width", "Average miss")
    )

    def cell(value: float) -> Cell:
        return {"text": output_text(target, value), "value": value}

    return {
        "columns": [column("Group", numeric=False), column("Rows"), column(doubt), column(error)],
        "rows": [
            [
                {"text": group_name(grouping, place, names)},
                number_cell(grouping.rows[place]),
                cell(grouping.doubt[place]),
                cell(grouping.error[place]),
            ]
            for grouping, place in places[:MOST_DOUBTS]
        ],
    }
