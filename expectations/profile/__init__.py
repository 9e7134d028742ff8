"""The statistics behind the checks: shapes, strengths and pairs, on a sample."""
