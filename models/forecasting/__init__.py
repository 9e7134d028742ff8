"""Forecasting many series at once. Arrays are (periods, series), and NaN is unknown."""
