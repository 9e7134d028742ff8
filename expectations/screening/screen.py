"""Measuring the labelled rows, and deciding which columns the models do not get."""

from ...bundle.manifest import Manifest
from ...data.split import Labelled
from ..checks import or_none_found
from ..profile.pairs import NumericSample
from ..profile.sample import draw_sample
from ..profile.shapes import measure_shapes
from . import columns, duplicates, fairness, leakage, size, unfinished
from .findings import ColumnProfile, Screening


def screen(labelled: Labelled, champion: Manifest | None) -> Screening:
    """A column that leaks now, and did not for the `champion`, stops the run."""
    rows, config, kinds = labelled.rows, labelled.config, labelled.kinds
    found, protected = _profiled(labelled)
    sample = draw_sample(rows, kinds)
    if sample.rows.count() < 2:
        checks = [*columns.blanks_and_levels(found, labelled)]
    else:
        blanks = leakage.exclude_leaks(found, labelled, sample, protected)
        unfinished.exclude_late(found, labelled, protected)
        duplicates.exclude_duplicates(found, labelled, protected)
        shapes = measure_shapes(sample, list(kinds))
        matrix = NumericSample.read(
            sample, [name for name in found.features if name not in labelled.expressions]
        )
        checks = [
            *leakage.single_columns(found, config, blanks, champion),
            *leakage.single_classes(found, sample),
            *leakage.sure_signs(found, sample, config, champion),
            *or_none_found(unfinished.late_columns(found), unfinished.LATE),
            *unfinished.open_classes(found, labelled),
            *leakage.column_pairs(found, matrix, config, champion),
            *leakage.in_new_rows(found, labelled, champion),
            *or_none_found(columns.blanks_and_levels(found, labelled), columns.CONSTANT),
            *or_none_found(columns.odd_values(found, labelled, shapes), columns.DISGUISED),
            duplicates.repeated_rows(found, labelled, shapes),
            *duplicates.repeated_columns(found, matrix, shapes),
            *size.classes(found, rows),
            *fairness.sensitive_columns(found, config.sensitive, sample, shapes),
        ]
    # Events and text may yet give features.
    needs_features = not (config.events or columns.may_hold_words(found))
    essentials = [*size.essentials(found, config.limits), *[size.usable(found)] * needs_features]
    found.checks = [*essentials, *checks, size.both_sides(labelled)]
    return found


def screen_planned(labelled: Labelled) -> Screening:
    """Of a forecast, whose `kinds` are only the target, the time and what may be planned."""
    (found, protected), config = _profiled(labelled), labelled.config
    sample = draw_sample(labelled.rows, labelled.kinds)
    blanks = leakage.exclude_leaks(found, labelled, sample, protected)
    odd = columns.odd_values(found, labelled, measure_shapes(sample, list(labelled.kinds)))
    leaks = leakage.single_columns(found, config, blanks, None)
    found.checks = [
        *size.essentials(found, config.limits),
        size.usable(found),
        *(check for check in leaks if check.rule == leakage.LEAKED),
        *or_none_found(columns.blanks_and_levels(found, labelled), columns.CONSTANT),
        # Beside the small series, the large ones are all outliers.
        *(check for check in odd if check.rule.name != columns.OUTLIERS.name),
    ]
    return found


def profile(labelled: Labelled) -> Screening:
    rows, kinds = labelled.rows, labelled.kinds
    summaries = rows.run("profile/columns", columns=kinds).fetchall()[0]
    profiles = {name: ColumnProfile(**one) for name, one in zip(kinds, summaries, strict=True)}
    return Screening(labelled.dataset.target, rows.count(), profiles)


def _profiled(labelled: Labelled) -> tuple[Screening, set[str]]:
    """Also the columns that stay, whatever is found of them."""
    found, config = profile(labelled), labelled.config
    protected = {*config.segment_by, *config.levers, *config.keep, config.time or ""}
    protected |= {config.exposure or "", *config.planned}
    columns.exclude_unusable(found, labelled, protected)
    return found, protected
