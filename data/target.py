"""What is to be predicted: the task, the classes, and which of them is the positive one."""

import difflib
import re
from collections import Counter

from ..spec.config import Config, Task
from ..spec.errors import InputError, nearest
from ..spec.table import ROW, Alert, ColumnFormat, Target
from ..sql.engine import macro
from .formats.kinds import is_mostly_numbers, last_word
from .formats.labels import NO, YES, label_format, label_key
from .formats.survey import Survey
from .limits import MAX_CLASSES
from .sources.cells import counted

_CLASS_WORDS = {"class", "label", "type", "category", "cluster", "group", "code", "id", "status"}
_FEW_CODES = 20
_STRAY_ROWS = 9
_REAL_WORDS = {"na", "none", "nil", "unknown", "missing"}  # may be classes, as N/A cannot


def learn_target(
    cells: Survey,
    config: Config,
    format: ColumnFormat,
    stored: Target | None,
    stored_format: ColumnFormat | None,
) -> tuple[Target, ColumnFormat, list[Alert]]:
    """The target, its column's final format, and the rows that have no outcome."""
    name, found = config.target, cells.columns[config.target]
    if _is_regression(cells, config, format, stored):
        is_numeric = format.kind == "number" or is_mostly_numbers(found, None, True)
        if not is_numeric and found.filled > found.markers:
            examples = ", ".join(repr(word[:40]) for word in cells.examined(name).words)
            raise InputError(
                f"The target {name!r} holds values such as {examples}, not numbers, so the task "
                "cannot be regression."
            )
        number = format.model_copy(update={"kind": "number"})
        return Target(column=name, task="regression"), number, []
    if (different := cells.examined(name).different) > 10 * MAX_CLASSES and not config.outcomes:
        raise _too_many(name, different)
    labels, alerts = label_format(cells, name, "category", stored_format, merge_case=True)
    labels.missing = format.missing
    rows: Counter[str] = Counter()
    for level, count in cells.levels(name).items():
        rows[labels.spellings[label_key(level)]] += count
    classes = (
        _outcomes(config, labels, rows) if config.outcomes else _classes(cells, name, format, rows)
    )
    if len(classes) > MAX_CLASSES:
        raise _too_many(name, len(classes))
    if not config.outcomes:
        classes = _without_strays(classes, rows, stored)
    task = _class_task(config, classes, stored)
    classes.sort(key=_natural_order)
    if task == "binary" and len(classes) == 2:
        positive = _positive(config, labels, {label: rows[label] for label in classes}, stored)
        classes.sort(key=lambda label: label == positive)
    if others := {label: count for label, count in rows.items() if label not in classes}:
        message = (
            f"{counted(sum(others.values()), 'row')} with {', '.join(map(repr, list(others)[:5]))} "
            f"in {name!r} have no outcome, and are not trained on."
        )
        alerts.append(Alert(kind="missing", columns=[name], message=message))
    return Target(column=name, task=task, classes=classes), labels, alerts


def _is_regression(
    cells: Survey, config: Config, format: ColumnFormat, stored: Target | None
) -> bool:
    if config.task:
        return config.task == "regression"
    name, found = config.target, cells.columns[config.target]
    was_regression = stored is not None and stored.task == "regression"
    if format.kind != "number" or config.outcomes:
        return was_regression and found.filled == found.markers
    if was_regression or config.settings(name).type == "number":
        return True
    if cells.count_different(name, f"{ROW} < 10000") > 2 * MAX_CLASSES:
        return True
    values = cells.examined(name).different_numbers
    if values <= 2 * _FEW_CODES:
        values = len({label_key(level) for level in cells.levels(name, _is_number())})
    are_codes = stored is not None or last_word(name) in _CLASS_WORDS
    return values > (_FEW_CODES if are_codes and found.whole else 2)


def _classes(cells: Survey, name: str, format: ColumnFormat, rows: dict[str, int]) -> list[str]:
    """The labels, without those that say that there is none."""
    if format.kind == "number":
        numbers = set(map(label_key, cells.levels(name, _is_number())))
        return [label for label in rows if label_key(label) in numbers]
    markers = set(map(label_key, cells.levels(name, macro("reading/cells", "is_marker", "cell"))))
    if not set(map(label_key, rows)) - markers <= {*YES, *NO}:
        markers -= _REAL_WORDS
    return [label for label in rows if label_key(label) not in markers]


def _without_strays(classes: list[str], rows: Counter[str], stored: Target | None) -> list[str]:
    """A mistyped label would stop a retrain, or turn a first yes/no model into one of 3 classes."""
    known = set(map(label_key, stored.classes)) if stored else set()
    most = min(_STRAY_ROWS if known else 1, rows.total() / 100)
    kept = [label for label in classes if rows[label] > most or label_key(label) in known]
    return kept if known or len(kept) == 2 else classes


def _outcomes(config: Config, labels: ColumnFormat, rows: dict[str, int]) -> list[str]:
    found = {given: labels.spellings.get(label_key(given)) for given in config.outcomes}
    others = [label for label in rows if label not in found.values()]
    for given in (given for given, label in found.items() if label is None):
        # An outcome that has not happened yet is no mistake, but a near miss is.
        if difflib.get_close_matches(given.lower(), map(str.lower, others), cutoff=0.7):
            raise InputError(
                f"The outcome {given!r} is not in {config.target!r}. {nearest(given, others)}"
            )
    return [label for label in rows if label in found.values()]


def _class_task(config: Config, classes: list[str], stored: Target | None) -> Task:
    wants_binary = config.task == "binary" or (config.positive and not config.task)
    # On a retrain, a new class is for the data contract to report.
    if len(classes) > 2 and wants_binary and stored is None:
        raise InputError(
            f"The target {config.target!r} has {len(classes)} classes "
            f"({', '.join(map(repr, classes[:5]))}), but a binary task or `positive` needs two. "
            "List the two that count as `outcomes` in the config file."
        )
    return "multiclass" if len(classes) > 2 else config.task or "binary"


def _positive(
    config: Config, labels: ColumnFormat, rows: dict[str, int], stored: Target | None
) -> str:
    if config.positive is not None:
        if (label := labels.spellings.get(label_key(config.positive))) in rows:
            return str(label)
        if stored is None or label_key(config.positive) not in map(label_key, stored.classes):
            raise InputError(
                f"The positive label {config.positive!r} is not in {config.target!r}. "
                f"{nearest(config.positive, rows)}"
            )
    by_key = {label_key(label): label for label in rows}
    for word in YES:
        if word in by_key and (len(word) > 1 or word == "1" or by_key.keys() & set(NO)):
            return by_key[word]
    if stored and set(map(label_key, stored.classes)) == by_key.keys():
        return by_key[label_key(stored.classes[-1])]
    return min(reversed(rows), key=rows.__getitem__)


def _natural_order(label: str) -> tuple[float, str]:
    return (float(label) if re.fullmatch(r"[-+]?\d+(\.\d+)?", label) else float("inf"), label)


def _is_number() -> str:
    return f"{macro('reading/cells', 'number', 'cell', None)} is not null"


def _too_many(name: str, count: int) -> InputError:
    return InputError(
        f"The target {name!r} has {count:,} different values, and the limit is {MAX_CLASSES} "
        'classes. Group them; or, if it is an amount, set type = "number" for the column.'
    )
