"""One version: its feature recipe and its models, joined, stored and applied to raw rows."""
