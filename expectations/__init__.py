"""Whether the data is sound: Great Expectations suites, plain checks, and their alerts."""
