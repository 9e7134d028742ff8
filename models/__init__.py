"""Estimators, metrics and explanations."""
