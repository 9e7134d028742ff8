"""Boosting and the random forest."""
