"""Leaks among the columns that we derive, from events or from text."""

from collections.abc import Mapping
from dataclasses import replace

from ...bundle.manifest import Manifest
from ...data.split import Labelled
from ..profile.sample import Sample, draw_sample
from . import leakage
from .findings import Screening
from .screen import profile


def plain_leaks(labelled: Labelled, names: list[str], protected: set[str]) -> Screening:
    """Only those that give the target away alone: quick enough for hundreds of candidates."""
    found, _, blanks = _measured(_narrowed(labelled, names), protected)
    checks = leakage.single_columns(found, labelled.config, blanks, None)
    return replace(found, checks=[check for check in checks if check.rule == leakage.LEAKED])


def screen_derived(
    labelled: Labelled,
    names: list[str],
    protected: set[str],
    champion: Manifest | None,
    before: Mapping[str, float],
) -> Screening:
    """`before` is how strong each column's like was for the `champion`, if it had tried any."""
    labelled, config = _narrowed(labelled, names), labelled.config
    found, sample, blanks = _measured(labelled, protected)
    if champion:
        contract = champion.contract | {"strengths": {**found.strengths, **before}}
        champion = champion.model_copy(update={"contract": contract})
    config = config.model_copy(update={"keep": [*config.keep, *protected]})
    checks = [
        *leakage.single_columns(found, config, blanks, champion),
        *leakage.sure_signs(found, sample, config, champion),
        *leakage.in_new_rows(found, replace(labelled, config=config), champion),
    ]
    return replace(found, checks=checks)


def _narrowed(labelled: Labelled, names: list[str]) -> Labelled:
    kept = (labelled.config.target, *names)
    return replace(labelled, kinds={name: labelled.kinds[name] for name in kept})


def _measured(labelled: Labelled, protected: set[str]) -> tuple[Screening, Sample, leakage.Blanks]:
    found, sample = profile(labelled), draw_sample(labelled.rows, labelled.kinds)
    return found, sample, leakage.exclude_leaks(found, labelled, sample, protected)
