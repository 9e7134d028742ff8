"""The recipe: how typed columns become the model matrix."""
