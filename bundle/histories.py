"""History features: summaries of other rows' outcomes, stored with the model."""

import pyarrow as pa

from ..spec.config import Config, Kind
from ..spec.errors import InputError
from ..spec.table import Target
from ..sql.engine import Connection, render
from ..sql.recipe import SERVED_READER, HistoryFeature, history_table
from .training_rows import HISTORY_FOLD

MAX_CLASSES = 10  # a multiclass target gives one feature for each of its first classes


def learn_histories(
    db: Connection, config: Config, kinds: dict[str, Kind], target: Target
) -> tuple[list[HistoryFeature], list[pa.Table]]:
    features, tables = [], []
    for name, history in config.history.items():
        if history.last and not config.time:
            raise InputError(f"The history feature {name!r} uses `last`, which needs `time`.")
        if unknown := set(history.by) - kinds.keys():
            raise InputError(f"The history feature {name!r} cannot group by {unknown.pop()!r}.")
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
            features.append(HistoryFeature(name=label, by=by, statistic=history.statistic))
            tables.append(db.execute(query).to_arrow_table())
    register_histories(db, tables)
    return features, tables


def register_histories(db: Connection, tables: list[pa.Table]) -> None:
    for index, table in enumerate(tables):
        db.register(history_table(index), table)
