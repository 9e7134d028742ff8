"""Whether the error has jumped because an input is broken, which is no change in the world."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from ..sql.table import Table
from .champion import ChampionOnNewData
from .limits import MOST
from .suspects import Batches

Guard = Callable[[Table, int], str | None]  # what keeps some typed rows from being scored


def broken_input(champion: ChampionOnNewData, batches: Batches, guard: Guard) -> str | None:
    """In the latest batch: what would stop `score`, or a driver that is stuck at one value."""
    assert champion.typed
    rows, bundle, latest = champion.labelled.rows, champion.bundle, batches.latest
    prints = Table.of_arrow(rows.db, "_sf_latest", pa.table({"print": latest.prints}))
    numbers = f"select _sf_row from {rows} where _sf_print in (select print from {prints})"
    typed = champion.typed.where(f"_sf_row in ({numbers})")
    if fault := guard(typed, typed.count()):
        return fault.partition(". Check")[0].replace("The main", "the main")
    if not (first := batches.first):
        return None
    past, both = bundle.encode(rows.db, bundle.past).x, np.vstack([first.rows.x, latest.rows.x])
    apart = {*bundle.recipe.segment_by, *champion.labelled.config.levers}
    for index, feature in enumerate(bundle.recipe.features):
        is_driver = feature.name in bundle.manifest.contract.get("drivers", {}).keys() - apart
        value = both[0, index]
        if (
            is_driver
            and (both[:, index] == value).all()
            and np.mean(past[:, index] == value) < MOST
        ):
            return f"the main driver {feature.name!r} has had one value for two batches"
    return None
