"""Whether a version is safe to promote."""
