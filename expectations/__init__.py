"""Great Expectations suites, and the alerts that they raise."""
