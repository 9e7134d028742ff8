"""Leaks among the columns that we derive, from events or from text."""

from collections.abc import Mapping
from dataclasses import replace

from ...bundle.manifest import Manifest
from ...data.split import Labelled
from ..profile.sample import draw_sample
from . import leakage
from .findings import Screening
from .screen import profile


def screen_derived(
    labelled: Labelled,
    names: list[str],
    protected: set[str],
    champion: Manifest | None = None,
    before: Mapping[str, float | None] | None = None,
) -> Screening:
    """`before` is how strong each column's like was for the `champion`, if it had tried any."""
    target, config = labelled.config.target, labelled.config
    labelled = replace(labelled, kinds={name: labelled.kinds[name] for name in (target, *names)})
    found, sample = profile(labelled), draw_sample(labelled.rows, labelled.kinds)
    blanks = leakage.exclude_leaks(found, labelled, sample, protected)
    if champion:
        known = {name: one for name, one in (before or {}).items() if one is not None}
        contract = champion.contract | {"strengths": found.strengths | known}
        champion = champion.model_copy(update={"contract": contract})
    config = config.model_copy(update={"keep": [*config.keep, *protected]})
    checks = [
        *leakage.single_columns(found, config, blanks, champion),
        *leakage.sure_signs(found, sample, config, champion),
        *leakage.in_new_rows(found, replace(labelled, config=config), champion),
    ]
    found.checks = checks
    return found
