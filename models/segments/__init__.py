"""Which model serves each segment, and the final fit."""
