"""`score` as a Python function, which also takes and gives DataFrames."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ..bundle.scoring import beside_input, input_names, score_typed
from ..data.sources.handles import holding
from ..spec.config import Job
from ..spec.config_file import validated
from ..tasks.score import opened
from . import scoring


def score(
    name: str,
    data: pd.DataFrame | str | Path,
    output: str | Path | None = None,
    *,
    explain: bool = False,
    version: int | str | None = None,
    accept_data: bool = False,
    **options: Any,
) -> pd.DataFrame | dict[str, Any]:
    """The rows with the champion's predictions; or, given an `output`, what --json prints.

    `options` are the keys of a source, such as `table` or `query`, and `output_table`.
    """
    with holding(data) as place:
        job = validated(Job, {"data": place, "output": output, "explain": explain, **options})
        if job.output:
            return scoring.score(name, job, version, accept_data).model_dump(mode="json")
        with opened(name, version, job, accept_data) as (bundle, batch):
            added = score_typed(batch.typed, bundle, explain)
            if not isinstance(data, pd.DataFrame):
                return beside_input(batch, added).read_all().to_pandas()
            ours = pa.Table.from_batches(added).to_pandas().set_axis(data.index)
    # The caller's own columns keep their labels and types.
    names = zip(data.columns, input_names(batch.header, list(ours.columns)), strict=True)
    renamed = {label: name for label, name in names if name != str(label)}
    return pd.concat([data.rename(columns=renamed), ours], axis=1)
