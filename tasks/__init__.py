"""The Prefect tasks, one module for each stage."""
