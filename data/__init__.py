"""Tables in and out, and the split of their rows."""
