"""Embedded servers, schedules and Dask."""
