"""History features: summaries of other rows' outcomes, stored with the model."""

import pyarrow as pa

from ..spec.config import Config, Kind
from ..spec.errors import InputError
from ..spec.table import Target
from ..sql.engine import Connection, ident, render, scalar
from .recipe import SERVED_READER, HistoryFeature, free_name, history_table
from .training_rows import HISTORY_FOLD

MAX_CLASSES = 10  # a multiclass target gives one feature for each of its first classes
SMALL_GROUP = 100  # rows


def learn_histories(
    db: Connection, config: Config, kinds: dict[str, Kind], target: Target
) -> tuple[list[HistoryFeature], list[pa.Table]]:
    features: list[HistoryFeature] = []
    tables: list[pa.Table] = []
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
            query = render(
                "features/history_by_time" if config.time else "features/history_by_fold",
                by=by,
                outcome=outcome,
                statistic=history.statistic,
                last=history.last,
                fold=HISTORY_FOLD,
                served=SERVED_READER,
            )
            label = free_name(
                label, [*kinds, *config.history.keys() - {name}, *(f.name for f in features)]
            )
            features.append(HistoryFeature(name=label, by=by, statistic=history.statistic))
            tables.append(db.sql(query).to_arrow_table())
    register_histories(db, tables)
    return features, tables


def replaced_columns(db: Connection, config: Config) -> dict[str, str]:
    """The columns that the models must not get beside their history, and why.

    From a small group's total and the other folds' share of it, a model works out the row's own
    outcome. It then validates too well, and predicts worse.
    """
    needed = {*config.segment_by, *config.levers, *config.keep}.union(*config.combinations)
    replaced = {}
    for name, history in config.history.items():
        column, *others = history.by
        if config.time or others or history.statistic == "count" or column in needed:
            continue
        rows = scalar(db, f"select count(*) / count(distinct {ident(column)}) from labelled")
        if rows < SMALL_GROUP:
            replaced[column] = f"the history feature {name!r} stands in for it"
    return replaced


def register_histories(db: Connection, tables: list[pa.Table]) -> None:
    for index, table in enumerate(tables):
        db.register(history_table(index), table)
