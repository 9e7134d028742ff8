"""The configuration, the result types and the errors."""
