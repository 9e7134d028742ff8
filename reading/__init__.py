"""Files and databases in, typed DuckDB tables out; scored files back out."""
