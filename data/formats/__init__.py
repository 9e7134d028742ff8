"""How cells become numbers, dates and labels."""
