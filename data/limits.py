"""Past these, a table is refused. docs/data.md states them."""

MAX_COLUMNS = 5_000
MAX_CLASSES = 100
MAX_OUTCOME = 1e50  # the spread of squared errors takes its fourth power
MAX_LINE_BYTES = 2_000_000
MAX_WORKBOOK_BYTES = 600_000_000  # unzipped
MAX_SHEET_CELLS = 50_000_000
