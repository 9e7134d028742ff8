"""Why a model predicts what it does, and what to do about it."""
