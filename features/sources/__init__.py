"""The feature sources. Each learns its part of the recipe, and gives its SQL."""
