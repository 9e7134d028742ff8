"""A source's column names, found before anything heavy is loaded."""

from ...spec.config import Config
from ..sheets.delimited import sniff
from ..sheets.layout import column_names
from .locations import files_of, form_of, is_local, path_of


def peek_header(config: Config) -> list[str] | None:
    """None where it takes real reading. A missing, empty or binary file is refused."""
    if not is_local(config.data) or (files := files_of(config.data)) != [path_of(config.data)]:
        return None
    form = form_of(files[0])
    if form == "delimited":
        return column_names(sniff(files[0], config, [config.target]).header)
    if form == "parquet":
        import duckdb

        from .cells import parquet_cells

        with duckdb.connect() as db:
            return column_names(parquet_cells(db, files[0]).header)
    return None
