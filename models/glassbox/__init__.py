"""Fitting sums of lookup tables: the glass box and the GLM."""
