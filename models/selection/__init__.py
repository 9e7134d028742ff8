"""Cross-validating the algorithms, and choosing among them."""
