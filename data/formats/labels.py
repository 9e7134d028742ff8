"""The format of a column of labels: which other spellings mean the same label."""

import re
from collections import defaultdict

from ...spec.config import Kind
from ...spec.spelling import ordinary
from ...spec.table import Alert, ColumnFormat
from .survey import Survey

YES = ("yes", "true", "y", "t", "1")
NO = ("no", "false", "n", "f", "0")

_FEW_LEVELS = 200
_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?")


def label_key(label: str) -> str:
    """What the cast looks a label up by."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", ordinary(label).strip()).lower()


def label_format(
    cells: Survey, name: str, kind: Kind, stored: ColumnFormat | None, merge_case: bool
) -> tuple[ColumnFormat, list[Alert]]:
    found = cells.columns[name]
    format = ColumnFormat(kind=kind, is_narrowed=True, has_codes=found.numbers > 0)
    format.code_width = 0 if merge_case else found.code_width
    if not merge_case and (kind != "category" or not found.is_examined or format.code_width):
        return format, []
    levels = cells.levels(name) if merge_case or found.different <= _FEW_LEVELS else {}
    cases: dict[str, list[str]] = defaultdict(list)
    for level in levels:
        cases[label_key(level)].append(level)
    known = set(stored.spellings.values()) if stored else set()
    labels = {key: min(own, key=lambda s: s not in known) for key, own in cases.items()}
    if merge_case or _is_yes_no(labels):
        # The champion's Yes stays Yes in a file that has only YES.
        labels |= {label_key(label): label for label in known if label_key(label) in labels}
        if _is_yes_no(labels):
            # Y and TRUE beside Yes all become the commonest of them, which comes first.
            first = {key in YES: word for key, word in reversed(labels.items()) if key in YES + NO}
            labels |= {key: first[key in YES] for key in labels if key in YES + NO}
        format.spellings = _aliases(labels) | labels
        alerts = _merged_alert(name, levels, labels)
        cells.columns[name].is_merged = bool(alerts)
        return format, alerts
    alone = {key: label for key, label in labels.items() if len(cases[key]) == 1}
    format.spellings = {key: label for key, label in _aliases(alone).items() if key not in labels}
    # Typed sources lose the case of TRUE, and the zero of 1.0.
    format.spellings |= {k: s for k, s in alone.items() if k in ("true", "false") or k != s.lower()}
    return format, _case_alert(cells, name) if found.case_variants else []


def _is_yes_no(labels: dict[str, str]) -> bool:
    words = labels.keys() - {"na", "n/a", "unknown", "?", "-"}
    is_spelt_out = not words.isdisjoint({"yes", "no", "true", "false"})
    return words <= {*YES, *NO} if is_spelt_out else words in ({"y", "n"}, {"t", "f"})


def _aliases(labels: dict[str, str]) -> dict[str, str]:
    """How the labels come back from tools that give cells a type: 007 as 7, Yes as true."""
    meant = defaultdict(set)
    is_flag = _is_yes_no(labels) or labels.keys() == {"0", "1"}
    for key, label in labels.items():
        if _NUMBER.fullmatch(key):
            meant[label_key(repr(float(key)))].add(label)
        if is_flag and key in YES + NO:
            for word in set(YES if key in YES else NO) - {key}:
                meant[word].add(label)
    return {key: min(found) for key, found in sorted(meant.items()) if len(found) == 1}


def _merged_alert(name: str, levels: dict[str, int], labels: dict[str, str]) -> list[Alert]:
    respelt = {level: n for level, n in levels.items() if labels[label_key(level)] != level}
    if not respelt:
        return []
    example = next(iter(respelt))
    message = (
        f"In {name!r}, {sum(respelt.values()):,} cells were read as another spelling of the same "
        f"label, such as {example!r} as {labels[label_key(example)]!r}."
    )
    return [Alert(kind="letter_case", columns=[name], message=message)]


def _case_alert(cells: Survey, name: str) -> list[Alert]:
    (cases,) = cells.source.db.execute(
        f"select min(cell, 3) as cases from {cells.of(name)} "
        "group by lower(cell) having count(*) > 1 order by sum(n) desc, cases limit 1"
    ).fetchall()[0]
    message = (
        f"{name!r} has values that differ only in case, such as {' and '.join(map(repr, cases))}. "
        "They stay apart; to join them, set merge_case = true for the column."
    )
    return [Alert(kind="letter_case", columns=[name], message=message)]
