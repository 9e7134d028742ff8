"""Related tables of events: reading them, and summing them up as of each row."""
