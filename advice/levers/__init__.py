"""What changing a column would do, and which change pays."""
