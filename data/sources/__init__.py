"""Where a table is, and how its cells are loaded."""
