"""Rows that are too young for their outcomes to be in."""
