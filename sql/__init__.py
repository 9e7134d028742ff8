"""The .sql files, and the little Python that runs them."""
