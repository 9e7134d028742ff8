"""From columns of text to the scores of their words, where those help and do not leak."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar

from ..bundle.bundle import Bundle
from ..data.split import Labelled
from ..expectations.checks import Validation
from ..expectations.screening import unfinished
from ..expectations.screening.columns import may_hold_words
from ..expectations.screening.derived import screen_derived
from ..expectations.screening.findings import Screening
from ..features.recipe import Recipe, Text
from ..features.sources.text import with_text_scores
from ..features.texts import MANY_SPELLINGS, learn_texts, shares_meaning, wordy_columns
from ..spec.config import Kind
from ..sql.engine import ident
from ..sql.table import Table
from .step import step
from .validate import Checked

Value = TypeVar("Value")

IDLE = "free text whose words do not help"


def text_columns(checked: Checked) -> dict[str, float]:
    """With their mean length. A column that the configuration gives a part stays as it is."""
    labelled, found, config = checked.labelled, checked.screening, checked.labelled.config
    named = {*config.segment_by, *config.levers}.union(
        *config.combinations,
        *(one.by for one in config.history.values()),
        *(one.on for one in config.events.values()),
        (name for name, one in config.columns.items() if one.type in ("category", "id")),
    )
    labels = [name for name in found.features if found.columns[name].levels >= MANY_SPELLINGS]
    names = [name for name in (*may_hold_words(found), *labels) if name not in named]
    lengths = wordy_columns(labelled, names)
    doubtful = {n: length for n, length in lengths.items() if n in labels and n not in config.keep}
    plain = find_plain_labels(labelled, doubtful) if doubtful else set()
    return _without(lengths, plain)


@step("Trying the words of the labels")
def find_plain_labels(labelled: Labelled, lengths: dict[str, float]) -> set[str]:
    """Those whose words tell nothing of their other values."""
    return {name for name, length in lengths.items() if not shares_meaning(labelled, name, length)}


@step("Learning from the text")
def add_text(
    checked: Checked, lengths: dict[str, float], champion: Bundle | None, accept_data: bool
) -> Checked:
    labelled = checked.labelled
    late = _filled_late(checked, set(lengths) - set(labelled.config.keep))
    idle = {name: IDLE for name in lengths if labelled.kinds[name] == "text"}
    labelled = replace(labelled, excluded=labelled.excluded | idle | late.excluded)
    labelled, learnt, found = _learnt_without_leaks(
        labelled, _without(lengths, late.excluded), None if accept_data else champion, late
    )
    validation = checked.validation + Validation.of([*unfinished.late_columns(late)])
    validation += Validation.of(found.checks)

    # A column that is read by its words is in use, whatever was said of its levels.
    used = {text.column for text in learnt.texts}
    labelled = replace(labelled, excluded=_without(labelled.excluded, used))
    alerts = [a for a in validation.alerts if a.kind != "cardinality" or not used & {*a.columns}]
    if labelled.split.entity in used:  # a new spelling is no stranger
        labelled = replace(labelled, split=labelled.split.model_copy(update={"entity": None}))
    return checked.with_columns(
        labelled,
        found,
        replace(validation, alerts=alerts),
        texts=learnt.texts,
        lookups=learnt.lookups,
    )


def _learnt_without_leaks(
    labelled: Labelled, lengths: dict[str, float], champion: Bundle | None, found: Screening
) -> tuple[Labelled, Recipe, Screening]:
    """The rows with the texts' scores, their recipe, and what the screening found of them.

    A leak would hide what the other texts say, so they are learnt again without it.
    """
    if not lengths:
        return labelled, Recipe(), replace(found, checks=[], strengths={})
    # A label is here since its words tell of other spellings, so it need not beat itself.
    labels = {name: "tried" for name in lengths if labelled.kinds[name] == "category"}
    others = replace(labelled, excluded=labelled.excluded | labels)
    learnt = learn_texts(others, lengths, {*labelled.config.keep, *labels})
    scored = with_text_scores(labelled, learnt)
    found = _screened(scored, learnt.texts, champion)
    if not (leaks := found.excluded):
        return scored, learnt, found
    labelled = replace(labelled, excluded=labelled.excluded | leaks)
    scored, learnt, rest = _learnt_without_leaks(
        labelled, _without(lengths, leaks), champion, found
    )
    checks = [check for check in found.checks if leaks.keys() & check.columns] + rest.checks
    return scored, learnt, replace(rest, checks=checks, strengths=rest.strengths | found.strengths)


def _without(named: dict[str, Value], names: Collection[str]) -> dict[str, Value]:
    return {name: value for name, value in named.items() if name not in names}


def _filled_late(checked: Checked, names: set[str]) -> Screening:
    """Its `excluded` are those of `names` that only finished rows have, such as closing notes."""
    before = {k: why for k, why in checked.screening.excluded.items() if k not in names}
    found = replace(checked.screening, excluded=before, strengths={})
    unfinished.exclude_late(found, checked.labelled, set())
    return replace(found, excluded={k: why for k, why in found.excluded.items() if k in names})


def _screened(scored: Labelled, texts: list[Text], champion: Bundle | None) -> Screening:
    """Each text is judged by its score, or by the class that its scores favour."""
    views: dict[str, str] = {}
    kinds: dict[str, Kind] = {}
    for text in texts:
        scores = f"[{', '.join(text.score_columns)}]"
        favoured = f"list_position({scores}, list_max({scores}))::varchar"
        views[text.column] = favoured if text.classes else text.score_columns[0]
        kinds[text.column] = "category" if text.classes else "number"
    replaced = ", ".join(f"{view} as {ident(name)}" for name, view in views.items())
    rows = Table(scored.rows.db, f"(select * replace ({replaced}) from {scored.rows})")
    viewed = replace(scored, rows=rows if texts else scored.rows, kinds=scored.kinds | kinds)
    manifest, before = champion.manifest if champion else None, {}
    if champion and manifest:
        # It judged a label by its levels, and may not have tried the words of a text at all.
        tried = {text.column for text in champion.recipe.texts}
        tried |= {
            name for name, why in manifest.excluded.items() if why == IDLE or "leakage" in why
        }
        tried |= views.keys() - manifest.dataset.formats.keys()
        before = {name: manifest.contract["strengths"].get(name, 0) for name in tried}
    return screen_derived(viewed, list(views), set(scored.config.keep), manifest, before)
