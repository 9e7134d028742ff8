"""History features: summaries of other rows' outcomes, stored with the model."""

from typing import Any

import numpy as np

from ...data.split import Labelled
from ...models.forecasting.inference import default_ahead, infer_calendar
from ...spec.errors import InputError
from ...sql.engine import ident, macro, render
from ..recipe import HistoryFeature, Recipe, free_name

MAX_CLASSES = 10  # a multiclass target gives one feature for each of its first classes
SMALL_GROUP = 100  # rows
# Without a time, what a row may see depends on who reads it: folds 0 to 4, or one of the models.
HOLDOUT_READER, SERVED_READER = "5", "6"
# Other bits of the key than those that pick the holdout and the models' folds.
FOLD = "((_sf_key >> 40) % 5)::bigint"
TRAINING_READER = f"if(_sf_split = 'train', {FOLD}, {HOLDOUT_READER})"


def learn(recipe: Recipe, labelled: Labelled) -> Recipe:
    config, kinds, target = labelled.config, labelled.kinds, labelled.dataset.target
    features: list[HistoryFeature] = []
    lookups = dict(recipe.lookups)
    for name, history in config.history.items():
        if history.last and not config.time:
            raise InputError(f"The history feature {name!r} uses `last`, which needs `time`.")
        if unknown := set(history.by) - kinds.keys():
            raise InputError(f"The history feature {name!r} cannot group by {unknown.pop()!r}.")
        if config.id in history.by and not config.time:
            raise InputError(
                f"The history feature {name!r} groups by the id {config.id!r}, which needs `time`: "
                "without it, rows that share an id never see each other's outcomes."
            )
        by = {column: kinds[column] for column in history.by}
        outcomes = {name: "_sf_outcome"}
        if target.task == "multiclass" and history.statistic != "count":
            outcomes = {
                f"{name} ({label})": f"(_sf_outcome = {index})::double"
                for index, label in enumerate(target.classes[:MAX_CLASSES])
            }
        for label, outcome in outcomes.items():
            lookups[f"history_{len(features)}"] = labelled.rows.arrow(
                "features/history_by_time" if config.time else "features/history_by_fold",
                by=by,
                outcome=outcome,
                statistic=history.statistic,
                last=history.last,
                fold=FOLD,
                served=SERVED_READER,
            )
            label = free_name(
                label, [*kinds, *config.history.keys() - {name}, *(f.name for f in features)]
            )
            features.append(HistoryFeature(name=label, by=by, statistic=history.statistic))
    timing = _timing(labelled) if features and config.time else {}
    return recipe.model_copy(update={"histories": features, "lookups": lookups, **timing})


def _timing(labelled: Labelled) -> dict[str, Any]:
    """Rows are scored up to `ahead` after the last retrain, so they are trained and tested so."""
    name = str(labelled.config.time)
    kind = labelled.kinds[name]
    time = macro("features/macros", "days", name, kind)
    moments = np.asarray(
        labelled.rows.run("split/moments", time=time).fetchnumpy()["moment"], float
    )
    cut = labelled.rows.where("_sf_split = 'holdout'").select(f"min({time})").fetchall()[0][0]
    if cut is None:
        return {}
    calendar = infer_calendar(moments, kind == "date", name)
    # Times that keep no calendar count in days, or in their own unit.
    unit, period = (calendar.days, calendar.name) if calendar else (1, "day")
    ahead = labelled.config.ahead or default_ahead(period, int(np.ptp(moments) / unit) + 1)
    first = cut - unit / 2 * bool(calendar)  # half a period early, since months are not all alike
    return {"origins": (float(first), float(ahead * unit)), "known_until": float(moments[-1])}


def sql(recipe: Recipe, source: str, reader: str) -> str:
    if not recipe.histories:
        return source
    origins = None if reader == SERVED_READER else recipe.origins
    joined = render(
        "features/history", recipe=recipe, source=source, reader=reader, origins=origins
    )
    return f"({joined})"


def replaced_columns(labelled: Labelled) -> dict[str, str]:
    """The columns that the models must not get beside their history, and why.

    From a small group's total and the other folds' share of it, a model works out the row's own
    outcome. It then validates too well, and predicts worse.
    """
    config, replaced = labelled.config, {}
    needed = {*config.segment_by, *config.levers, *config.keep}.union(*config.combinations)
    for name, history in config.history.items():
        column, *others = history.by
        if config.time or others or history.statistic == "count" or column in needed:
            continue
        size = f"count(*) / count(distinct {ident(column)})"
        if column in labelled.kinds and labelled.rows.select(size).fetchall()[0][0] < SMALL_GROUP:
            replaced[column] = f"the history feature {name!r} stands in for it"
    return replaced
