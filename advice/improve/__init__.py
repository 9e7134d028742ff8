"""Remedies, and the experiments that measure them."""
