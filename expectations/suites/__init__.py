"""Running Great Expectations suites on rows: ours, and the user's own."""
