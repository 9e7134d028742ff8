"""The checks of one table, and the columns that they keep from the models."""
