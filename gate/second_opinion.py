"""Whether it is the champion that is wrong, and not the rows on which its error has jumped."""

import numpy as np

from ..models.metrics.paired import Paired, losses_on, record_of
from ..models.segments.refit import refit
from ..models.timeline import clock_of
from ..spec.errors import ValidationError
from .champion import ChampionOnNewData
from .error_jump import Yardstick
from .limits import MOST

FITTED_ROWS = 20_000


def second_opinion(champion: ChampionOnNewData) -> Yardstick | None:
    """Its recipe, fitted and backtested afresh on the old rows that have kept their outcomes."""
    kept, labelled = f"({champion.unchanged} or {champion.returned})", champion.labelled.rows
    if labelled.count(kept) < MOST * labelled.count(f"not _sf_new or {kept}"):
        return None
    rows, problem = champion.read(kept, FITTED_ROWS, True).rows, champion.problem
    if len(rows) < champion.labelled.config.limits.min_rows:
        return None
    clock, record = clock_of(rows, problem), champion.bundle.manifest.record
    is_tested = np.asarray(rows.key) % 5 == 0
    if clock is not None and (newest := clock > np.nanquantile(clock, 0.8)).any():
        is_tested = newest
    if not is_tested.any():
        return None
    try:
        selection = champion.refitted(rows.take(~is_tested))
    except ValidationError:  # the filters leave too few
        return None
    tested = rows.take(is_tested)
    predictions = selection.holdout_model.predict(tested)
    losses = losses_on(record.loss, tested, predictions)
    own = record_of(Paired(record.loss, losses, losses, tested))
    if own.mean > record.mean:  # the champion's record flattered it
        record = own.model_copy(update={"baseline": record.baseline})
    served, labels = refit(selection, rows, problem), champion.bundle.recipe.segment_labels
    return Yardstick(served, record, (tested, predictions), problem, labels)
