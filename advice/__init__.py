"""Decisions: the promotion verdict, remedies, drift and levers."""
