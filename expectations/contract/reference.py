"""What a version remembers of its data. The part that grows with the segments is in Parquet files
beside the manifest, which every `score` parses."""

from pathlib import Path

from pydantic import BaseModel

from ...sql.engine import literal

SEGMENT_COLUMNS = "reference_columns.parquet"
HISTOGRAMS = "reference_histograms.parquet"


class Driver(BaseModel):
    """An input that the predictions lean on."""

    blank_share: float
    range: tuple[float, float] | None  # beyond it a number is far out; None where it may grow
    is_shared: bool = False  # by the rows of a day or an id that is no input


class Contract(BaseModel):
    """The content of `Manifest.contract`."""

    strengths: dict[str, float] = {}
    leaking_pairs: list[list[str]] = []
    drivers: dict[str, Driver] = {}
    edges: dict[str, list[float]] = {}  # of the bins in which a number's drift is measured
    moving: list[str] = []  # numbers that move on with time, as counters do


def stored_table(folder: Path, file: str) -> str:
    # DuckDB takes a path as a pattern, and a folder such as k=v as a column.
    path = "".join(f"[{letter}]" if letter in "[*?" else letter for letter in str(folder / file))
    return f"read_parquet({literal(path)}, hive_partitioning = false)"
